"""A policy as an order of all the jobs in a decision."""

import math
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from schedlab import plugins
from schedlab.agents.heuristic import Heuristic, PythonHeuristic
from schedlab.agents.lookup import Found, PolicyLike, find_sole
from schedlab.agents.own_rules import bare, predictor_of
from schedlab.agents.policy import OwnCode
from schedlab.deploy.options import ServeOptions
from schedlab.envs.batch.options import BatchOptions
from schedlab.envs.extension.world import shown_in
from schedlab.envs.observing.decision import Decision
from schedlab.envs.registry import make_world
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.tuning import tuned

# Lowest first.
Scores = Callable[[Decision], np.ndarray]


class Ranker:
    def __init__(self, policy: PolicyLike, chosen: ServeOptions) -> None:
        given = {name: getattr(chosen, name) for name in ("trace", "cluster", "extend")}
        world = make_world("batch", {"backfill": "slurm", **given})
        self.shown = shown_in(world)
        found = find_sole(world, policy, OwnCode(chosen.network))
        config = found.metadata.config if found.metadata else {}
        if found.policy.oracle or predictor_of(found.policy) not in (None, "estimate"):
            raise SchedlabError(
                f"{found.name} needs run times that Slurm doesn't plan by, so it can't be served."
            )
        self._scores = _learned(found, chosen) if found.metadata else _scored(found, world, chosen)
        hours = (
            config.get("guard_hours", BatchOptions().guard_hours)
            if chosen.guard_hours is None
            else chosen.guard_hours
        )
        self.guard_s = 3600 * hours or math.inf
        self.name, self.has_learned_stop = (
            found.name,
            bool(found.metadata) and config.get("backfill") != "slurm",
        )

    def order(self, decision: Decision) -> np.ndarray:
        """Indices into its candidates. Those past the guard go first, and ties go to the earlier one."""
        waits = np.array([each["wait"] for each in decision.candidates])
        with plugins.blaming_any_file():
            return np.lexsort((self._scores(decision), np.where(waits >= self.guard_s, -waits, 0)))


def _learned(found: Found, chosen: ServeOptions) -> Scores:
    from schedlab.deploy.portable import load_policy  # torch is slow to import, and heuristics don't need it.

    policy = load_policy(str(found.runs[0].file), network=chosen.network)
    return lambda decision: -policy.scores(decision)


def _scored(found: Found, world: World, chosen: ServeOptions) -> Scores:
    if (
        not isinstance(bare(found.policy), Heuristic | PythonHeuristic)
        or found.policy.world_for(world) is not world
    ):
        raise SchedlabError(f"{found.name} is no order of the queue, and a priority can say nothing else.")
    if len(found.policy.variants()) > 1 and not chosen.trace:
        raise SchedlabError(f"{found.name} is tuned on a log. Give your cluster's with --trace.")
    policy = bare(tuned(world, found.policy, None, found.name))
    assert isinstance(policy, Heuristic | PythonHeuristic)
    (kind,) = world.rules.kinds
    knobs = [SimpleNamespace(**policy.knobs)] if policy.knobs else []

    def scores(decision: Decision) -> np.ndarray:
        context, names = kind.context(**decision.context), kind.candidate._fields
        jobs = (kind.candidate._make(map(each.__getitem__, names)) for each in decision.candidates)
        return np.array([policy.score(job, context, *knobs) for job in jobs], float)

    return scores
