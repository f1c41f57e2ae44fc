"""What one environment does in each kernel, for any world. The CPU and CUDA compile these same bodies."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from schedlab.envs.arrays import CUT_OFF, FINISHED, NO_KIND, RUNNING, AnyState, Record, Table, record
from schedlab.envs.engine.inputs import candidate_writer, context_writer
from schedlab.envs.engine.jit import Body, Data, Rule, rule
from schedlab.envs.kinds import STOP, Kind
from schedlab.envs.rules import Reward, Rules, Totals

# What a step did to an environment: its reward, and the episode's status, score and elapsed time after it.
# `choices` counts the next decision's candidates, which may be of a new episode. Where the step cut the
# episode off, it counts those of the decision that is left unanswered.
OUTCOME = record(reward="f8", score="f8", elapsed="f8", status="i4", choices="i4")
REFUSED = -1

# (state, env, the policy's own arrays): an index into `state.legal`.
Choose = Callable[[Data, int, Data], int]
# What it returns instead to leave the compiled loop, until Python has worked something out.
PAUSE = -1


class Chooser(NamedTuple):
    """A policy in the form that the compiled loop calls: a rule, and the arrays that it reads and keeps."""

    choose: Choose
    data: Data


@rule
def score_gain(before: Totals, after: Totals) -> float:
    """The default reward, which adds up to the objective."""
    return after.score - before.score


@rule
def close(turn: Record) -> None:
    """An episode that has ended offers no candidate."""
    turn.choices = 0


@rule
def open_turn(turn: Record) -> None:
    """Before `act`, which then offers the next decision's candidates."""
    turn.answered = turn.kind
    turn.choices = turn.kind = 0


@cache
def advancing(rules: Rules, reward: Reward) -> Callable[[AnyState, int], float]:
    act, totals = rules.act, rules.totals

    @rule
    def advance(state: AnyState, index: int) -> float:
        """Take a candidate, then every decision that offers no choice.

        The caller must `close` an episode that ends, or begin another.
        """
        turn = state.turn
        before = totals(state)
        while True:
            open_turn(turn)
            act(state, state.legal[index])
            if turn.choices != 1 or turn.status != RUNNING or turn.forced >= turn.step_limit:
                break
            index, turn.forced = 0, turn.forced + 1
        if turn.choices == 0 and turn.status == RUNNING:
            turn.status = FINISHED
        after = totals(state)
        earned = reward(before, after)
        turn.total_reward += earned
        turn.score = after.score
        turn.elapsed = after.elapsed
        turn.steps += 1
        if turn.status == RUNNING and (turn.steps >= turn.step_limit or turn.choices == 1):
            turn.status = CUT_OFF
        return earned

    return advance


@cache
def beginning(rules: Rules) -> Callable[[AnyState, Record], None]:
    reset_world = rules.reset

    @rule
    def begin(state: AnyState, episode: Record) -> None:
        turn = state.turn
        turn.first, turn.length, turn.load, turn.seed = (
            episode.first,
            episode.length,
            episode.load,
            episode.seed,
        )
        turn.status, turn.answered = RUNNING, NO_KIND
        turn.resets += 1
        turn.choices = turn.kind = turn.steps = turn.forced = 0
        turn.total_reward = turn.score = turn.elapsed = turn.delay_squares = 0.0
        reset_world(state)

    return begin


def for_one_env(rules: Rules, work: Callable[[Data, int, Data], None]) -> Body:
    """A caller of `view` must store nothing: where Numba pastes code in, it wrongly drops stores as dead."""
    view = rules.view

    def body(env: int, batch: Data, arguments: Data) -> None:
        work(view(batch, env), env, arguments)

    body.__name__ = work.__name__
    return rule(body)


@cache
def reset_body(rules: Rules) -> Body:
    begin = beginning(rules)

    @rule
    def reset(state: AnyState, env: int, episodes: Table) -> None:
        begin(state, episodes[env])

    return for_one_env(rules, reset)


@cache
def step_body(rules: Rules, reward: Reward) -> Body:
    advance, begin = advancing(rules, reward), beginning(rules)

    @rule
    def step(state: AnyState, env: int, arguments: Data) -> None:
        """Given `upcoming` episodes, an environment that finishes begins its next at once.

        One that is cut off waits until the next step, so that its last decision can be observed.
        """
        actions, outcomes, upcoming = arguments
        turn, outcome = state.turn, outcomes[env]
        was_running = turn.status == RUNNING
        if was_running:
            if not 0 <= actions[env] < turn.choices:
                outcome.status, outcome.choices = REFUSED, turn.choices
                return
            outcome.reward = advance(state, actions[env])
        outcome.status, outcome.score, outcome.elapsed = turn.status, turn.score, turn.elapsed
        if turn.status == FINISHED or not was_running:
            close(turn)
            if len(upcoming) > 0:
                begin(state, upcoming[env])
        outcome.choices = turn.choices
        if turn.status == CUT_OFF:
            close(turn)

    return for_one_env(rules, step)


@cache
def play_body(rules: Rules, reward: Reward, choose: Choose) -> Body:
    advance, view = advancing(rules, reward), rules.view

    @rule
    def play(env: int, batch: Data, data: Data) -> None:
        state = view(batch, env)
        while state.turn.status == RUNNING:
            index = choose(state, env, data)
            if index == PAUSE:
                return
            advance(state, index)
        close(state.turn)

    return play


@cache
def choose_body(rules: Rules, choose: Choose) -> Body:
    @rule
    def choose_once(state: AnyState, env: int, arguments: Data) -> None:
        data, actions = arguments
        actions[env] = choose(state, env, data) if state.turn.status == RUNNING else 0

    return for_one_env(rules, choose_once)


@cache
def input_writer(rules: Rules, width: int) -> Callable[[AnyState, Table, Table], None]:
    """`write(state, candidates, context)` for whichever kind is deciding. `candidates` is flat."""
    return by_kind(tuple(_input_writer(kind, width) for kind in rules.kinds))


@cache
def observe_body(rules: Rules, width: int) -> Body:
    write = input_writer(rules, width)

    @rule
    def observe(state: AnyState, env: int, arguments: Data) -> None:
        candidates, context, offsets, kinds, actors = arguments
        if state.turn.status == RUNNING:
            kinds[env], actors[env] = state.turn.kind, state.turn.actor
            write(state, candidates[offsets[env] * width :], context[env])

    return for_one_env(rules, observe)


@cache
def step_and_observe_phases(
    rules: Rules, reward: Reward, width: int
) -> tuple[Body, Callable[[Data], None], Body]:
    """Step, find where each environment's candidates go, and observe. All take both bodies' arguments."""
    step_one, observe_one = step_body(rules, reward), observe_body(rules, width)

    @rule
    def step(env: int, batch: Data, arguments: Data) -> None:
        step_one(env, batch, arguments[0])

    @rule
    def lay_out(arguments: Data) -> None:
        outcomes, offsets = arguments[0][1], arguments[1][2]
        for env in range(len(outcomes)):
            offsets[env + 1] = offsets[env] + outcomes[env].choices

    @rule
    def observe(env: int, batch: Data, arguments: Data) -> None:
        observe_one(env, batch, arguments[1])

    return step, lay_out, observe


@cache
def describe_body(rules: Rules) -> Body:
    """Like `observe_body`, in natural units and with every feature, for heuristics in plain Python."""
    write = by_kind(tuple(_feature_writer(kind) for kind in rules.kinds))

    @rule
    def describe(state: AnyState, env: int, arguments: Data) -> None:
        offsets, candidates, context = arguments
        if state.turn.status == RUNNING:
            write(state, candidates[offsets[env] :], context[env])

    return for_one_env(rules, describe)


@cache
def by_kind(functions: tuple[Rule, ...], index: int = 0) -> Rule:
    """One function of `(state, a, b)` that calls the one for the kind that is deciding."""
    if index == len(functions) - 1:
        return functions[index]
    this, later = functions[index], by_kind(functions, index + 1)

    @rule
    def dispatch(state: AnyState, a: Data, b: Data) -> Data:
        if state.turn.kind == index:
            return this(state, a, b)
        return later(state, a, b)

    return dispatch


def _input_writer(kind: Kind, width: int) -> Callable[[AnyState, Table, Table], None]:
    write_candidates, write_context = candidate_writer(kind, width), context_writer(kind)

    @rule
    def write_inputs(state: AnyState, candidates: Table, context: Table) -> None:
        write_candidates(state, 0, state.turn.choices, candidates)
        write_context(state, context)

    return write_inputs


def _feature_writer(kind: Kind) -> Callable[[AnyState, Table, Table], None]:
    describe, survey = kind.describe, kind.survey

    @rule
    def write_features(state: AnyState, candidates: Table, context: Table) -> None:
        for index in range(state.turn.choices):
            if state.legal[index] == STOP:
                candidates[index, 0] = 1
            else:
                values = describe(state, state.legal[index])
                for column in range(len(values)):
                    candidates[index, 1 + column] = values[column]
        surveyed = survey(state)
        for column in range(len(surveyed)):
            context[column] = surveyed[column]

    return write_features
