"""`schedlab train`: new runs, resumed runs, and runs of several seeds."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from schedlab import settings
from schedlab.envs.registry import world_spec
from schedlab.errors import SchedlabError
from schedlab.files import PathLike, default_out, require_unused, write_atomically
from schedlab.train.loop import CONFIG, Run
from schedlab.train.options import TrainOptions
from schedlab.train.recipe import Recipe, make_recipe

# What may differ when a run is resumed.
ADJUSTABLE = ("minutes", "steps", "threads", "device", "validations")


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
    world_spec(world)
    values = settings.merged(config, options, world)
    given = settings.build(TrainOptions, values)
    out = Path(given.out or default_out(world))
    if given.resume:
        values = _resumed(world, given, values)
    elif (out / CONFIG).is_file():
        raise SchedlabError(
            f"{out} already holds a run. Choose another --out, or add --resume to go on with it."
        )
    else:
        require_unused(out, folder=True)

    recipe = make_recipe(world, values)
    steps = 0
    for folder, one in _by_folder(recipe, out).items():
        run = Run(one, folder)
        write_atomically(out / CONFIG, settings.render_config(world, recipe.config))
        steps += run.train()
    return Training(out, recipe.config, steps)


def _by_folder(recipe: Recipe, out: Path) -> dict[Path, Recipe]:
    options = recipe.options
    if options.seeds is None:
        return {out: recipe}
    return {
        out / f"seed-{seed}": replace(recipe, options=msgspec.structs.replace(options, seed=seed, seeds=None))
        for seed in range(options.seed, options.seed + options.seeds)
    }


def _resumed(world: str, given: TrainOptions, values: dict[str, Any]) -> dict[str, Any]:
    if given.out is None or not Path(given.out, CONFIG).is_file():
        raise SchedlabError(f"--resume needs --out to name a run folder, which holds {CONFIG}.")
    stored = settings.merged(Path(given.out, CONFIG), {}, world)
    budget = ("minutes", "steps") if given.minutes or given.steps else ()
    wanted = {name: value for name, value in stored.items() if name not in budget} | values
    before, after = make_recipe(world, stored).config, make_recipe(world, wanted).config
    for name in (before | after).keys() - ADJUSTABLE:
        if before.get(name) != after.get(name):
            raise SchedlabError(
                f"{given.out} was trained with {settings.flag(name)} {before.get(name, 'unset')}, "
                "which --resume can't change. Leave it out, or start a new run."
            )
    return wanted
