"""Who takes part in a comparison: one contender for each row of its table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from schedlab import plugins
from schedlab.agents import pretrained
from schedlab.agents.catalogue import baselines_for
from schedlab.agents.lookup import Found, PolicyLike, find
from schedlab.agents.metadata import Metadata
from schedlab.agents.own_code import require_one_each
from schedlab.agents.policy import OwnCode
from schedlab.agents.predicting import Predicting
from schedlab.envs.world import World
from schedlab.eval.experiments import experiments


@dataclass(frozen=True)
class Contender:
    name: str
    members: list[Found]
    """One policy, or the seeds of a learned one."""
    is_oracle: bool

    def __str__(self) -> str:
        return self.name

    @property
    def kind(self) -> str:
        return "learned" if self.members[0].metadata else "oracle" if self.is_oracle else "baseline"

    @property
    def metadata_of_runs(self) -> list[Metadata]:
        return [metadata for member in self.members for metadata in member.metadata_of_runs]

    @property
    def built_in(self) -> bool:
        return self.members[0].built_in


def gather(world: World, wanted: Sequence[PolicyLike], own: OwnCode) -> list[Contender]:
    found = [one for policy in wanted for one in find(world, policy, own)]
    require_one_each({run.name: run.metadata for one in found for run in one.runs if run.metadata}, own)
    if not any(one.built_in and not one.policy.is_oracle_in(world) for one in found):
        found += [one for name in baselines_for(world) for one in find(world, name)]
        found += _baselines_with_the_agents_predictors(world, found)
    return _named(world, experiments(found))


def _baselines_with_the_agents_predictors(world: World, found: Sequence[Found]) -> list[Found]:
    """Heuristics get the information that agents get."""
    agents = [one.policy for one in found if one.metadata and one.policy.world_for(world) is not world]
    predictors = dict.fromkeys(agent.predictor for agent in agents if isinstance(agent, Predicting))
    plain = [name for name, policy in baselines_for(world).items() if not isinstance(policy, Predicting)]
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
    shared = {re.sub(r"[-_./ ]*(seed)?[-_]?\d+$", "", name) for name in names}
    return (shared.pop() if len(shared) == 1 else "") or plugins.short_name(str(metadata.config.get("agent")))
