"""Following one job through a replay: the decisions that it had a part in."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from schedlab.agents.policy import Policy
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.narrator import NO_JOB, Narrator, candidates_of
from schedlab.envs.world import OwnState, World
from schedlab.eval.explain.choices import Choices, choices_in

# Clocks and schedules may round apart.
TOLERANCE_S = 1e-5


class Loss(NamedTuple):
    time: float
    winner: int
    choices: Choices
    """The job's own candidates, and the one that was taken."""


class Placing(NamedTuple):
    choices: Choices
    places: list[str]


@dataclass
class Journey:
    """Times are the schedule's."""

    picked: list[float] = field(default_factory=list)
    passed_over: list[float] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    holders: Counter[int] = field(default_factory=Counter)
    yields: int = 0
    placings: list[Placing] = field(default_factory=list)


def follow(world: World, policy: Policy, episode: np.ndarray, narrator: Narrator, job: int) -> Journey:
    """From its arrival until it starts, or until it ends where it may be delayed after that."""
    schedule, journey, simulator = narrator.schedule, Journey(), _begun(world, policy, episode)
    began, arrival, until = schedule.submit.min(), -np.inf, np.inf
    if world.tail:
        last = schedule["start" if world.tail.column == "start" else "end"].iloc[job]
        arrival, until = schedule.submit.iloc[job], np.inf if pd.isna(last) else last
    state, act = simulator.world.rules.view(simulator.batch, 0), policy.actor(simulator)
    with policy.at_work():
        while simulator.running[0] and (now := began + state.turn.elapsed) <= until + TOLERANCE_S:
            actions = act()
            if now >= arrival - TOLERANCE_S:
                _note(journey, narrator, job, now, simulator, state, actions)
            simulator.step(actions)
    return journey


def follow_record(world: World, policy: Policy, episode: np.ndarray, job: int) -> Journey:
    """For a world without a narrator: the decisions after which the job's record was another."""
    journey, simulator = Journey(), _begun(world, policy, episode)
    state, act = world.rules.view(simulator.batch, 0), policy.actor(simulator)
    with policy.at_work():
        while simulator.running[0]:
            actions, before, ids = act(), state.jobs[job].tobytes(), candidates_of(state)
            kind, seen = world.rules.kinds[state.turn.kind], simulator.describe()
            simulator.step(actions)
            if state.jobs[job].tobytes() != before:
                choices = choices_in(kind, seen, actions, np.ones(1, bool))
                journey.placings.append(Placing(choices, [f"candidate {each}" for each in ids]))
    return journey


def _begun(world: World, policy: Policy, episode: np.ndarray) -> Simulator:
    simulator = Simulator(policy.world_for(world), 1, int(episode["length"][0]), threads=1)
    simulator.reset(episode)
    return simulator


def _note(
    journey: Journey,
    narrator: Narrator,
    job: int,
    now: float,
    simulator: Simulator,
    state: OwnState,
    actions: np.ndarray,
) -> None:
    kind, taken = simulator.world.rules.kinds[state.turn.kind], int(actions[0])

    def described() -> Choices:
        return choices_in(kind, simulator.describe(), actions, np.ones(1, bool))

    if narrator.job_placed(state) == job:
        journey.placings.append(
            Placing(described(), [narrator.place(state, each) for each in candidates_of(state)])
        )
    if (jobs := narrator.jobs_offered(state)) is None:
        return
    if job not in jobs:
        if (holder := narrator.holder(state, job)) != NO_JOB:
            journey.holders[holder] += 1
    elif kind.contest:
        journey.yields += int(jobs[taken] == job)
    elif taken == len(jobs):
        journey.passed_over.append(now)
    elif jobs[taken] == job:
        journey.picked.append(now)
    elif jobs[taken] != NO_JOB:
        rows = np.flatnonzero((jobs == job) | (np.arange(len(jobs)) == taken))
        journey.losses.append(Loss(now, int(jobs[taken]), described().among(rows)))
