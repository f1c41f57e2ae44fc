"""From what a user names as a POLICY to the policies that it means."""

import os
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Union

from schedlab import plugins
from schedlab.agents import pretrained
from schedlab.agents.catalogue import (
    baselines,
    installed_policies,
    playable,
    players,
    policy_from,
    standard_baseline,
)
from schedlab.agents.heuristic import Heuristic, PythonHeuristic
from schedlab.agents.metadata import Metadata
from schedlab.agents.outside.finding import Outside, outside_from, outside_in
from schedlab.agents.own_rules import Backfilling, Predicting, Seeing, bare, seeing
from schedlab.agents.policy import NO_OWN_CODE, OwnCode, Policy
from schedlab.agents.run_folder import BEST, checkpoints
from schedlab.agents.team import Team
from schedlab.envs.built_in import backfills_of, predictors_of, with_predictor
from schedlab.envs.registry import RULE_SETS, WORLDS
from schedlab.envs.world import World
from schedlab.errors import SchedlabError, unknown_name
from schedlab.files import PathLike

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

# A name, a path, one of ours, a function, a torch module or a model of Stable-Baselines3.
OnePolicy = Union[PathLike, Policy, Callable[..., object], "BaseAlgorithm"]
# A tuple is a team, or has a predictor. A list holds seeds, and a mapping gives names.
PolicyLike = OnePolicy | tuple[OnePolicy, ...] | list["PolicyLike"] | Mapping[str, "PolicyLike"]


class Row(NamedTuple):
    """Seeds that the user has put together, or a policy that the user has named."""

    name: str
    sources: tuple[Hashable, ...]


class Found(NamedTuple):
    name: str
    policy: Policy
    built_in: bool = False
    metadata: Metadata | None = None
    """What a learned policy was trained with."""
    players: tuple["Found", ...] = ()
    """Those of a team that was put together by name, or the one that was given a predictor."""
    predictor: str | None = None
    """If one was named with it."""
    file: Path | None = None
    """A learned policy's checkpoint."""
    outside: Outside | None = None
    row: Row | None = None

    @property
    def sources(self) -> tuple[Hashable, ...]:
        """The files or objects that its learners come from."""
        return tuple(
            each.outside.source if each.outside else Path(each.name).resolve() for each in self.learners
        )

    @property
    def learners(self) -> list["Found"]:
        """Like `runs`, with outside policies."""
        if self.players:
            return [each for player in self.players for each in player.learners]
        return [self] if self.metadata or self.outside else []

    @property
    def trained_on(self) -> Metadata | None:
        return self.outside.trained_on if self.outside else self.metadata

    @property
    def seed(self) -> int | None:
        for first in self.learners[:1]:
            return first.outside.seed if first.outside else first.metadata_of_runs[0].config.get("seed")
        return None

    @property
    def runs(self) -> list["Found"]:
        """Itself if it is learned, or its players that are."""
        if self.players:
            return [run for player in self.players for run in player.runs]
        return [self] if self.metadata else []

    @property
    def metadata_of_runs(self) -> list[Metadata]:
        return [run.metadata for run in self.runs if run.metadata]


def find(world: World, wanted: PolicyLike, own: OwnCode = NO_OWN_CODE) -> list[Found]:
    """One policy, or one for each seed of a run. A learned one is named by its path."""
    if isinstance(wanted, Mapping):
        return [one for name, each in wanted.items() for one in _in_one_row(find(world, each, own), name)]
    if isinstance(wanted, list):
        seeds = [one for each in wanted for one in find(world, each, own)]
        return _in_one_row(seeds, shared_name([one.name for one in seeds]))
    by_role, known = players(world.key), playable(world)
    if predictors_of(world) and (pair := _with_predictor(wanted, known)):
        return _predicting(world, *pair, own)
    if by_role and isinstance(wanted, str) and "+" in wanted and not Path(wanted).exists():
        parts = [part.strip() for part in wanted.split("+")]
        if (name := "+".join(parts).lower()) not in known:
            return _teams(world, parts, own)
        wanted = name
    if isinstance(wanted, tuple):
        return _teams(world, wanted, own)
    if isinstance(wanted, str) and any(wanted.lower() in each for each in by_role.values()):
        raise _no_team(world, wanted)
    found = _find(world, wanted, own, known)
    if by_role and isinstance(found[0].policy, Heuristic | PythonHeuristic):
        raise _no_team(world, wanted if isinstance(wanted, str) else found[0].name)
    return found


def shared_name(names: Sequence[str]) -> str:
    """What is left of the names of seeds without their numbers, if that is the same."""
    shared = {re.sub(r"[-_./ ]*(seed)?[-_]?\d+$", "", name) for name in names}
    return shared.pop() if len(shared) == 1 else ""


def _in_one_row(seeds: list[Found], name: object) -> list[Found]:
    if not seeds:
        raise SchedlabError("a list of policies holds the seeds of one, so it can't be empty.")
    if len(seeds) > 1 and not all(one.learners for one in seeds):
        raise SchedlabError("a list holds the seeds of one learned policy. Give heuristics one by one.")
    row = Row(str(name) or seeds[0].name, tuple(one.sources for one in seeds))
    if not row.name.isprintable():
        raise SchedlabError(f"a policy can't be called {row.name!r:.60}. Use printable characters.")
    return [one._replace(row=row) for one in seeds]


def _with_predictor(wanted: PolicyLike, known: Mapping[str, Policy]) -> tuple[OnePolicy, str] | None:
    if isinstance(wanted, tuple) and len(wanted) == 2:
        return wanted[0], str(wanted[1])
    if not isinstance(wanted, str) or wanted.lower() in known or Path(wanted).exists():
        return None
    policy, _, predictor = wanted.rpartition("+")
    # A plus may also be part of a folder's name.
    return (policy.strip(), predictor.strip()) if policy and predictor.strip().isalnum() else None


def _predicting(world: World, wanted: OnePolicy, predictor: str, own: OwnCode) -> list[Found]:
    if (name := predictor.lower()) not in predictors_of(world):
        raise unknown_name("predictor", predictor, predictors_of(world))
    return [
        Found(f"{one.name}+{name}", Predicting(one.policy, name), one.built_in, one.metadata, (one,), name)
        for one in _find(world, wanted, own, playable(world))
    ]


def _teams(world: World, parts: Sequence[OnePolicy], own: OwnCode) -> list[Found]:
    """A run's seeds each play with the heuristic, or with the other run's in turn."""
    roles, by_role = world.rules.roles, players(world.key)
    if not by_role or len(parts) != len(roles) or "" in parts:
        raise _no_team(world, "+".join(map(str, parts)))
    for role, part in zip(roles, parts, strict=True):
        name = str(part).lower()
        if name not in by_role[role] and any(name in known for known in by_role.values()):
            raise _no_team(world, "+".join(map(str, parts)))
    seeds = [_find(world, part, own, by_role[role]) for role, part in zip(roles, parts, strict=True)]
    teams = []
    for seed in range(max(map(len, seeds))):
        members = [each[seed % len(each)] for each in seeds]
        team = _team(dict(zip(roles, members, strict=True)))
        metadata = next((member.metadata for member in members if member.metadata), None)
        name, built_in = "+".join(each.name for each in members), all(each.built_in for each in members)
        teams.append(Found(name, team, built_in, metadata, tuple(members)))
    return teams


def _team(members: Mapping[str, Found]) -> Policy:
    """All its players see the features that its learned ones were trained on."""
    learned = [each.policy for each in members.values() if each.learners]
    if len({each.shown if isinstance(each, Seeing) else None for each in learned}) > 1:
        names = " and ".join(each.name for each in members.values())
        raise SchedlabError(f"{names} were trained on different features, so they can't play together.")
    team = Team({role: bare(each.policy) for role, each in members.items()})
    return replace(learned[0], policy=team) if learned and isinstance(learned[0], Seeing) else team


def _no_team(world: World, name: str) -> SchedlabError:
    roles, standard = world.rules.roles, standard_baseline(world.key)
    form = f"a policy for {' and then one for '.join(roles)}, as in {standard}" if roles[0] else "one policy"
    return SchedlabError(f"the {world.name} world needs {form}, not {name}.")


def _find(world: World, wanted: OnePolicy, own: OwnCode, known: Mapping[str, Policy]) -> list[Found]:
    if not isinstance(wanted, str | os.PathLike):
        return [_of_object(world, wanted, getattr(wanted, "__name__", type(wanted).__name__), "the policy")]
    text = os.fspath(wanted)
    if isinstance(wanted, str) and text.lower() in known:
        return [Found(text.lower(), known[text.lower()], built_in=True)]
    if plugins.is_reference(text):
        value, name = plugins.load(text), plugins.short_name(text)
        if isinstance(value, list):
            return _in_one_row([_of_object(world, each, name, text) for each in value], name)
        return [_of_object(world, value, name, text)]
    if pretrained.is_named(text):
        return [_learned(world, pretrained.file(text), own)._replace(name=text.lower())]
    installed = installed_policies(world.key)
    if isinstance(wanted, str) and (entry := installed.get(text.lower())):
        return [_of_object(world, plugins.load_installed(entry), text.lower(), plugins.origin(entry))]
    path = Path(text)
    if path.suffix.lower() == ".zip" and not path.is_dir():
        return [_of_outside(world, outside_in(path, allow_pickle=own.allow_pickle), path.stem)]
    if (text and path.exists()) or len(path.parts) > 1 or path.suffix:
        return [_learned(world, file, own) for file in checkpoints(path)]
    if text.lower() in baselines(world.key).keys() - playable(world).keys():
        option = RULE_SETS[WORLDS[world.key][0]].option if world.key in WORLDS else "scenario"
        raise SchedlabError(f"{text} is for another --{option}. This one's baselines are {', '.join(known)}.")
    raise unknown_name("policy", text, [*known, *installed])


def find_one(world: World, wanted: PolicyLike, own: OwnCode = NO_OWN_CODE) -> Policy:
    return find_sole(world, wanted, own).policy


def find_sole(world: World, wanted: PolicyLike, own: OwnCode) -> Found:
    first, *others = find(world, wanted, own)
    if others:
        raise SchedlabError(f"{wanted} holds several seeds. Name one, such as {first.name}.")
    return first


def _of_object(world: World, value: object, name: str, source: str) -> Found:
    outside = outside_from(value, name)
    return _of_outside(world, outside, name) if outside else Found(name, policy_from(value, source))


def _of_outside(world: World, outside: Outside, name: str) -> Found:
    policy: Policy = outside.policy
    if metadata := outside.trained_on:
        if metadata.world != world.name:
            raise SchedlabError(f"{name} was trained in the {metadata.world:.60} world, not in {world.name}.")
        policy = _as_trained(world, metadata, name, lambda seen: outside.policy)
    return Found(name, policy, outside=outside)


def _learned(world: World, file: Path, own: OwnCode) -> Found:
    from schedlab.agents import checkpoint  # torch is slow to import, and heuristics don't need it.
    from schedlab.agents.scorer import as_policy

    loaded = checkpoint.load(file)
    loaded.require_world(world.name)
    policy = _as_trained(
        world, loaded.metadata, file, lambda seen: as_policy(checkpoint.restore_agent(loaded, seen, own))
    )
    name = str(file.parent if file.name == BEST else file.with_suffix(""))
    return Found(name, policy, metadata=loaded.metadata, file=file)


def _as_trained(
    world: World, metadata: Metadata, name: object, policy_in: Callable[[World], Policy]
) -> Policy:
    """With the features, the backfilling and the predictor that it had."""
    policy = seeing(world, metadata.own_features, name, policy_in)
    backfill = metadata.config.get("backfill")
    if backfill in backfills_of(world) and world.options.backfill is None:
        policy = Backfilling(policy, str(backfill))
    if predictor := metadata.config.get("predictor"):
        if predictor not in predictors_of(world):
            raise SchedlabError(f"{name} was trained with a predictor that this release lacks: {predictor}.")
        policy = Predicting(policy, predictor)
    elif predictors_of(world) and with_predictor(world, predictors_of(world)[0]) is not world:
        policy = Predicting(policy, predictors_of(world)[0])
    return policy
