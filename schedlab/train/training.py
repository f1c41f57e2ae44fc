"""`schedlab train`: new runs, resumed runs, and runs of several seeds."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from schedlab import plugins, settings
from schedlab.envs.registry import world_options
from schedlab.errors import SchedlabError
from schedlab.files import PathLike, default_out, require_empty, sole_writer, write_atomically
from schedlab.train.following import follow
from schedlab.train.loop import CONFIG, Run
from schedlab.train.options import TrainOptions
from schedlab.train.peers import is_under_torchrun, joined
from schedlab.train.placement import placed
from schedlab.train.recipe import Recipe, make_recipe

BUDGETS = ("minutes", "steps")
# What may differ when a run is resumed.
ADJUSTABLE = (*BUDGETS, "threads", "device", "validations")


@dataclass(frozen=True)
class Training:
    out: Path
    """The run folder, which `compare` and `replay` take as a policy."""
    config: dict[str, Any]
    steps: int

    def __fspath__(self) -> str:
        return str(self.out)


def train_agent(world: str, *, config: PathLike | None = None, **options: Any) -> Training:
    """Train an agent into the run folder `out`. Options are the command's flags."""
    world_options(world)
    if (peers := joined()).rank > 0:
        with plugins.blaming_any_file():
            training: Training = follow(peers)
        return training
    values = _overridden(world, settings.merged(config, {}, world), settings.merged(None, options))
    given = settings.build(TrainOptions, values)
    if is_under_torchrun() and not given.out:
        raise SchedlabError("under torchrun, give --out, so that a restart finds the run again.")
    out = Path(given.out or default_out(plugins.world_name(world)))
    with sole_writer(out), plugins.blaming_any_file():
        recipe = _resumed(world, given, values) if given.resume else _begun(world, values, out)
        return peers.from_first(_train(placed(recipe, peers), out))


def _begun(world: str, values: dict[str, Any], out: Path) -> Recipe:
    """torchrun restarts a failed run with the same command, which must then go on with it."""
    if not (out / CONFIG).is_file():
        require_empty(out)
        return make_recipe(world, values)
    if is_under_torchrun():
        recipe = make_recipe(world, values)
        if make_recipe(world, settings.merged(out / CONFIG, {}, world)).config == recipe.config:
            return recipe
    raise SchedlabError(f"{out} already holds a run. Choose another --out, or add --resume to go on with it.")


def _train(recipe: Recipe, out: Path) -> Training:
    def train(run: Run) -> int:
        if not run.is_done:
            write_atomically(out / CONFIG, settings.render_config(recipe.world.name, recipe.config))
        return run.train()

    # Each run is let go before the next is made, as two may not fit on a card.
    steps = sum(train(Run(one, folder)) for folder, one in _by_folder(recipe, out).items())
    return Training(out, recipe.config, steps)


def _overridden(world: str, stored: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """A given budget replaces either kind of stored one, and another agent the stored one's settings."""
    if "agent" in stored and str(given.get("agent", stored["agent"])).lower() != str(stored["agent"]).lower():
        shared = (*TrainOptions.__struct_fields__, *world_options(world).__struct_fields__)
        stored = {name: value for name, value in stored.items() if name in shared}
    if given.keys() & BUDGETS:
        stored = {name: value for name, value in stored.items() if name not in BUDGETS}
    return stored | given


def _by_folder(recipe: Recipe, out: Path) -> dict[Path, Recipe]:
    options = recipe.options
    if options.seeds is None:
        return {out: recipe}
    return {
        out / f"seed-{seed}": replace(recipe, options=msgspec.structs.replace(options, seed=seed, seeds=None))
        for seed in range(options.seed, options.seed + options.seeds)
    }


def _resumed(world: str, given: TrainOptions, values: dict[str, Any]) -> Recipe:
    if given.out is None or not Path(given.out, CONFIG).is_file():
        raise SchedlabError(f"--resume needs --out to name a run folder, which holds {CONFIG}.")
    # Its files may have moved. Each checkpoint checks that it is still the same workload.
    stored = settings.merged(
        Path(given.out, CONFIG), {name: values.get(name) for name in settings.PATHS}, world
    )
    before = make_recipe(world, stored).config
    wanted = make_recipe(world, _overridden(world, stored, values))
    after = wanted.config
    for name in before | after:
        if name not in ADJUSTABLE and before.get(name) != after.get(name):
            raise SchedlabError(
                f"{given.out} was trained with {settings.flag(name)} {before.get(name, 'unset')}, "
                "which --resume can't change. Leave it out, or start a new run."
            )
    return wanted
