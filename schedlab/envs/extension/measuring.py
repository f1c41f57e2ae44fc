"""Rules that keep a user's measures up to date while an episode runs, for its objective and for rewards."""

import math
from collections import namedtuple
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Annotated, get_type_hints

import numba

from schedlab.envs.arrays import Record, Table, record
from schedlab.envs.engine.fingerprint import fingerprint
from schedlab.envs.engine.jit import Rule, defined, rule, written_out
from schedlab.envs.extension.declaration import Measure
from schedlab.envs.extension.jobs import TimesRule, jobs_so_far
from schedlab.envs.rules import Rules, scoring, totals_type, view_of
from schedlab.envs.world import OwnState
from schedlab.errors import SchedlabError

# A measure reads every job. Once in a step for each so many of them, it costs about as much as those steps.
JOBS_READ_A_STEP = 32
MOST_MEASURES = 16
MEASURED = record(values=f"{MOST_MEASURES}f8", due="i8", users="i8")


@cache
def measured_type(built: type) -> type:
    """Named so that `pickle` finds it again: Numba's cache keeps a kernel's types that way."""
    hints = {
        "attributes": Annotated[Table, ""],
        **get_type_hints(built, include_extras=True),
        "measured": Record,
    }
    made = namedtuple("State", hints, module=__name__)  # type: ignore[misc]
    made.__annotations__ = hints
    made.__qualname__ = f"State {built.__module__} {built.__name__}".replace(".", "/")
    return made


def __getattr__(name: str) -> type:
    first, *place = name.replace("/", ".").split(" ")
    if first != "State" or not place:
        raise AttributeError(name)
    return measured_type(resolve_name(":".join(place)))


@cache
def measuring(
    rules: Rules,
    state_type: type,
    own_totals: Rule,
    job_times: TimesRule,
    measures: tuple[Measure, ...],
    has_objective: bool,
) -> Rules:
    """The totals gain the measures. If it `has_objective`, that is the first."""
    if len(measures) > MOST_MEASURES:
        raise SchedlabError(f"an Extension takes at most {MOST_MEASURES} measures, not {len(measures)}.")
    own_reset, own_act, take = rules.reset, rules.act, _taking(job_times, measures)

    @rule
    def reset(state: OwnState) -> None:
        own_reset(state)
        state.measured.due = 0
        for index in range(MOST_MEASURES):
            state.measured["values"][index] = 0.0

    @rule
    def act(state: OwnState, candidate: int) -> None:
        own_act(state, candidate)
        turn = state.turn
        if turn.choices == 0 or turn.steps >= state.measured.due:
            state.measured.due = turn.steps + 1 + turn.length // JOBS_READ_A_STEP
            take(state)

    return rules._replace(
        view=view_of(state_type),
        reset=reset,
        act=act,
        totals=_totals(own_totals, [each.__name__ for each in measures], has_objective),
        shaped_reward=None if has_objective else rules.shaped_reward,
    )


def _taking(job_times: TimesRule, measures: tuple[Measure, ...]) -> Callable[[OwnState], None]:
    """Unlike a rule it may allocate, so that a measure can use NumPy. Early on, one may well divide by 0."""
    named = {f"measure_{index}": rule(each) for index, each in enumerate(measures)}
    lines = [
        "is_over = state.turn.choices == 0",
        "jobs = jobs_so_far(job_times(state), state.attributes, state.measured.users, is_over)",
    ]
    for index, name in enumerate(named):
        lines += [
            f"value = float({name}(jobs))",
            "if is_over or math.isfinite(value):",
            f"    state.measured['values'][{index}] = value",
        ]
    take = defined("take", "state", lines, jobs_so_far=jobs_so_far, job_times=job_times, math=math, **named)
    take.__qualname__ = f"take_{fingerprint(take)}"
    options = {
        "error_model": "numpy",
        "boundscheck": True,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    compiled: Callable[[OwnState], None] = numba.njit(_nrt=True, **options)(take)
    return compiled


def _totals(own: Rule, names: list[str], has_objective: bool) -> Rule:
    fields = totals_type(own)._fields
    for name in set(names).intersection(fields):
        raise SchedlabError(f"this world already has a total called {name}. Rename your measure.")
    measured = [f"state.measured['values'][{index}]" for index in range(len(names))]
    values = [measured[0] if has_objective else "own[0]", *(f"own[{at}]" for at in range(1, len(fields)))]
    record = namedtuple("Totals", (*fields, *names))  # type: ignore[misc]
    lines = ["own = totals(state)", f"return Totals({', '.join([*values, *measured])})"]
    totals = written_out("measured_totals", "state", lines, totals=own, Totals=record)
    totals.__annotations__["return"] = record
    return scoring(totals)
