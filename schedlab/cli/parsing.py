"""Flags from `Settings` classes. Values stay text here, and the Python calls check them."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn, Protocol

import msgspec
from msgspec import inspect

from schedlab.envs.registry import WORLDS, world_options
from schedlab.envs.suite import SuiteOptions
from schedlab.errors import SchedlabError, unknown_name
from schedlab.settings import Settings, Value, Values, flag

# Options that hold a list between commas.
LISTS = ("columns", "partition", "experts")


class Once(argparse.Action):
    """argparse would keep only the last of a repeated flag's values."""

    def __call__(self, parser: object, namespace: object, value: object, option: str | None = None) -> None:
        if option and getattr(namespace, self.dest, self.default) not in (self.default, value):
            raise _repeated(option, getattr(namespace, self.dest), value)
        setattr(namespace, self.dest, value)


class Joined(argparse.Action):
    """Each use of the flag adds to the list."""

    def __call__(self, parser: object, namespace: object, value: object, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, None)
        setattr(namespace, self.dest, value if earlier is None else f"{earlier},{value}")


class Several(argparse.Action):
    """One value stays as it is, and more become a list."""

    def __call__(self, parser: object, namespace: object, value: object, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest, [])
        values = [*earlier, value] if isinstance(earlier, list) else [earlier, value]
        setattr(namespace, self.dest, values if len(values) > 1 else value)


class Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Value) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **keywords)
        self.register("action", None, Once)
        self.by_world: list[Callable[[Parser, str | None, Sequence[str]], None]] = []
        """Each adds flags, given the world, where that is the command's first word, and all its words."""
        self.commands: Mapping[str, Parser] = {}

    def add_subparsers(self, **keywords: Value) -> Any:
        commands = super().add_subparsers(**keywords)
        self.commands = commands.choices
        return commands

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        first = args[0] if args and not args[0].startswith("-") else None
        if first and self.commands and first not in self.commands:
            raise unknown_name("command", first, self.commands)
        for add_flags in self.by_world:
            add_flags(self, first, args)
        known, rest = super().parse_known_args(args, namespace)
        if self.by_world and rest and getattr(known, "world", first) not in (first, *WORLDS):
            self.error("write WORLD straight after the command, so that its options are known")
        return known, rest

    def error(self, message: str) -> NoReturn:
        raise SchedlabError(f"{message}. See `{self.prog} --help`.")

    def parse(self, arguments: Sequence[str]) -> Values:
        """Unknown flags are passed on: they may be those of a user's learner, or get a suggestion."""
        known, rest = self.parse_known_args(arguments)
        values, words = dict(vars(known)), iter(rest)
        for word in words:
            name, has_value, value = word[2:].partition("=")
            name = name.replace("-", "_")
            if word.startswith("--") and "run" in known and name not in known:
                value = value if has_value else next(words, "")
                if values.setdefault(name, value) != value:
                    raise _repeated(flag(name), values[name], value)
            elif "policies" in values and not word.startswith("-"):
                values["policies"].append(word)  # argparse takes no positional after a flag.
            else:
                self.error(f"unexpected argument '{word}'")
        return values


class Commands(Protocol):
    def add_parser(self, name: str, *, help: str, description: str) -> Parser: ...


class Group(Protocol):
    """A parser, or a group of its flags."""

    @property
    def add_argument(self) -> Callable[..., object]: ...


class Flag(NamedTuple):
    name: str
    help: str
    choices: tuple[str, ...]
    is_switch: bool
    is_list: bool


def _repeated(option: str, first: object, second: object) -> SchedlabError:
    return SchedlabError(f"{option} takes one value, but got '{first}' and '{second}'. Keep one.")


def add_command(
    commands: Commands, name: str, summary: str, run: Callable[..., None], *, config: bool = True
) -> Parser:
    parser = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
    parser.set_defaults(run=run)
    if config:
        parser.add_argument("--config", metavar="FILE.toml", help="a file of options, which flags override")
    return parser


def add_world(parser: Parser, *, optional: bool = False, takes_suites: bool = False) -> None:
    names = f"{', '.join(WORLDS)}, an installed package's world or FILE.py:NAME"
    about = f"{names}; before --help, it narrows the help to that world"
    parser.add_argument("world", metavar="WORLD", nargs="?" if optional else None, help=about)
    parser.by_world.append(partial(_add_world_options, takes_suites))


def _add_world_options(takes_suites: bool, parser: Parser, world: str | None, words: Sequence[str]) -> None:
    by_world = {name: flags_of(world_options(name)) for name in ([world] if world else WORLDS)}
    group = parser.add_argument_group(f"the {world} world" if world else "worlds")
    add_by_owner(group, by_world, repeatable=["trace"] if takes_suites else [])
    if takes_suites:
        add_options(group, SuiteOptions)


def add_options(group: Group, kind: type[Settings], defaults: Mapping[str, object] | None = None) -> None:
    """`defaults` overrides what the help gives as a field's default."""
    add_by_owner(group, {"": flags_of(kind, defaults)})


def add_by_owner(group: Group, flags: Mapping[str, Iterable[Flag]], repeatable: Collection[str] = ()) -> None:
    """Several worlds or learners may have a flag, and its help then says what it is to each."""
    owners: dict[str, dict[Flag, list[str]]] = defaultdict(lambda: defaultdict(list))
    for owner, own in flags.items():
        for each in own:
            owners[each.name][each].append(owner)
    for name, meanings in owners.items():
        about = ". ".join(
            each.help if len(whose) == len(flags) else f"{', '.join(whose)}: {each.help}"
            for each, whose in meanings.items()
        ).replace("%", "%%")
        first, *others = meanings
        choices = "" if others else ",".join(first.choices)
        metavar = f"{{{choices}}}" if choices else name.rpartition("_")[2].upper()
        single = Several if name in repeatable else Once
        action = "append" if first.is_list else Joined if name in LISTS else single
        about += "; repeat it for several" if action is Several else ""
        how = {"action": "store_true"} if first.is_switch else {"action": action, "metavar": metavar}
        with suppress(argparse.ArgumentError):  # The flag is there already.
            group.add_argument(flag(name), help=about, **how)


def flags_of(
    kind: type[Settings], defaults: Mapping[str, object] | None = None, without: Collection[str] = ()
) -> Iterator[Flag]:
    for field in msgspec.structs.fields(kind):
        if field.name in without:
            continue
        types = list(_nested(inspect.type_info(field.type)))
        schemas = (getattr(each, "extra_json_schema", None) or {} for each in types)
        about = next((each["description"] for each in schemas if "description" in each), "")
        default, is_switch = (defaults or {}).get(field.name, field.default), field.default is False
        about += "" if is_switch or default in (None, msgspec.NODEFAULT) else f" (default: {default})"
        choices = tuple(str(value) for each in types for value in getattr(each, "values", ()))
        is_list = any(isinstance(each, inspect.ListType) for each in types)
        yield Flag(field.name, about, choices, is_switch, is_list)


def _nested(declared: inspect.Type) -> Iterator[inspect.Type]:
    """It, and what its annotations and unions hold."""
    yield declared
    if isinstance(declared, inspect.Metadata):
        yield from _nested(declared.type)
    for member in getattr(declared, "types", ()):
        yield from _nested(member)
