"""An independent check of a finished `shared` schedule, against the jobs and the cluster."""

import numpy as np
import pandas as pd

from schedlab.envs.arrays import Record
from schedlab.envs.overuse import is_overused

TICK_MS = 1


def audit(
    stints: pd.DataFrame, entries: np.ndarray, speeds: np.ndarray, slots: int, episode: Record
) -> list[str]:
    """`speeds` are the devices'. No job can be faster than it is alone on the fastest."""
    if sorted(set(stints.job)) != list(range(episode.length)):
        return ["a job never ran"]
    jobs = entries[stints.entry]
    spells = stints.assign(asked=jobs["asked"], work=jobs["work"]).groupby(["job", "start"], as_index=False)
    spells = spells.agg(
        end=("end", "max"),
        workers=("gpu", "size"),
        devices=("gpu", "nunique"),
        asked=("asked", "max"),
        work=("work", "max"),
    )
    ran = (spells.end - spells.start).groupby(spells.job).sum()
    amounts = np.column_stack([np.ones(len(stints)), jobs["memory"]])
    over = is_overused(
        stints.gpu, stints.start, stints.end, amounts, np.broadcast_to([slots, 100], amounts.shape)
    )
    faults = {
        "a job started before it arrived": (stints.start < stints.submit).any(),
        "a job ran twice at once": (spells.start < spells.groupby("job").end.shift()).any(),
        "a job had more workers than it asked for": (spells.workers > spells.asked).any(),
        "a job had two workers on one GPU": (spells.devices < spells.workers).any(),
        "a job ended too soon": (speeds.max() * (ran + TICK_MS) < spells.groupby("job").work.first()).any(),
        "a GPU had more jobs than it takes": over[0],
        "a GPU had more memory in use than it has": over[1],
    }
    return [fault for fault, found in faults.items() if found]
