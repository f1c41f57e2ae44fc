"""`compare --vary`: one world as it is today, and at other values of one option."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from schedlab import settings
from schedlab.envs.built_in import BuiltInWorld
from schedlab.envs.registry import make_world, world_options
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name
from schedlab.eval.options import CompareOptions
from schedlab.settings import Value, Values

TODAY, MOST_VALUES = "today", 12
# These change what is judged, and not what it runs on.
FIXED = ("trace", "columns", "partition", "objective", "scenario", "window", "extend")
NOUNS = {"load": "work", "gpus": "GPUs"}
_RELATIVE = re.compile(r"([+-]\d{1,6}(?:\.\d+)?) ?%")


@dataclass(frozen=True)
class Variant:
    name: str
    """In plain words."""
    value: Value
    world: World


def variants_of(key: str, values: Values, vary: str) -> tuple[str, list[Variant]]:
    """The option, and today's world followed by the others. They are split at the same moments."""
    option, wanted = _parsed(key, vary)
    try:
        today = make_world(key, values, CompareOptions)
    except SchedlabError:
        if option in values or _RELATIVE.fullmatch(wanted[0]):
            raise
        # A log that doesn't give the machine's size is played at the first.
        today = make_world(key, values | {option: wanted[0]}, CompareOptions)
    sizes = today.sizes if isinstance(today, BuiltInWorld) else {}
    if option not in values and sizes.get(option) == 0:
        others = " or ".join(name for name, size in sizes.items() if size)
        raise SchedlabError(
            f"the cluster has no {NOUNS.get(option, option)} for --vary to change. Vary {others}."
        )
    usual = settings.as_dict(today.options).get(option, sizes.get(option))
    chosen = dict.fromkeys(_value(key, option, each, usual) for each in wanted)
    variants = [Variant(TODAY, usual, today)]
    for value in (each for each in chosen if each != usual):
        name = _name(option, value, usual)
        try:
            world = make_world(key, values | {option: value}, CompareOptions)
        except SchedlabError as error:
            raise SchedlabError(f"with {name}: {error}") from None
        _split_like(world, today)
        variants.append(Variant(name, value, world))
    if len(variants) == 1:
        raise SchedlabError(f"--vary gives only today's {option}, which is {usual}. Add another value.")
    return option, variants


def _parsed(key: str, vary: str) -> tuple[str, Sequence[str]]:
    name, _, listed = vary.partition("=")
    option = name.strip().lstrip("-").lower().replace("-", "_")
    if not (wanted := [each.strip() for each in listed.split(",") if each.strip()]):
        raise SchedlabError("--vary takes OPTION=A,B,C, as in --vary processors=+20% or --vary load=0.8,0.9.")
    if option in FIXED:
        raise SchedlabError(
            f"--vary keeps the jobs and their measure, so it can't change {option}. Use a suite."
        )
    if option not in (known := world_options(key).__struct_fields__):
        raise unknown_name("option in --vary:", option, [each for each in known if each not in FIXED])
    if len(wanted) > MOST_VALUES:
        raise SchedlabError(f"--vary takes at most {MOST_VALUES} values, not {len(wanted):,}.")
    return option, wanted


def _value(key: str, option: str, text: str, usual: Value) -> Value:
    value: Value = text
    if relative := _RELATIVE.fullmatch(text):
        if not isinstance(usual, int | float) or not usual:
            raise SchedlabError(
                f"--vary can't take {text} of {option} here. Give {settings.flag(option)} too."
            )
        scaled = usual * (1 + float(relative[1]) / 100)
        value = round(scaled) if isinstance(usual, int) else float(f"{scaled:.4g}")
    converted = settings.as_stored(world_options(key), {option: value})[option]
    return text if settings.is_path(option, converted) else converted


def _name(option: str, value: Value, usual: Value) -> str:
    if not (isinstance(value, int | float) and isinstance(usual, int | float) and usual):
        return f"{settings.flag(option)} {Path(value).name if settings.is_path(option, value) else value}"
    noun, change = NOUNS.get(option, option.replace("_", " ")), 100 * (value / usual - 1)
    less = "fewer" if isinstance(value, int) else "less"
    amount = f"a load of {value:g}" if option == "load" else f"{value:,.12g}"
    return (
        f"{abs(change):.{0 if abs(change) >= 1 else 2}f}% {'more' if change > 0 else less} {noun} ({amount})"
    )


def _split_like(world: World, today: World) -> None:
    """Jobs that fit only one of them would otherwise move the test split."""
    if world.splits.jobs == today.splits.jobs or world.splits.share_jobs or not today.splits.can_split:
        return
    if (ours := world.job_traits) is not None and (theirs := today.job_traits) is not None:
        cuts = []
        for cut in (today.splits.span(split).stop for split in ("train", "validation")):
            first, last = (np.searchsorted(ours[:, 0], theirs[cut, 0], side) for side in ("left", "right"))
            cuts.append(int(min(first + cut - np.searchsorted(theirs[:, 0], theirs[cut, 0]), last)))
        world.splits = replace(world.splits, cuts=(cuts[0], cuts[1]))
