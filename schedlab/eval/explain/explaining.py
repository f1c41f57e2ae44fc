"""`schedlab explain`, put together."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from schedlab import plugins, settings
from schedlab.agents.lookup import Found, PolicyLike, find_one, find_sole
from schedlab.agents.own_rules import UnderOwnRules, predictor_of
from schedlab.agents.policy import OwnCode, Policy
from schedlab.envs.registry import make_world
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.eval.contenders import Contender, gather
from schedlab.eval.explain import wording
from schedlab.eval.explain.choices import Choices, watch
from schedlab.eval.explain.drivers import drivers_of
from schedlab.eval.explain.fitting import attempts_at, best_of, table_of
from schedlab.eval.explain.judging import Judgement, judge, rivals_of
from schedlab.eval.explain.options import ExplainOptions
from schedlab.eval.explain.setting import setting_of
from schedlab.eval.explain.source import heuristic_names, source_of, why_unwritable
from schedlab.eval.explain.story import story_of
from schedlab.eval.explain.witness import Witness, witness_of
from schedlab.eval.table import notes_on
from schedlab.eval.tuning import tuned
from schedlab.files import PathLike, as_csv, default_out, new_folder, write_new
from schedlab.progress import doing
from schedlab.traces.splits import Split

FORMULA, PICTURE, DRIVERS = "formula.py", "explanation.png", "drivers.csv"


@dataclass(frozen=True)
class Explanation:
    text: str
    """What the command prints. With `job`, it is all there is."""
    out: Path | None = None
    drivers: pd.DataFrame | None = None
    """What `drivers.csv` holds."""
    formula: str | None = None
    """The heuristic, as `compare` takes it."""
    results: pd.DataFrame | None = None
    """The `mean` of the policy, its formula and baselines, and the share `kept` of the gain over each."""
    attempts: pd.DataFrame | None = None
    """Each formula that was tried, with its `mean` on the training and validation splits."""


def explain(
    policy: PolicyLike, *, world: str | None = None, config: PathLike | None = None, **options: object
) -> Explanation:
    """What drives a policy and its formula, or the story of one `job`. Options are the command's flags."""
    key, values = setting_of(policy, world, config, options)
    chosen = settings.build(ExplainOptions, values)
    if chosen.job is not None:
        if chosen.out:
            raise SchedlabError("--job writes no file. Drop --out.")
        with plugins.blaming_any_file():
            return _Explainer(make_world(key, values, ExplainOptions), policy, chosen).of_job(str(chosen.job))
    out = Path(chosen.out or default_out(f"explain-{plugins.world_name(key)}"))
    with new_folder(out), plugins.blaming_any_file():
        return _Explainer(make_world(key, values, ExplainOptions), policy, chosen).of_policy(out)


class _Explainer:
    def __init__(self, world: World, wanted: PolicyLike, chosen: ExplainOptions) -> None:
        self.world, self.chosen, self.rng = world, chosen, np.random.default_rng(chosen.seed)
        own = OwnCode(chosen.network, chosen.encoder, chosen.allow_pickle)
        self.subject, *others = gather(world, [wanted], own)
        if len(self.subject.members) > 1:
            find_sole(world, wanted, own)  # It says how to name one.
        if chosen.job is None:
            world.splits.replays(chosen.split)  # A log that is too short is refused before anything compiles.
        self.rivals = rivals_of(world, others, chosen.against)
        self.policy = tuned(world, self.subject.members[0].policy, chosen.threads, self.subject.name)
        self.title = f"{self.subject.name} on {world.description}"

    def of_job(self, job_id: str) -> Explanation:
        watched = cache(lambda: {each.kind.name: each for each in self._watched()})
        witness = cache(lambda kind: witness_of(self.world, self.policy, watched()[kind]))
        story = story_of(self.world, self.policy, job_id, witness, self.rng)
        return Explanation("\n\n".join([self.title, *story]))

    def of_policy(self, out: Path) -> Explanation:
        world, chosen = self.world, self.chosen
        watched = self._watched()
        with doing("Finding what drives its choices"):
            witnesses = [witness_of(world, self.policy, seen) for seen in watched]
            drivers = self._drivers(witnesses)
        paragraphs = [self.title, *wording.on_drivers(drivers)]
        notes = [*wording.on_witnesses(witnesses), *notes_on(world, [self.subject], chosen.split)]
        found, judgement = Explanation("", out, drivers), None
        if reason := why_unwritable(world.rules.kinds):
            notes.insert(0, reason)
        else:
            attempts = attempts_at(world, self.policy, witnesses, chosen, self.rng)
            best = best_of(attempts)
            write_new(out / FORMULA, source_of(best.formulas).encode())
            names = [f"{out / FORMULA}:{name}" for name in heuristic_names(world.rules.kinds).values()]
            judgement, formula = self._judged(names), "+".join([*names, *self._predictor()])
            paragraphs += wording.on_formula(best, self._watched(chosen.split), judgement)
            notes += self._cautions(judgement)
            tried = table_of(attempts, world.objective.sign)
            found = replace(found, formula=formula, results=judgement.results, attempts=tried)
        self._write(out, drivers, judgement)
        paragraphs += [*(f"Note: {note}" for note in notes), "\n".join(self._files(out, found.formula))]
        return replace(found, text="\n\n".join(paragraphs))

    def _judged(self, names: Sequence[str]) -> Judgement:
        """What plays is the file that was written."""
        written = find_one(self.world, tuple(names) if names[1:] else names[0])
        formula = Contender("formula", [Found("formula", _under_rules_of(self.policy, written))], False)
        return judge(self.world, [self.subject, formula, *self.rivals], self.chosen)

    def _watched(self, split: Split = "train") -> list[Choices]:
        with doing(f"Watching {self.subject.name}"):
            return watch(self.world, self.policy, split, self.rng)

    def _drivers(self, witnesses: Sequence[Witness]) -> pd.DataFrame:
        tables = [
            drivers_of(each.ask, each.seen, self.rng).assign(asked=each.is_the_policy)
            for each in witnesses
            if len(each.seen)
        ]
        if not tables:
            raise SchedlabError(
                "the policy never has a choice on the training split, so there is nothing to explain."
            )
        return pd.concat(tables, ignore_index=True)

    def _predictor(self) -> list[str]:
        """Its own, which `compare` must be told."""
        name = predictor_of(self.policy)
        return [name] if name and self.policy.world_for(self.world) is not self.world else []

    def _cautions(self, judgement: Judgement) -> Iterator[str]:
        if judgement.standings.is_unjudged(judgement.policy):
            yield f"{self.subject.name} was trained on jobs of this split, so its gain is flattered."
        given, own = (
            settings.as_dict(each.options) for each in (self.world, self.policy.world_for(self.world))
        )
        for option in sorted(own):
            if own[option] != given.get(option) and own[option] not in self._predictor():
                yield f"the formula played with {settings.flag(option)} {own[option]}, as the policy does."

    def _write(self, out: Path, drivers: pd.DataFrame, judgement: Judgement | None) -> None:
        from schedlab.eval.explain.picture import picture  # A mistake shouldn't have to wait for matplotlib.

        write_new(out / DRIVERS, as_csv(drivers))
        write_new(out / PICTURE, picture(self.title, drivers, judgement))
        write_new(
            out / settings.CONFIG,
            settings.render_config(self.world.name, settings.resolved(self.world.options)),
        )

    def _files(self, out: Path, formula: str | None) -> Iterator[str]:
        yield "It wrote a picture, and a table of all features:"
        yield from (f"  {out / name}" for name in (PICTURE, DRIVERS))
        if formula:
            lines = [
                ["schedlab", "compare", self.world.key],
                [formula],
                ["--config", str(out / settings.CONFIG)],
            ]
            # A stored config can't make code run.
            code = settings.code_in(settings.resolved(self.world.options))
            lines += [[settings.flag(name), str(value)] for name, value in code.items()]
            yield "To compare the formula with every baseline:"
            yield "  " + " \\\n    ".join(map(shlex.join, lines))


def _under_rules_of(policy: Policy, other: Policy) -> Policy:
    """With the policy's own predictor, backfilling and features."""
    return (
        replace(policy, policy=_under_rules_of(policy.policy, other))
        if isinstance(policy, UnderOwnRules)
        else other
    )
