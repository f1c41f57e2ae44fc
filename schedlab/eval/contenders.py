"""Who takes part in a comparison: a contender a row. The seeds of one experiment share a row."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from schedlab import plugins, settings
from schedlab.agents import pretrained
from schedlab.agents.catalogue import baselines_for
from schedlab.agents.lookup import Found, PolicyLike, find, shared_name
from schedlab.agents.metadata import Metadata
from schedlab.agents.own_code import require_one_each
from schedlab.agents.own_rules import predictor_of
from schedlab.agents.policy import OwnCode
from schedlab.envs.world import World

# Runs that differ only in these are seeds of one experiment. A file goes by its content, not its path.
INCIDENTAL = ("seed", "threads", "device")


@dataclass(frozen=True)
class Contender:
    name: str
    members: list[Found]
    """One policy, or the seeds of a learned one."""
    is_oracle: bool
    is_reference: bool = False
    """Whether gains are over it, in place of the best baseline."""

    def __str__(self) -> str:
        return self.name

    @property
    def kind(self) -> str:
        return "learned" if self.members[0].learners else "oracle" if self.is_oracle else "baseline"

    @property
    def metadata_of_runs(self) -> list[Metadata]:
        return [metadata for member in self.members for metadata in member.metadata_of_runs]

    @property
    def trained_on(self) -> list[Metadata | None]:
        """Of each run and outside policy in it. The latter may not tell."""
        return [each.trained_on for member in self.members for each in member.learners]

    @property
    def built_in(self) -> bool:
        return self.members[0].built_in


def gather(
    world: World, wanted: Sequence[PolicyLike], own: OwnCode, against: str | None = None
) -> list[Contender]:
    """`against` is a row's name, or any other policy, which then joins."""
    found = [one for policy in wanted for one in find(world, policy, own)]
    if not any(one.built_in and not one.policy.is_oracle_in(world) for one in found):
        found += [one for name in baselines_for(world) for one in find(world, name)]
        found += _baselines_with_the_agents_predictors(world, found)
    reference = _reference(world, found, own, against) if against else []
    require_one_each(
        {run.name: run.metadata for one in found + reference for run in one.runs if run.metadata}, own
    )
    contenders = _named(world, _experiments(found + reference))
    sources = {(_experiment(one), one.sources) for one in reference[:1]}
    return [
        replace(each, is_reference=any((_experiment(one), one.sources) in sources for one in each.members))
        for each in contenders
    ]


def _reference(world: World, found: list[Found], own: OwnCode, against: str) -> list[Found]:
    rows = {each.name: each.members for each in _named(world, _experiments(found))}
    return rows.get(against) or find(world, against, own)


def _baselines_with_the_agents_predictors(world: World, found: Sequence[Found]) -> list[Found]:
    """Heuristics get the information that agents get."""
    agents = [one.policy for one in found if one.learners and one.policy.world_for(world) is not world]
    predictors = dict.fromkeys(filter(None, map(predictor_of, agents)))
    plain = [name for name, policy in baselines_for(world).items() if not predictor_of(policy)]
    return [one for predictor in predictors for name in plain for one in find(world, f"{name}+{predictor}")]


def _named(world: World, groups: list[list[Found]]) -> list[Contender]:
    contenders = [
        Contender(_short_name(members), members, members[0].policy.is_oracle_in(world)) for members in groups
    ]
    taken = Counter(contender.name for contender in contenders if contender.built_in)
    for index, contender in enumerate(contenders):
        if not contender.built_in:
            taken[contender.name] += 1
            if taken[contender.name] > 1:
                contenders[index] = replace(contender, name=f"{contender.name} ({taken[contender.name]})")
    return contenders


def _short_name(members: list[Found]) -> str:
    if members[0].row:
        return members[0].row.name
    if members[0].outside and len(members) > 1:
        return shared_name([each.name for each in members]) or members[0].name
    if members[0].players:
        players = zip(*(each.players for each in members), strict=True)
        return "+".join(
            filter(None, [*(_short_name(list(seeds)) for seeds in players), members[0].predictor])
        )
    metadata = members[0].metadata
    if metadata is None or pretrained.is_named(members[0].name):
        return members[0].name
    names = []
    for path in (Path(member.name).resolve() for member in members):
        is_inside_a_run = not path.is_dir() or path.name.startswith("seed-")
        names.append(f"{path.parent.name}/{path.name}" if is_inside_a_run else path.name)
    if len(members) == 1:
        return names[0]
    return shared_name(names) or plugins.short_name(str(metadata.config.get("agent")))


def _experiments(found: Sequence[Found]) -> list[list[Found]]:
    """A policy that is named twice counts once. A second run of one seed gets a row of its own."""
    groups: dict[Hashable, dict[Hashable, Found]] = defaultdict(dict)
    distinct: dict[Hashable, Found] = {}
    for one in found:
        distinct.setdefault((_experiment(one), one.sources), one)
    for one in distinct.values():
        seeds: tuple[Hashable, ...] = tuple(each.seed for each in one.learners)
        seeds, repeat = one.sources if one.row else seeds, 0
        while seeds in groups[_experiment(one), repeat]:
            repeat += 1
        groups[_experiment(one), repeat][seeds] = one
    return [list(group.values()) for group in groups.values()]


def hidden_differences(first: Metadata, second: Metadata) -> list[str]:
    """What sets apart two runs that were given the same options."""
    if _options(first) != _options(second):
        return []
    ours, theirs = _origins(first), _origins(second)
    if first.format != second.format:
        return ["schedlab's version"]
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


def _experiment(found: Found) -> Hashable:
    if found.row and found.learners:
        return found.row
    if found.outside:
        return found.outside.experiment
    if found.players:
        return found.predictor, *(_experiment(player) for player in found.players)
    if found.metadata is None:
        policy = found.policy
        return id(getattr(policy, "score", policy)), policy.oracle, repr(getattr(policy, "grid", None))
    # The best and the last checkpoint of one run aren't two seeds.
    checkpoint = "" if Path(found.name).is_dir() else Path(found.name).name
    return _options(found.metadata), tuple(sorted(_origins(found.metadata).items())), checkpoint


def _options(metadata: Metadata) -> str:
    return repr(sorted(_without_paths(metadata)))


def _without_paths(metadata: Metadata) -> Iterator[tuple[str, object]]:
    for name, value in metadata.config.items():
        if name in metadata.code:
            parts = str(value).split("+")
            yield name, [part for part in parts if os.sep not in part and not plugins.is_reference(part)]
        elif settings.is_suite(name, value):
            yield name, sorted((trace, sorted(own.items())) for trace, own in metadata.own_options.items())
        elif name not in INCIDENTAL and not settings.is_path(name, value):
            yield name, value


def _origins(metadata: Metadata) -> dict[str, object]:
    own = {
        "the world's code" if option == "world" else f"the content of {settings.flag(option)}": code.digest
        for option, code in metadata.code.items()
    }
    return own | {
        "the jobs or the cluster": (metadata.workload_id, metadata.workload_details),
        "schedlab's version": (metadata.version, metadata.build),
    }
