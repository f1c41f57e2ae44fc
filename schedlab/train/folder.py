"""A run folder, whose `config.toml` must be told from a user's and written without losing an edit.

- `config.toml` holds every setting, and the version of its `format`.
- `best.safetensors` holds the weights that did best in replays of the training and validation splits.
- `last.safetensors` holds the latest weights, and under `learner.` what `--resume` needs.
- `best.json` and `last.json` are copies of their metadata, for reading.
- `events.*` and `baselines/` are TensorBoard's logs.

With `--seeds`, each seed has such a folder, like `seed-0`, and they share `baselines/`.
"""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from schedlab import plugins, settings
from schedlab.agents import checkpoint
from schedlab.agents.run_folder import BEST
from schedlab.envs.registry import world_options
from schedlab.errors import SchedlabError
from schedlab.files import set_aside, write_atomically, write_new
from schedlab.settings import CONFIG, Values, has_checkpoints
from schedlab.train.display import say
from schedlab.train.registry import LEARNERS, spec_of

LAST = "last.safetensors"
# Every run stores these, and no other command does.
ALWAYS_STORED = {"format", "world", "agent", "seed", "validations", "imitate"}


def stored_settings(folder: Path, world: str) -> Values | None:
    """Those of the run in `folder`, if it holds one. The code that they name is for the caller to refuse."""
    path, table = folder / CONFIG, {}
    with suppress(SchedlabError):
        table = settings.read_toml(path)
    if "format" in table and (has_checkpoints(folder) or (table.keys() >= ALWAYS_STORED and _is_plain(path))):
        return with_old_defaults(world, settings.from_file(path, world))
    if not table and (folder / LAST).is_file():  # The file is lost or damaged, but the checkpoint has a copy.
        last = checkpoint.load(folder / LAST)
        last.require_world(plugins.world_name(world))
        return with_old_defaults(world, last.metadata.config)
    return None


def with_old_defaults(world: str, stored: Values) -> Values:
    """What a stored config means, where it is older than an option of its world or its learner."""
    stored = world_options(world).with_old_defaults(stored)
    agent = stored.get("agent")
    return spec_of(agent).Settings.with_old_defaults(stored) if agent in [*LEARNERS] else stored


def is_of_format_1(folder: Path) -> bool:
    """Whether its checkpoints are, as far as they can be read."""
    formats = set()
    for path in (*folder.glob(LAST), *folder.glob(BEST), *folder.glob(f"seed-*/{LAST}")):
        with suppress(checkpoint.DamagedError):
            formats.add(checkpoint.load(path).metadata.format)
    return formats <= {1}


def store_config(folder: Path, world: str, config: Mapping[str, object]) -> None:
    path, content = folder / CONFIG, settings.render_config(world, config)
    with suppress(SchedlabError):
        if settings.read_toml(path) == tomllib.loads(content.decode()):
            return
    if _is_plain(path) and has_checkpoints(folder):
        write_atomically(path, content)
        return
    kept = set_aside(path, "before") if path.exists() else None
    write_new(path, content)
    if kept:
        say(f"{folder} has a new {CONFIG}. The one that was there is kept as {kept.name}.")


def _is_plain(path: Path) -> bool:
    """Whether it is laid out just as schedlab does, and so holds no comment."""
    try:
        table = settings.read_toml(path)
    except SchedlabError:
        return False
    return path.read_bytes() == settings.render_config(table.get("world", ""), table)
