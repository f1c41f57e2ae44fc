"""What a run takes up from the checkpoints in its folder. Nothing here writes.

`--resume` renames a file that it can't use, as in `best.damaged.safetensors`, and goes on.

- If the best checkpoint is damaged or another run's, the best is chosen anew from the latest weights on.
- If the last one is damaged, training goes on from the best weights with a new optimiser.
- If `config.toml` is damaged or missing, the settings come from the last checkpoint. One that you have edited
  is kept as `config.before.toml` when a setting changes.

Episodes in progress and replay buffers aren't saved, so a resumed run may differ from an unbroken one.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from schedlab import settings
from schedlab.agents import checkpoint
from schedlab.agents.checkpoint import Checkpoint, DamagedError, Metadata
from schedlab.agents.network import Agent
from schedlab.agents.run_folder import BEST
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.train.folder import LAST
from schedlab.train.learner import Learner, Task
from schedlab.train.recipe import Recipe


class Saved(NamedTuple):
    file: Checkpoint
    agent: Agent


@dataclass
class Past:
    """A new run has none."""

    latest: Saved | None = None
    """`last`, or `best` where that alone is whole."""
    best: Checkpoint | None = None
    unusable: dict[Path, str] = field(default_factory=dict)
    """Checkpoints to set aside, each with a word for why."""
    is_read_anew: bool = False


def first_metadata(recipe: Recipe) -> Metadata:
    architecture = recipe.learner.architecture
    return checkpoint.new_metadata(recipe.world, recipe.config, recipe.encoder, architecture, recipe.worlds)


def read_past(folder: Path, recipe: Recipe, metadata: Metadata) -> Past:
    """`metadata` is the one that this command would give a new run."""
    past, damage, saved = Past(), None, dict[str, Saved]()
    for name in (LAST, BEST):
        if not (folder / name).exists():
            continue
        try:
            file = checkpoint.load(folder / name)
            if LAST in saved and not _is_same_run(file.metadata, saved[LAST].file.metadata, recipe.world):
                past.unusable[file.path] = "other"
                continue
            _require_same_work(folder, file.metadata, metadata, recipe.world)
            saved[name] = Saved(file, checkpoint.restore_agent(file, recipe.world, recipe.own_code))
        except DamagedError as error:
            past.unusable[folder / name], damage = "damaged", damage or error
    if damage and not saved:
        raise damage
    if not (folder / LAST).exists():
        if saved and saved[BEST].file.metadata.steps:
            raise SchedlabError(
                f"{folder} has no {LAST} to go on from. Start a new run, with --imitate {folder} if you like."
            )
        return past
    past.latest, past.best = saved.get(LAST) or saved[BEST], saved[BEST].file if BEST in saved else None
    past.is_read_anew = not past.latest.file.metadata.is_of(recipe.world)
    return past


def resumed_learner(latest: Saved, recipe: Recipe, task: Task, metadata: Metadata) -> Learner:
    """It also brings `metadata` to where the run was."""
    metadata.go_on_from(latest.file.metadata)
    if latest.file.path.name == LAST:
        learner = recipe.learner_of(task, latest.agent)
        learner.restore(latest.file.learner_state)
        return learner
    # `best` holds no state of the learner, whose averages and warm-ups count iterations.
    metadata.iterations = 0
    metadata.curve = [point for point in metadata.curve if point.steps <= metadata.steps]
    return recipe.learner_of(task, checkpoint.restore_agent(latest.file, recipe.world, recipe.own_code))


def _require_same_work(folder: Path, stored: Metadata, metadata: Metadata, world: World) -> None:
    if stored.traces != metadata.traces or not (stored.is_of(world) or _is_read_anew(stored, world)):
        changed = [name for name, trace in stored.traces.items() if metadata.traces.get(name) != trace]
        workload = ", ".join(changed) or stored.workload
        raise SchedlabError(
            f"{folder} was trained on other jobs or another cluster: {workload}, as it was then. "
            "Give the same files, with the same columns, or start a new run."
        )
    if changed := metadata.changed_code(stored):
        what = " and ".join("its world" if each == "world" else settings.flag(each) for each in changed)
        raise SchedlabError(
            f"the code of {what} has changed since {folder} was trained, and a run is one experiment. "
            "Put it back as it was, or start a new run."
        )


def _is_read_anew(stored: Metadata, world: World) -> bool:
    """Format 1 has only a digest of what the reader gave then, so the files' names must do."""
    options = settings.as_dict(world.options)
    files = [name for name in settings.PATHS if settings.is_path(name, options.get(name))]
    return (
        stored.format == 1
        and world.is_read_anew
        and all(_file_name(stored.config.get(name)) == _file_name(options.get(name)) for name in files)
    )


def _file_name(path: object) -> str | None:
    return None if path is None else Path(str(path)).resolve().name


def _is_same_run(best: Metadata, last: Metadata, world: World) -> bool:
    """As opposed to one that was copied there."""
    return (
        all(best.config.get(name) == last.config.get(name) for name in ("agent", "seed", "hidden"))
        and (best.world, best.facts.get("experts")) == (last.world, last.facts.get("experts"))
        and best.traces == last.traces
        and (best.is_of(world) or _is_read_anew(best, world))
        and not (best.format > 1 and best.changed_code(last))
    )
