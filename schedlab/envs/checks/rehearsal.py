"""An episode of a world's rules in plain Python, where a mistake has a file and a line."""

import math
from typing import Any

import numpy as np

from schedlab.envs.arrays import Record
from schedlab.envs.checks.inspection import check_names
from schedlab.envs.checks.outcomes import blaming, faults_of, measures_of
from schedlab.envs.engine.kernels import beginning, open_turn
from schedlab.envs.kinds import NO_NODE, STOP, GraphKind
from schedlab.envs.rules import totals_type
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.traces.splits import make_episodes

# Every command first plays this many jobs in plain Python, which takes a moment where compiling takes many.
REHEARSED_JOBS = 20
# Past this many, only the compiled rules play on.
DECISIONS_A_JOB = 20
UNSET = -(2**62)


class _Row(np.void):  # type: ignore[misc]
    """As in compiled code, a field such as `size` hides NumPy's attribute. Losing a fraction is an error."""

    def __getattribute__(self, name: str) -> Any:
        dtype = super().__getattribute__("dtype")
        if name in dtype.names:
            return self[name]
        if name.startswith("__") or name == "dtype":
            return super().__getattribute__(name)
        source = "a column of jobs()" if "submit" in dtype.names else "a key in state()"
        raise AttributeError(f"there is no `{name}`, only {', '.join(dtype.names)}. A new one is {source}")

    def __setattr__(self, name: str, value: Any) -> None:
        if getattr(self, name).dtype.kind in "iu" and value % 1 != 0:
            raise TypeError(f"`{name}` holds whole numbers, not {value:g}. Make it a float, such as 0.0")
        self[name] = value


class _Whole(np.ndarray):
    """An array of whole numbers, in which losing a fraction is an error too."""

    def __setitem__(self, index: Any, value: Any) -> None:
        if np.any(value % 1 != 0):
            raise TypeError(
                f"this array holds whole numbers, not {value}. Make it of floats, as np.zeros does"
            )
        super().__setitem__(index, value)


def try_out(world: World) -> None:
    with blaming(world):
        check_names(world)
        jobs = world.splits.jobs
    rehearse(world, make_episodes([0], min(jobs, REHEARSED_JOBS))[0])


def rehearse(world: World, episode: Record) -> None:
    """Raise a `SchedlabError` for what goes wrong when the rules play an episode at random."""
    with blaming(world):
        state, decisions = _play(world, episode)
    if state.turn.choices:
        return
    schedule = world.schedule(state)
    if (unended := schedule.job_id[schedule.end.isna()]).size:
        raise SchedlabError(
            f"{world.key}: act offered nothing after decision {decisions}, "
            f"which ends the episode, but job {unended.iloc[0]} has no end."
        )
    if faults := faults_of(world, world.timeline(state), episode):
        raise SchedlabError(f"{world.key}: random choices fail the audit: {'; '.join(faults)}.")
    measured, counted = measures_of(world, schedule)[world.objective.measure], world.totals(state)[0]
    if not math.isclose(measured, counted, rel_tol=1e-6, abs_tol=1e-9):
        raise SchedlabError(
            f"{world.key}: at an episode's end, totals gives the objective as {counted:.8g}, "
            f"but measure gives {world.objective.measure} as {measured:.8g}. They must agree."
        )


def _play(world: World, episode: Record) -> tuple[Any, int]:
    """The last state, which has ended unless it took too many decisions, and their number."""
    arrays = world.allocate(1, episode.length)
    batch, frozen = (arrays._make(_strict(each, writable) for each in arrays) for writable in (True, False))
    rules, rng, turn, decisions = world.rules, np.random.default_rng(episode.seed), batch.turn[0], 0
    with np.errstate(all="ignore"):  # As compiled code divides.
        beginning(rules)(rules.view(batch, 0), episode)
        state, seen = rules.view(batch, 0), rules.view(frozen, 0)
        while turn.choices and decisions < DECISIONS_A_JOB * episode.length:
            kind, offered = world.kinds[turn.kind], state.legal[: turn.choices].tolist()
            if len(set(offered)) < len(offered):
                raise SchedlabError("it offered a candidate twice in one decision.")
            taken = offered[rng.integers(len(offered))]
            _check_numbers(kind.survey(seen), kind.survey.__name__, kind.context)
            for candidate in {offered[0], taken, offered[-1]} - {STOP}:
                _check_numbers(kind.describe(seen, candidate), kind.describe.__name__, kind.candidate)
            if world.graph_kind and kind.has_graph:
                _outline(world.graph_kind, seen)
            open_turn(turn)
            rules.act(state, taken)
            decisions += 1
            _check_numbers(world.totals(seen), "totals", totals_type(world.totals))
    return state, decisions


def _outline(graph: GraphKind, state: Any) -> None:
    turn = state.turn
    sizes = turn.nodes, turn.nodes, turn.edges, turn.edges, turn.choices
    ids, parts, sources, targets, anchors = arrays = [np.full(size, UNSET) for size in sizes]
    graph.outline(state, *arrays)
    if any(UNSET in each for each in arrays):
        raise SchedlabError("outline must fill all of its arrays. state.turn.nodes and .edges size them.")
    if not np.array_equal(np.unique(parts), range(turn.parts)) or (np.diff(parts) < 0).any():
        raise SchedlabError("outline must number the parts in order, from 0 to state.turn.parts - 1.")
    if not np.isin([*sources, *targets, *anchors[anchors != NO_NODE]], range(turn.nodes)).all():
        raise SchedlabError("outline must give edges' ends and anchors as places in `ids`, from 0.")
    for node in ids[:1].tolist() + ids[-1:].tolist():
        _check_numbers(graph.describe(state, node), graph.describe.__name__, graph.node)


def _strict(array: Any, writable: bool) -> Any:
    if not isinstance(array, np.ndarray):
        return array
    view = array.view(np.dtype((_Row, array.dtype)) if array.dtype.names else array.dtype)
    view = view.view(_Whole) if array.dtype.kind in "iu" else view
    view.flags.writeable = writable
    return view


def _check_numbers(values: Any, function: str, expected: Any) -> None:
    names = expected._fields
    if not isinstance(values, tuple) or len(values) != len(names):
        raise SchedlabError(f"{function} must return {expected.__name__}({', '.join(names)}), not {values}.")
    for name, value in zip(names, values, strict=True):
        if not isinstance(value, int | float | np.number | np.bool) or not math.isfinite(value):
            raise SchedlabError(f"{function} gave {value} for `{name}`, which must be a finite number.")
