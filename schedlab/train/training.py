"""`schedlab train`: new runs, resumed runs, and runs of several seeds."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from schedlab import plugins, settings
from schedlab.agents.metadata import BEGINNINGS
from schedlab.envs.registry import world_options
from schedlab.envs.suite import Suite, read_suite
from schedlab.errors import SchedlabError
from schedlab.files import PathLike, default_out, require_empty, sole_writer
from schedlab.settings import CONFIG, SUITE, Value, Values
from schedlab.train.folder import LAST, is_of_format_1, store_config, stored_settings, with_old_defaults
from schedlab.train.loop import Run
from schedlab.train.options import TrainOptions
from schedlab.train.processes import is_under_torchrun, joined
from schedlab.train.ranks import End, send, work
from schedlab.train.recipe import Recipe, make_recipe, placed
from schedlab.train.seeds import Company, log_mean

BUDGETS = ("minutes", "steps")
# What may differ when a run is resumed.
ADJUSTABLE = (*BUDGETS, "threads", "device", "validations")
# A log that was misread when format 1 was written may need these now.
READING = ("columns", "partition", "estimates")


@dataclass(frozen=True)
class Training:
    out: Path
    """The run folder, which `compare` and `replay` take as a policy."""
    config: Values
    """Every setting, as `config.toml` holds it."""
    steps: int
    """How many decisions it trained on."""

    def __fspath__(self) -> str:
        return str(self.out)


def train_agent(world: str, *, config: PathLike | None = None, **options: Value) -> Training:
    """Train an agent into the run folder `out`. Options are the command's flags."""
    world_options(world)
    options = settings.merged(None, options)
    if (processes := joined()).rank > 0:

        def named(option: str) -> object:
            return options.get(option) or asked(world, config, options).get(option)

        with plugins.blaming_any_file():
            end = work(processes, world, named)
        return Training(Path(end.out), end.config, end.steps)
    values = asked(world, config, options)
    given = settings.build(TrainOptions, values)
    if is_under_torchrun() and not given.out:
        raise SchedlabError("under torchrun, give --out, so that a restart finds the run again.")
    if given.resume and not given.out:
        raise SchedlabError("--resume needs --out to name a run folder.")
    out = Path(given.out or default_out(plugins.world_name(world)))
    with sole_writer(out), plugins.blaming_any_file():
        recipe = (_resumed if given.resume else _begun)(world, values, out)
        training = train_seeds(placed(recipe, processes), out)
    send(processes, End(str(out), training.config, training.steps))
    return training


def asked(world: str, config: PathLike | None, options: Values) -> Values:
    """The options that the user has given, directly or in a file."""
    if config is None:
        return options
    values = settings.from_file(config, world)
    if not settings.is_stored(config):
        return overridden(world, values, options)
    values = overridden(world, with_old_defaults(world, values), options)
    code = settings.code_in(values)
    settings.refuse_code(config, {name: code[name] for name in code if name not in options})
    return values


def _begun(world: str, values: Values, out: Path) -> Recipe:
    """torchrun restarts a failed run with the same command, which must then go on with it."""
    if (stored := stored_settings(out, world)) is None:
        require_empty(out)
        return make_recipe(world, values)
    if is_under_torchrun():
        recipe = make_recipe(world, values)
        has_its_code = settings.code_in(stored) == settings.code_in(recipe.config)
        if has_its_code and make_recipe(world, stored).config == recipe.config:
            return recipe
    raise SchedlabError(f"{out} already holds a run. Choose another --out, or add --resume to go on with it.")


def train_seeds(recipe: Recipe, out: Path, baseline_in: Path | None = None) -> Training:
    """Each seed spends what is left of its budget. Runs may share a folder for the baseline's line."""
    recipes = by_folder(recipe, out)
    company = Company(baseline_in or out, [folder for folder in recipes if folder != out])

    def train(one: Recipe, folder: Path) -> int:
        if folder == out:
            return Run(one, folder, company).train()
        with sole_writer(folder):  # A seed can also be resumed by itself.
            run = Run(one, folder, company)
            if not run.is_done:
                store_config(out, recipe.world.name, recipe.config)
            return run.train()

    # Each run is let go before the next is made, as two may not fit on a GPU.
    steps = sum(train(one, folder) for folder, one in recipes.items())
    log_mean(out, company.seeds)
    return Training(out, recipe.config, steps)


def overridden(world: str, stored: Values, given: Values) -> Values:
    """A given budget or beginning replaces either stored kind, and another agent the stored settings."""
    if "agent" in stored and str(given.get("agent", stored["agent"])).lower() != str(stored["agent"]).lower():
        shared = (*TrainOptions.__struct_fields__, *world_options(world).__struct_fields__)
        stored = {name: value for name, value in stored.items() if name in shared and name != "preset"}
    for either in (BUDGETS, BEGINNINGS):
        if given.keys() & either:
            stored = {name: value for name, value in stored.items() if name not in either}
    return settings.overridden(stored, given, world_options(world))


def by_folder(recipe: Recipe, out: Path) -> dict[Path, Recipe]:
    options = recipe.options
    if options.seeds is None:
        return {out: recipe}
    return {
        out / f"seed-{seed}": replace(recipe, options=msgspec.structs.replace(options, seed=seed, seeds=None))
        for seed in range(options.seed, options.seed + options.seeds)
    }


def _resumed(world: str, values: Values, out: Path) -> Recipe:
    if (stored := stored_settings(out, world)) is None:
        why = f"its {CONFIG} isn't one that train wrote" if (out / CONFIG).exists() else f"it has no {CONFIG}"
        raise SchedlabError(f"--resume needs --out to name a run folder, and {out} is none: {why}.")
    code = settings.code_in(stored)
    unnamed = {name: value for name, value in code.items() if name not in values}
    teacher = {option: unnamed.pop(option) for option in BEGINNINGS if option in unnamed}
    settings.refuse_code(out, unnamed)
    for name in code.keys() & values.keys():
        if not settings.code_in({name: values[name]}) or _short(values[name]) != _short(code[name]):
            raise _fixed(out, name, code[name])
    # Its files may have moved. Each checkpoint checks that workload and code are still the same.
    anew = [name for name in READING if name in values and is_of_format_1(out)]
    then, own = _suite_in(world, stored), world_options(world)
    files = settings.PATHS if SUITE in own.__struct_fields__ else (*settings.PATHS, SUITE)
    moved = {name: values[name] for name in (*files, *code, *anew) if name in values}
    stored = settings.overridden(stored, moved, own)
    wanted = make_recipe(world, overridden(world, stored, values))
    _require_same_traces(out, then, wanted)
    before, after = make_recipe(world, stored).config, wanted.config
    for name in before | after:
        is_free = name in ADJUSTABLE or settings.is_suite(name, before.get(name))
        if not is_free and before.get(name) != after.get(name):
            raise _fixed(out, name, before.get(name, "unset"))
    if not all((folder / LAST).exists() for folder in by_folder(wanted, out)):
        settings.refuse_code(out, teacher)  # Only a seed that has yet to begin runs it.
    return wanted


def _suite_in(world: str, stored: Values) -> Suite:
    own = (*world_options(world).__struct_fields__, SUITE)
    return read_suite(world, {name: stored[name] for name in own if name in stored})


def _require_same_traces(out: Path, then: Suite, wanted: Recipe) -> None:
    """Their files may have moved, and what is held out may change."""
    if not (then.is_listed or wanted.suite.is_listed):
        return
    now = wanted.worlds
    if len(then.trained) == len(now) == 1:
        now = {then.trained[0]: wanted.world}
    if set(then.trained) != set(now):
        names = ", ".join(then.trained) if then.is_listed else "one trace"
        raise SchedlabError(
            f"{out} was trained on {names}, which --resume can't change. "
            f"Keep to that, or start a new run with --init {out}."
        )
    for trace, world in now.items():
        before, after = settings.resolved(then.options(trace)), settings.resolved(world.options)
        for name in before | after:
            if before.get(name) != after.get(name) and not settings.is_path(name, before.get(name)):
                with then.naming(trace):
                    raise _fixed(out, name, before.get(name, "unset"))


def _short(reference: object) -> str:
    return plugins.short_name(str(reference))


def _fixed(out: Path, name: str, value: object) -> SchedlabError:
    return SchedlabError(
        f"{out} was trained with {settings.flag(name)} {value}, which --resume can't change. "
        "Keep to that, or start a new run."
    )
