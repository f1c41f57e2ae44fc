"""Trials with results that a test chooses."""

import numpy as np
import pandas as pd

from schedlab.agents.lookup import Found
from schedlab.eval.contenders import Contender
from schedlab.eval.standings import Standings
from schedlab.eval.trial import Trial
from schedlab.eval.waits import waits_of
from tests import toy

REPLAYS, JOBS = 6, 1000


def trial(name, pay, waits=None, **groups):
    """The toy's `pay` is the same throughout. `waits` is by job, or by replay and job."""
    contender = Contender(name, [Found(name, toy.highest, built_in=name != "mine")], is_oracle=False)
    episodes = pd.DataFrame({"episode": [*range(REPLAYS), "continuous"], "finished": True, "pay": pay})
    if waits is not None:
        replay, job_id = np.divmod(np.arange(REPLAYS * JOBS), JOBS)
        columns = {key: np.array(each)[job_id] for key, each in groups.items()}
        wait = np.broadcast_to(np.array(waits, float), (REPLAYS, JOBS)).ravel()
        waits = waits_of(pd.DataFrame({"replay": replay, "job_id": job_id, "wait": wait, **columns}), "cards")
    return Trial(contender, toy.highest, "pay", episodes, pd.DataFrame({"pay": [pay] * 3}), waits)


def duel(world, own, rival, pay=2.0, **groups):
    """Between `mine`, which has that pay, and `perfect`, which has 1."""
    return Standings(
        world, "test", [trial("mine", pay, own, **groups), trial("perfect", 1.0, rival, **groups)]
    )
