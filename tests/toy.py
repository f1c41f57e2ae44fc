"""A second world, with two kinds of decision and a known optimum.

Each round offers four cards. Even rounds pay the chosen card's value, and odd rounds one minus it.
The values of a round are 0, 1/3, 2/3 and 1 in some order, so the best mean pay is 1 and chance gets 1/2.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from schedlab.agents.heuristic import RandomChoice, heuristic
from schedlab.agents.policy import ByKind
from schedlab.envs.engine.jit import rule, view_rule
from schedlab.envs.engine.streams import uniform
from schedlab.envs.kinds import Feature, Kind
from schedlab.envs.registry import WorldSpec
from schedlab.envs.world import FINISHED, TURN, Objective, Rules, World, record
from schedlab.settings import Settings
from schedlab.traces.splits import Parts

CARDS, ROUNDS = 4, 12
SPEC = WorldSpec("toy", "cards", "tests.toy:ToyOptions", "tests.toy:ToyWorld")


class ToyOptions(Settings):
    pass


class State(NamedTuple):
    turn: Any
    legal: Any
    game: Any
    pay: Any


class Card(NamedTuple):
    value: Annotated[float, Feature("points", 0.2, "what it shows")]


class NoisyCard(NamedTuple):
    noise: Annotated[float, Feature("points", 0.2, "means nothing")]
    value: Annotated[float, Feature("points", 0.2, "what it shows")]


class Table(NamedTuple):
    round: Annotated[float, Feature("rounds", 4, "rounds played")]


class Totals(NamedTuple):
    score: float
    elapsed: float


@view_rule
def view(batch, env):
    return State(batch.turn[env], batch.legal[env], batch.game[env], batch.pay[env])


@rule
def value(state, card):
    return (card + int(uniform(state.turn.seed, 1, state.game.round) * CARDS)) % CARDS / (CARDS - 1)


@rule
def reset(state, episode):
    state.game.round, state.game.total, state.game.length = 0, 0.0, episode.length
    state.turn.choices, state.turn.kind = CARDS, 0
    for card in range(CARDS):
        state.legal[card] = card


@rule
def act(state, card):
    game = state.game
    state.pay[game.round] = value(state, card) if state.turn.kind == 0 else 1 - value(state, card)
    game.total += state.pay[game.round]
    game.round += 1
    state.turn.kind = game.round % 2
    if game.round == game.length:
        state.turn.status = FINISHED


@rule
def totals(state):
    return Totals(state.game.total / state.game.length, float(state.game.round))


@rule
def describe_high(state, card):
    return Card(value(state, card))


@rule
def describe_low(state, card):
    return NoisyCard(uniform(state.turn.seed, 2 + card, state.game.round), value(state, card))


@rule
def survey(state):
    return Table(float(state.game.round))


class ToyWorld(World):
    name = "toy"
    kinds = (
        Kind("high", Card, Table, describe_high, survey),
        Kind("low", NoisyCard, Table, describe_low, survey),
    )
    rules = Rules(view, reset, act, totals, kinds)
    objective = Objective("pay", "mean pay", sign=1)
    parts = Parts(600, ROUNDS, "toy")
    load, description, workload_id = None, "cards", "cards"

    def __init__(self, options):
        self.options = options

    def allocate(self, envs, length):
        game = np.zeros(envs, record(round="i8", length="i8", total="f8"))
        return State(np.zeros(envs, TURN), np.zeros((envs, CARDS), np.int32), game, np.zeros((envs, length)))

    def schedule(self, state):
        rounds = np.arange(state.game.length)
        times = {"submit": rounds, "start": rounds, "end": rounds + 1}
        return pd.DataFrame({"job_id": rounds, **times, "pay": state.pay[rounds]})

    def measure(self, schedule):
        return {"pay": schedule.pay.mean()}

    def audit(self, schedule, episode):
        return [] if schedule.pay.between(0, 1).all() else ["a round pays what no card shows"]

    def draw(self, schedules):
        return Figure()


@heuristic
def highest(card, table):
    return -card.value


@heuristic
def lowest(card, table):
    return card.value


STANDARD = "random"
BASELINES = {"random": RandomChoice(), "perfect": ByKind({"high": highest, "low": lowest})}
