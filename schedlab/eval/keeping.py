"""Keeping what came of a policy's play, under a digest of the workload, the options and the code."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from inspect import isfunction
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from llvmlite.binding import get_host_cpu_name

from schedlab import settings
from schedlab.agents.heuristic import PythonHeuristic
from schedlab.agents.policy import Policy
from schedlab.cache import Arrays, kept
from schedlab.envs.engine.fingerprint import fingerprint
from schedlab.envs.world import World

_WORLDS: WeakKeyDictionary[World, str] = WeakKeyDictionary()
_FIRST_FINGERPRINTS: dict[object, str] = {}


class _OpaqueError(Exception):
    """A user's plain Python may read anything, so that no digest covers it."""


def kept_play(
    purpose: str, world: World, policy: Policy, episodes: np.ndarray, work_out: Callable[[], Arrays]
) -> Arrays:
    """What `work_out` gives, which may play the policy and its variants in those episodes."""
    try:
        player = _digest(policy)
        if world not in _WORLDS:
            _WORLDS[world] = _world_digest(world)
    except _OpaqueError:
        return work_out()
    limit = world.step_limit(int(episodes["length"].max()))
    return kept(repr((purpose, _WORLDS[world], limit, player, _digest(episodes))), work_out)


def is_ours(value: object) -> bool:
    """Whether schedlab's source defines it, which the cache has a digest of."""
    return (value if isfunction(value) else type(value)).__module__.startswith("schedlab.")


def _world_digest(world: World) -> str:
    """The rules, all that they can read, and the processor, on which rounding may depend."""
    rules, options = world.rules, settings.as_dict(world.options)
    functions = [rules.view, rules.reset, rules.act, rules.totals]
    functions += [each for kind in rules.kinds for each in (kind.describe, kind.survey, kind.foresee) if each]
    kinds = [(kind.name, kind.role, kind.follow_up, kind.contest) for kind in rules.kinds]
    inputs = [(kind.candidate_inputs, kind.context_inputs) for kind in rules.kinds]
    paths = [Path(value) for name, value in options.items() if value and settings.is_path(name, value)]
    files = [file for path in paths for file in (path, *sorted(path.glob("*")))]
    changes = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.exists()]
    workload = world.workload_id, world.workload_details, repr(options), changes
    arrays = tuple(world.allocate(1, world.splits.window_length("train") if world.splits.can_split else 2))
    code = _as_compiled(tuple(functions)), kinds, inputs, type(world).__name__, get_host_cpu_name()
    return _digest((code, world.objective, workload, arrays))


def _as_compiled(code: object) -> str:
    """Compiled code keeps the globals that it first read, even if a notebook has since given them others."""
    digest = fingerprint(code)
    if _FIRST_FINGERPRINTS.setdefault(code, digest) != digest:
        raise _OpaqueError
    return digest


def _digest(value: object) -> str:
    content: object
    if isinstance(value, np.ndarray):
        names = value.dtype.names  # By field, as the bytes between fields may hold anything.
        cells = [_digest(value[name]) for name in names or ()] or hashlib.sha256(value.tobytes()).digest()
        content = value.dtype, value.shape, cells
    elif isinstance(value, str | int | float | np.generic | None):
        content = value
    elif isinstance(value, tuple | list | range):
        content = getattr(value, "_fields", ()), [_digest(item) for item in value]
    elif isinstance(value, Mapping):
        content = _digest(list(value.items()))
    elif isfunction(value) and (hasattr(value, "compile_options") or is_ours(value)):
        content = _as_compiled(value)
    elif (isinstance(value, Policy) or is_dataclass(value)) and is_ours(value):
        if isinstance(value, PythonHeuristic):
            raise _OpaqueError
        content = type(value), _digest(vars(value))
    else:
        raise _OpaqueError
    return hashlib.sha256(repr(content).encode()).hexdigest()
