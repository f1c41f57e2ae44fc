"""Several traces by name, each a world with options of its own.

A suite file has a table `[traces.NAME]` for each, with its file as `trace` and any other options of the
world. With `held_out = true`, `train` doesn't read that trace, and `compare` plays it like the others.
Options at the top hold for all, and `world` and `format = 1` may stand there too.

A trace's own option wins over a flag, and a flag over the top of the file. Paths are relative to the file. A
suite can't make code run, so give an option that names a Python file to the command.

No trace may be called `all`, and a name with a dot or a space needs quotes. Under a repeated `--trace`, each
is called after its file, with its ending or its folders where that tells two apart. One file may stand under
several names with different options, but holding one of those out doesn't make its jobs unseen.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from schedlab import plugins, settings
from schedlab.envs.registry import make_world, options_in, world_options
from schedlab.envs.suite_entries import HELD_OUT, Entry, entries_of_list, entries_of_suite
from schedlab.errors import SchedlabError
from schedlab.progress import log
from schedlab.settings import SUITE, Settings, Value, Values, about

if TYPE_CHECKING:
    from schedlab.envs.world import World


class SuiteOptions(Settings):
    suite: Annotated[str | None, about("a TOML file of several traces, each with its own options")] = None


@dataclass(frozen=True)
class Suite:
    """It has at least one entry. No trace is read until its world is asked for."""

    key: str
    entries: Mapping[str, Entry]
    others: tuple[type[Settings], ...] = ()
    """The command's own options."""
    is_listed: bool = True
    """Whether the user gave a list or a suite, and not just one world's options."""

    @property
    def held_out(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.is_held_out]

    @property
    def trained(self) -> list[str]:
        return [name for name, entry in self.entries.items() if not entry.is_held_out]

    def in_rule_set(self, rule_set: str) -> "Suite":
        entries = {}
        for name, entry in self.entries.items():
            with self.naming(name):
                entries[name] = entry._replace(values=dict(options_in(rule_set, entry.values)))
        return replace(self, entries=entries)

    def worlds(self) -> dict[str, "World"]:
        return {name: self._world(name) for name in self.entries}

    def training_worlds(self) -> dict[str, "World"]:
        """Those that aren't held out. One agent can play them all."""
        worlds = {name: self._world(name) for name in self.trained}
        if not worlds:
            raise SchedlabError(f"every trace is held out, so none is left to train on. Remove a {HELD_OUT}.")
        require_alike(worlds)
        return worlds

    def config(self, worlds: Mapping[str, "World"]) -> Values:
        """The worlds' options as they are stored, which need no suite file. Some `worlds` may be unmade."""
        tables = {
            name: settings.resolved(worlds[name].options if name in worlds else self.options(name))
            for name in self.entries
        }
        first, *others = tables.values()
        if not others:
            return first
        shared = {
            option: value
            for option, value in first.items()
            if option != "trace" and all(other.get(option) == value for other in others)
        }
        own = {
            name: {key: table[key] for key in table if key not in shared} for name, table in tables.items()
        }
        return shared | {SUITE: own | {name: own[name] | {HELD_OUT: True} for name in self.held_out}}

    def options(self, name: str) -> Settings:
        with self.naming(name):
            return settings.build(world_options(self.key), self.entries[name].values)

    @contextmanager
    def naming(self, name: str) -> Iterator[None]:
        """Says which of several traces a mistake is about."""
        try:
            yield
        except SchedlabError as error:
            if len(self.entries) == 1:
                raise
            raise SchedlabError(f"trace '{name}': {error}") from error

    def _world(self, name: str) -> "World":
        with self.naming(name):
            return make_world(self.key, self.entries[name].values, *self.others)


def read_suite(key: str, values: Mapping[str, Value], *others: type[Settings]) -> Suite:
    """From `trace`, which may be a list, or `suite`. Any other value is the world's, or one of `others`."""
    options = world_options(key)
    given = dict(values)
    # A user's world may have an option of that name.
    source = None if SUITE in options.__struct_fields__ else given.pop(SUITE, None)
    settings.reject_unknown(given, options, SuiteOptions, *others)
    shared = {name: given[name] for name in options.__struct_fields__ if given.get(name) is not None}
    if source is not None and "trace" in shared:
        raise SchedlabError("give --trace or --suite, not both.")
    if source is not None:
        usual, entries = entries_of_suite(key, source)
    elif settings.is_several_traces(options, shared.get("trace")):
        usual, entries = {}, entries_of_list(shared.pop("trace"))
    else:
        return Suite(key, {plugins.world_name(key): Entry(shared)}, others, is_listed=False)
    whole = {name: entry._replace(values=usual | shared | entry.values) for name, entry in entries.items()}
    suite = Suite(key, whole, others)
    _require_distinct(suite)
    for_all = settings.as_stored(options, shared)
    for name, entry in entries.items():
        for option, own in settings.as_stored(options, entry.values).items():
            if for_all.get(option, own) != own:
                log.info(f"Note: {name} keeps its own {settings.flag(option)} {own}.")
    return suite


def _features(world: "World") -> object:
    graph = world.graph_kind
    kinds = [(kind.name, [*kind.candidate_inputs], [*kind.context_inputs]) for kind in world.rules.kinds]
    return type(world), kinds, graph and [*graph.node_inputs]


def require_alike(worlds: Mapping[str, "World"], features: Callable[["World"], object] = _features) -> None:
    first, *others = worlds
    for other in others:
        ours, theirs = worlds[first], worlds[other]
        if features(ours) != features(theirs):
            raise SchedlabError(
                f"the traces '{first}' and '{other}' have different rules or features, so they can't share "
                "an agent. Give both the same scenario, machine and kind of cluster, or take each by itself."
            )
        if ours.objective.measure != theirs.objective.measure:
            raise SchedlabError(
                f"the trace '{first}' is judged by {ours.objective.label}, and '{other}' by "
                f"{theirs.objective.label}. Give all the same objective."
            )


def _require_distinct(suite: Suite) -> None:
    names: dict[str, str] = {}
    for name in suite.entries:
        if (other := names.setdefault(repr(settings.resolved(suite.options(name))), name)) != name:
            raise SchedlabError(
                f"'{other}' and '{name}' are the same trace with the same options. Remove one from the suite."
            )
