"""What the names in a report mean. The sentences are the docstrings of the policies and the measures."""

import re
from inspect import getdoc

from schedlab.agents.own_rules import Predicting, UnderOwnRules
from schedlab.agents.policy import Policy
from schedlab.agents.team import Team
from schedlab.envs.built_in import BuiltInWorld
from schedlab.eval.standings import Standings
from schedlab.eval.table import label_of
from schedlab.eval.trial import Trial

NAME = re.compile(r"`(\w+)`")


def of_policies(standings: Standings) -> dict[str, str]:
    return {trial.name: _of_trial(trial) for trial in standings.trials}


def of_measures(standings: Standings) -> list[str]:
    """Those of the table, under the labels that it gives them."""
    world, results = standings.world, standings.results
    labels = {name: f"“{label_of(name)}”" for name in results.loc[:, "continuous":"seeds"].columns[1:-1]}
    labels[world.objective.measure] = f"“{world.objective.label}”"
    texts = world.meanings() if isinstance(world, BuiltInWorld) else [getdoc(type(world).measure) or ""]
    items = (" ".join(item.split()) for text in texts for item in re.split(r"\n\n(?:- )?|\n- ", text))
    return [
        NAME.sub(lambda name: labels.get(name[1], name[1]), item).replace("`", "")
        for item in dict.fromkeys(items)
        if labels.keys() & set(NAME.findall(item))
    ]


def _of_trial(trial: Trial) -> str:
    if trial.contender.kind == "learned":
        return "A learned policy. Method, below, tells how it was trained."
    return _about(trial.policy).replace("`", "") or "A policy of yours, which has no docstring."


def _about(policy: Policy) -> str:
    if isinstance(policy, Team):
        return " ".join(f"For {role}: {_about(player)}" for role, player in policy.players.items())
    if isinstance(policy, UnderOwnRules) and not policy.about:
        told = f" Run times come from the predictor {policy.setting}." * isinstance(policy, Predicting)
        return _about(policy.policy) + told
    return " ".join((getdoc(getattr(policy, "score", policy)) or "").partition("\n\n")[0].split())
