"""The two kernels: one samples and notes decisions in the compiled loop, and one learns from the notes."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from schedlab.agents.graphs.reader import WIDTH
from schedlab.envs.arrays import AnyState, Table
from schedlab.envs.engine import simd
from schedlab.envs.engine.jit import Data, Rule, compile_cached, rule, written_out
from schedlab.envs.engine.kernels import PAUSE, Choose, input_writer
from schedlab.envs.engine.streams import uniform
from schedlab.envs.rules import Rules
from schedlab.train.sampling.encoders import put
from schedlab.train.sampling.head import head_rules
from schedlab.train.sampling.noting import Scratch, graph_noter
from schedlab.train.sampling.reader import reader_rules, row_of
from schedlab.train.sampling.scorer import Sizes, to_slopes
from schedlab.train.sampling.tape import Encoding, Tape
from schedlab.train.sampling.weights import SHARES
from schedlab.train.softmax import draw

NO_HEAD = -1


class Architecture(NamedTuple):
    """All that kernels are compiled for."""

    encoder: type
    node_features: int
    reader_places: tuple[int, ...]
    sizes: Sizes
    head_places: tuple[int, ...]
    """From the beginning of a kind's layers."""


class Notebook(NamedTuple):
    """What the sampling rule reads and writes."""

    weights: Table
    heads: Table
    """Where each kind's layers begin, or `NO_HEAD` for another role's."""
    scales: Table
    plan: Table
    """The seed, and the most steps."""
    limits: Table
    tape: Tape
    scratch: Scratch
    encodings: Encoding
    scores: Table
    lags: Table
    for_lags: Data


@rule
def has_room(state: AnyState, env: int, tape: Tape) -> bool:
    turn, cursor = state.turn, tape.cursors[env]
    return bool(
        cursor.steps < tape.steps.shape[1]
        and cursor.rows + turn.choices <= tape.anchors.shape[1]
        and cursor.members + turn.parts <= tape.members.shape[1]
        and cursor.nodes + turn.nodes <= tape.owners.shape[1]
        and cursor.edges + turn.edges <= tape.edges.shape[1]
    )


@cache
def sampling_rule(rules: Rules, network: Architecture, write_lags: Rule, gauge: str) -> Choose:
    (features, surveyed, _, has_lags), width = network.sizes, network.sizes.row
    write_inputs, note_graph = input_writer(rules, width), graph_noter(rules)
    (encode, _), (policy, _) = reader_rules(*network[:3]), head_rules(*network[3:])
    read_gauge = written_out("read_gauge", "state", [f"return state.{gauge}"])

    @rule
    def sample_and_note(state: AnyState, env: int, book: Notebook) -> int:
        turn, tape, cursor = state.turn, book.tape, book.tape.cursors[env]
        head, at, choices = book.heads[turn.kind], cursor.steps, turn.choices
        is_done = head == NO_HEAD or at == book.plan[1] or read_gauge(state) >= book.limits[env]
        if is_done or not has_room(state, env, tape):
            return PAUSE
        step, candidates = tape.steps[env, at], tape.candidates[env][cursor.rows * width :]
        step.kind, step.row, step.choices = turn.kind, cursor.rows, choices
        step.member, step.members = cursor.members, turn.parts
        step.total_reward, step.gauge = turn.total_reward, read_gauge(state)
        write_inputs(state, candidates, tape.context[env][at * surveyed : (at + 1) * surveyed])
        if has_lags:
            open_choices = write_lags(state, env, book.for_lags)
            for index in range(choices):
                candidates[index * width + features] = book.lags[env, index] if index < open_choices else 1
        since, encoding = (cursor.parts, cursor.nodes, cursor.edges), row_of(book.encodings, env)
        note_graph(state, env, tape, book.scratch, book.scales)
        encode(book.weights, tape, env, since, encoding)
        logs, chances = book.scores[env][:choices], book.scores[env][choices : 2 * choices]
        policy(book.weights[head:], tape, env, at, encoding, logs, chances)
        action = draw(chances, uniform(book.plan[0], env, at))
        step.action, step.log_probability = action, logs[action]
        cursor.steps, cursor.rows, cursor.members = at + 1, cursor.rows + choices, cursor.members + turn.parts
        return action

    return sample_and_note


@cache
def gradient_kernel(network: Architecture) -> Callable[..., None]:
    (encode, encode_back), (policy, policy_back) = reader_rules(*network[:3]), head_rules(*network[3:])

    def graph_gradient(
        share: int, gradient: Table, sums: Table, tape: Tape, gains: Table, shared_by_all: Data
    ) -> None:
        """Over a share of the environments. `gains` is [steps, envs]."""
        weights, heads, encodings, scores, terms = shared_by_all
        encoding, slopes = row_of(encodings, share), row_of(encodings, SHARES + share)
        for env in range(share, len(tape.cursors), SHARES):
            cursor = tape.cursors[env]
            encode(weights, tape, env, (0, 0, 0), encoding)
            for node in range(cursor.nodes):
                put(slopes.embeddings, node, simd.zeros(WIDTH))
            for part in range(cursor.parts):
                put(slopes.summaries, part, simd.zeros(WIDTH))
                put(slopes.shares, part, simd.zeros(WIDTH))
            for at in range(cursor.steps):
                step = tape.steps[env, at]
                head, choices = heads[step.kind], step.choices
                logs, chances = scores[share][:choices], scores[share][choices : 2 * choices]
                shared = policy(weights[head:], tape, env, at, encoding, logs, chances)
                to_slopes(logs, chances, (step.action, step.log_probability, gains[at, env]), terms, sums)
                policy_back(
                    weights[head:], gradient[head:], tape, env, at, (encoding, slopes), shared, chances
                )
            encode_back(weights, gradient, tape, env, encoding, slopes)

    return compile_cached(graph_gradient)
