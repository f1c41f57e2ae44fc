"""The leak test: changing what nobody could know yet changes no earlier decision.

A policy plays one episode, and each of its decisions is kept with all that it was shown. At a few moments the
workload gets another future, and the policy plays again. Up to the moment, both plays must be the same.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.agents.catalogue import without_oracles
from schedlab.agents.heuristic import Explorer
from schedlab.agents.policy import Policy
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.future import Fork
from schedlab.envs.kinds import Kind
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.progress import each_of

EXPLORER = "random choices"
# A play is followed for this many decisions, or for two a job if that is more.
DECISIONS = 2000


@dataclass
class Findings:
    """What a test that found no leak compared."""

    changed: list[str] = field(default_factory=list)
    known: str = ""
    decisions: Counter[str] = field(default_factory=Counter)
    """By policy. One counts only if a change after it changed the episode."""
    kinds: set[str] = field(default_factory=set)
    changes: int = 0
    idle_changes: int = 0
    """Those that showed nothing."""
    unproven: list[str] = field(default_factory=list)
    """The policies and the changes for which all showed nothing."""

    def __str__(self) -> str:
        if not self.decisions:
            return "The leak test shows nothing here: no change to the future changed an episode."
        baselines, changes = len(self.decisions.keys() - {EXPLORER}), self.changes - self.idle_changes
        gaps = f"It shows nothing for {', '.join(self.unproven)}.\n" if self.unproven else ""
        return (
            f"No leak: {self.decisions.total():,} decisions of {baselines} baseline{'s' * (baselines != 1)} "
            f"and {EXPLORER} stayed the same before {changes} change{'s' * (changes != 1)} to "
            f"{', and to '.join(self.changed)}.\n{gaps}Taken as known: {self.known}."
        )


class Decision(NamedTuple):
    elapsed: float
    legal: np.ndarray
    seen: Observation
    action: int


def check_leaks(world: World, policies: Mapping[str, Policy] | None = None) -> Findings:
    """Raise an `AssertionError` that names the leak. By default, every baseline that is no oracle plays."""
    policies = without_oracles(world) if policies is None else policies
    findings = Findings()
    with TemporaryDirectory(prefix="schedlab-") as folder:
        for number, fork in enumerate(resolve_name(world.leak_test)(world, Path(folder))):
            # Further forks test how a whole trace is read, which any one policy is shown.
            playing = {EXPLORER: Explorer(), **(policies if number == 0 else {})}
            names = each_of(playing, "Looking for leaks under {}")
            silent = [name for name in names if not _test(fork, name, playing[name], findings)]
            if len(silent) == len(playing):
                findings.unproven.append(fork.changed)
                continue
            findings.unproven += silent
            findings.changed += [fork.changed] * (fork.changed not in findings.changed)
            findings.known = fork.known
    if world.reveals_future:
        raise AssertionError("the future leaks: with these options, every policy is an oracle")
    return findings


def _test(fork: Fork, name: str, policy: Policy, findings: Findings) -> bool:
    """Whether any decision was compared."""
    played, rng = _begun(fork, fork.world, policy), np.random.default_rng(0)
    trail, times, clock = [], [], fork.clock(played)
    for decision in islice(_decisions(played, policy), max(DECISIONS, 2 * fork.length)):
        trail.append(decision)
        times.append(clock(decision.elapsed))
    Explorer().play(played)  # Only to tell which jobs had ended when.
    moments, compared = pd.Series(times, dtype=float).bfill().fillna(np.inf).cummax().to_numpy(), 0
    for moment in _chosen(fork.tries, moments, trail, played.schedule(0).submit):
        count = int(np.searchsorted(moments, moment, side="right"))
        changed = fork.branch(played, moment, rng)
        same, difference = _replay(fork, changed, policy, trail, played)
        if difference and same < count:
            raise AssertionError(
                f"the future leaks: under {name}, {difference} in decision {same + 1:,}, at "
                f"{trail[same].elapsed:g} s, once there are changes after {moment:g} s to {fork.changed}"
            )
        is_telling = difference is not None and same >= count
        findings.changes += 1
        findings.idle_changes += not is_telling
        compared = count if is_telling else compared
    if compared:
        findings.decisions[name] += compared
        findings.kinds |= {played.world.rules.kinds[each.seen.kinds[0]].name for each in trail[:compared]}
    return compared > 0


def _chosen(tries: int, moments: np.ndarray, trail: list[Decision], submit: pd.Series) -> list[float]:
    """Those with most candidates in each stretch of the play, whose end is left for the change to show in."""
    choices, arrivals = np.array([len(decision.legal) for decision in trail]), submit - submit.iloc[0]
    stretches = np.array_split(np.arange(len(trail) // 8, 3 * len(trail) // 4), tries)
    picked = [moments[each[::-1][choices[each[::-1]].argmax()]] for each in stretches if len(each)]
    if min(picked, default=np.inf) >= arrivals.max():  # Long jobs are decided on long after all have come.
        picked += list(moments[moments < arrivals.median()][-1:])
    return sorted({float(moment) for moment in picked} - {np.inf})


def _begun(fork: Fork, world: World, policy: Policy) -> Simulator:
    episode = fork.episode(world)
    simulator = Simulator(policy.world_for(world), 1, int(episode["length"][0]), threads=1, shows_graph=True)
    simulator.reset(episode)
    return simulator


def _decisions(simulator: Simulator, policy: Policy) -> Iterator[Decision]:
    """Each is given once it has been answered."""
    act, turn = policy.actor(simulator), simulator.turns[0]
    with policy.at_work():
        while simulator.running[0]:
            legal, seen = simulator.batch.legal[0, : turn.choices].copy(), simulator.describe()
            decision = Decision(turn.elapsed, legal, seen._replace(graph=simulator.graph()), int(act()[0]))
            simulator.step(np.array([decision.action]))
            yield decision


def _replay(
    fork: Fork, changed: World, policy: Policy, trail: list[Decision], played: Simulator
) -> tuple[int, str | None]:
    """How many decisions stay the same, and what differs then: '' for the outcome, None for nothing."""
    same = 0
    try:
        simulator = _begun(fork, changed, policy)
        for ours, theirs in zip(trail, _decisions(simulator, policy), strict=False):
            if difference := _difference(ours, theirs, changed.rules.kinds[ours.seen.kinds[0]]):
                return same, difference
            same += 1
        if same < len(trail):
            return same, "the episode is over"
        Explorer().play(simulator)
    except SchedlabError:  # A user's rules may rely on how their own jobs hang together.
        return same, ""
    return same, None if simulator.schedule(0).equals(played.schedule(0)) else ""


def _difference(ours: Decision, theirs: Decision, kind: Kind) -> str | None:
    one, other = ours.seen, theirs.seen
    if (ours.elapsed, one.kinds[0], one.actors[0]) != (theirs.elapsed, other.kinds[0], other.actors[0]):
        return "the time or the kind of decision differs"
    if not _same(ours.legal, theirs.legal):
        return "the candidates differ"
    shown = (kind.candidate, one.candidates[:, 1:], other.candidates[:, 1:])
    for features, before, after in (shown, (kind.context, one.context, other.context)):
        if not _same(before, after):
            row, column = np.argwhere(before.view(np.int64) != after.view(np.int64))[0]
            feature = f"{features.__name__}.{features._fields[column]}"
            return f"{feature} is {after[row, column]:.8g} in place of {before[row, column]:.8g}"
    if one.graph and other.graph and not all(map(_same, one.graph, other.graph)):
        return "the graph differs"
    return "the choice differs" if ours.action != theirs.action else None


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return one.tobytes() == other.tobytes()
