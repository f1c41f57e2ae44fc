"""`schedlab train`"""

import argparse
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import fields

import schedlab
from schedlab import plugins, settings
from schedlab.cli.parsing import Commands, Parser, add_by_owner, add_command, add_world, flags_of
from schedlab.envs.registry import has_graph, world_options
from schedlab.errors import SchedlabError
from schedlab.settings import CONFIG, SUITE, Value, Values
from schedlab.train.options import TrainOptions
from schedlab.train.registry import LEARNERS, as_stored, default_learner, learner_preset, spec_of


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "train", "train an agent", run)
    add_world(parser, takes_suites=True)
    parser.by_world.append(add_training_options)


def add_training_options(parser: Parser, world: str | None, words: Sequence[str]) -> None:
    """Help is for one learner where that is known. Otherwise it may come from a file, so all flags parse."""
    chosen = _peek(world, words) if {"-h", "--help"}.intersection(words) else None
    name = chosen and (chosen["agent"] or (world and default_learner(world)))
    if not (chosen and name):
        add_by_owner(parser, {"": flags_of(TrainOptions)})
        by_learner = {name: flags_of(spec_of(name).Settings) for name in LEARNERS}
        add_by_owner(parser.add_argument_group("agents", "A world may change these defaults."), by_learner)
        return
    spec = spec_of(name := as_stored(name))
    refused = (*spec.refused_options(), *(() if spec.presets else ["preset"]))
    preset = learner_preset(world, name, chosen, chosen["preset"]) if world else {}
    if world:
        spec.require_world(name, world)
    if world and spec.supports_graphs and not has_graph(world):
        if spec.needs_graph() and chosen["encoder"] != "none":
            raise SchedlabError(
                f"--agent {name} reads a graph, which {world} lacks. Add --encoder none, or change the agent."
            )
        refused += ("encoder",)
    add_by_owner(parser, {"": flags_of(TrainOptions, {"agent": world and default_learner(world)}, refused)})
    group = parser.add_argument_group(f"the {name} agent", "For another's, add --agent NAME to --help.")
    add_by_owner(group, {name: flags_of(spec.Settings, preset, refused)})


def _peek(world: str | None, words: Sequence[str]) -> Values:
    """The agent, its encoder and preset, and the world's options, by which its defaults go."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, conflict_handler="resolve")
    for flag in ("--agent", "--encoder", "--preset"):
        parser.add_argument(flag, nargs="?")
    for field in fields(world_options(world)) if world else ():
        parser.add_argument(settings.flag(field.name), nargs="?", default=field.default)
    chosen = vars(parser.parse_known_args(words)[0])
    with suppress(SchedlabError):  # A mistake in the options is no reason to withhold help.
        chosen |= settings.as_dict(settings.build(world_options(world), chosen)) if world else {}
    return chosen


def run(world: str, **options: Value) -> None:
    training = schedlab.train_agent(world, **options)
    from schedlab.train.processes import joined  # It imports torch, which --help shouldn't wait for.

    if joined().rank > 0:
        return
    print(f"Compare it:   {compare_command(world, options, training.config, training.out)}")
    print(f"TensorBoard:  tensorboard --logdir {shlex.quote(str(training.out))}")


def compare_command(world: str, given: Values, config: Values, out: Path) -> str:
    return shlex.join(["schedlab", "compare", world, str(out), *_flags(world, given, config, out)])


def _flags(world: str, given: Values, config: Values, out: Path) -> list[str]:
    """Those that give `compare` the run's worlds and its code."""
    usual, is_suite = settings.as_dict(world_options(world)()), settings.is_suite(SUITE, config.get(SUITE))
    words = []
    if is_suite and (given.keys() & {"config", "resume"} or settings.is_suite(SUITE, given.get(SUITE))):
        words, given = ["--config", str(out / CONFIG)], {}
    elif is_suite and SUITE in given:
        words = ["--suite", given[SUITE]]
    for name in (*world_options(world).__struct_fields__, "network", "encoder"):
        stored = config.get(name)
        # What was given may override a suite file, even with the usual value.
        is_unusual = stored not in (None, usual.get(name)) and not _is_told(world, config, name)
        is_needed = is_unusual or (is_suite and name in given)
        if not is_needed or (name == "encoder" and not plugins.is_reference(str(stored))):
            continue
        value = given.get(name, stored)
        for each in value if isinstance(value, list) else [value]:
            words += [settings.flag(name), *([] if usual.get(name) is False else [str(each)])]
    return words


def _is_told(world: str, config: Values, name: str) -> bool:
    """Whether the traces would give an option this value by themselves."""
    options = world_options(world)
    if getattr(options().settled(), name, None) == getattr(options(), name, None):
        return False
    others = set(options.__struct_fields__) - {name}
    tables = config[SUITE].values() if settings.is_suite(SUITE, config.get(SUITE)) else [{}]
    without = ({key: value for key, value in (config | own).items() if key in others} for own in tables)
    return all(getattr(settings.build(options, each).settled(), name) == config[name] for each in without)
