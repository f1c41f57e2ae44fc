"""Decisions as tables of features, and watching a policy make them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from schedlab.agents.own_rules import bare
from schedlab.agents.policy import Policy
from schedlab.envs.engine.simulator import Observation, Simulator
from schedlab.envs.kinds import Feature, Kind, declared_features
from schedlab.envs.world import World
from schedlab.traces.splits import Split, Splits

EPISODES, WINDOWS_IN_EPISODE, MOST_STEPS = 48, 2, 20_000
# For each kind of decision. Fitting holds a number for each candidate and each term that it may choose.
MOST_DECISIONS, MOST_CANDIDATES = 8000, 100_000


@dataclass(frozen=True)
class Choices:
    """Decisions of one kind, and what was taken in each."""

    kind: Kind
    values: np.ndarray
    """A row for each candidate but Stop: its features in their units, and then its context's."""
    counts: np.ndarray
    """Each decision's rows."""
    may_stop: np.ndarray
    taken: np.ndarray
    """An index into the decision's rows. Their count stands for Stop."""

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def firsts(self) -> np.ndarray:
        return np.asarray(np.cumsum(self.counts) - self.counts)

    @cached_property
    def owner(self) -> np.ndarray:
        """Each row's decision."""
        return np.repeat(np.arange(len(self)), self.counts)

    @property
    def width(self) -> int:
        """How many of the columns are the candidate's own."""
        return len(self.kind.candidate._fields)

    @property
    def stopped(self) -> np.ndarray:
        return np.asarray(self.taken == self.counts)

    @cached_property
    def is_idle(self) -> np.ndarray:
        """Where so much is unused that an agent mustn't stop."""
        contexts = map(self.kind.context._make, self.values[self.firsts, self.width :].tolist())
        return np.array([bool(self.kind.is_idle and self.kind.is_idle(each)) for each in contexts], bool)

    def where(self, kept: np.ndarray) -> "Choices":
        by_decision = self.counts[kept], self.may_stop[kept], self.taken[kept]
        return Choices(self.kind, self.values[kept[self.owner]], *by_decision)

    def among(self, rows: np.ndarray) -> "Choices":
        """Of a single decision: as if only those candidates had been offered, and no Stop."""
        taken = np.searchsorted(rows, self.taken)
        return Choices(self.kind, self.values[rows], np.array([len(rows)]), np.zeros(1, bool), taken)

    def with_values(self, values: np.ndarray) -> "Choices":
        return replace(self, values=values)


def features_of(kind: Kind) -> list[tuple[str, Feature]]:
    """By column."""
    return [*declared_features(kind.candidate).items(), *declared_features(kind.context).items()]


def joined(kind: Kind, parts: Sequence[Choices]) -> Choices:
    none = np.zeros((0, len(features_of(kind)))), np.zeros(0, int), np.zeros(0, bool), np.zeros(0, int)
    fields = zip(
        none, *((each.values, each.counts, each.may_stop, each.taken) for each in parts), strict=True
    )
    return Choices(kind, *map(np.concatenate, fields))


def choices_in(kind: Kind, seen: Observation, actions: np.ndarray, envs: np.ndarray) -> Choices:
    """From `Simulator.describe`, for a mask of environments that all have that kind of decision."""
    owner = np.repeat(np.arange(len(envs)), np.diff(seen.offsets))
    rows = envs[owner] & (seen.candidates[:, 0] == 0)
    own = seen.candidates[rows, 1 : 1 + len(kind.candidate._fields)]
    values = np.hstack([own, seen.context[owner[rows], : len(kind.context._fields)]])
    counts = np.bincount(owner[rows], minlength=len(envs))[envs]
    return Choices(kind, values, counts, counts < np.diff(seen.offsets)[envs], actions[envs])


def episode_length(splits: Splits, split: Split) -> int:
    """Longer than a window where it can be, so that less of it is spent on an empty cluster."""
    length = splits.window_length(split)
    return (
        max(length, min(WINDOWS_IN_EPISODE * length, splits.longest(split))) if splits.is_stream else length
    )


def watch(world: World, policy: Policy, split: Split, rng: np.random.Generator) -> list[Choices]:
    """For each kind, an even sample of the policy's decisions in that split, or in all of a short log."""
    world, splits = policy.world_for(world), world.splits
    episodes = splits.full_replay("all")
    if splits.can_split:
        episodes = splits.sample(rng, EPISODES, split, length=episode_length(splits, split))
    samples, steps = [_Sample(kind, rng) for kind in world.rules.kinds], 0
    # One that may remember things must finish an episode before it sees another.
    for some in np.split(episodes, len(episodes) if getattr(bare(policy), "plays_in_turn", False) else 1):
        simulator = Simulator(world, len(some), int(some["length"][0]), threads=1)
        simulator.reset(some)
        act = policy.actor(simulator)
        with policy.at_work():
            while steps < MOST_STEPS and simulator.running.any():
                actions, steps = act(), steps + 1
                _note(simulator, actions, samples, rng)
                simulator.step(actions)
    return [joined(sample.kind, sample.parts) for sample in samples]


def _note(
    simulator: Simulator, actions: np.ndarray, samples: Sequence["_Sample"], rng: np.random.Generator
) -> None:
    deciding = simulator.turns["kind"]
    chances = np.array([sample.chance for sample in samples])[deciding]
    kept = (simulator.turns["choices"] > 1) & (rng.random(simulator.envs) < chances)
    if kept.any():
        seen = simulator.describe()
        for index in np.unique(deciding[kept]):
            samples[index].add(choices_in(samples[index].kind, seen, actions, kept & (deciding == index)))


class _Sample:
    """When it is full, it drops half of what it has, and from then on takes half as many."""

    def __init__(self, kind: Kind, rng: np.random.Generator) -> None:
        self.kind, self.rng, self.chance = kind, rng, 1.0
        self.parts: list[Choices] = []
        self.decisions = self.candidates = 0

    def add(self, part: Choices) -> None:
        self.parts.append(part)
        self.decisions, self.candidates = self.decisions + len(part), self.candidates + len(part.values)
        if self.decisions > MOST_DECISIONS or self.candidates > MOST_CANDIDATES:
            half = joined(self.kind, self.parts).where(self.rng.random(self.decisions) < 0.5)
            self.parts, self.chance = [half], self.chance / 2
            self.decisions, self.candidates = len(half), len(half.values)
