"""The policies that ship with the package: a checkpoint and a card with its scores each."""

import tomllib
from pathlib import Path

from schedlab.errors import unknown_name

PREFIX = "pretrained:"
FOLDER = Path(__file__).parent


def is_named(text: str) -> bool:
    return text.lower().startswith(PREFIX)


def names() -> list[str]:
    return sorted(PREFIX + path.stem for path in FOLDER.glob("*.safetensors"))


def file(name: str) -> Path:
    if name.lower() not in names():
        raise unknown_name("pretrained policy", name, names())
    return FOLDER / f"{name.lower().removeprefix(PREFIX)}.safetensors"


def metadata(name: str) -> dict[str, object]:
    """The command that trained it, and its scores on the generated workload's test split."""
    return tomllib.loads(file(name).with_suffix(".toml").read_text())


def summary(name: str) -> str:
    """The verdict without its figures, and the command."""
    stored = metadata(name)
    outcome = str(stored["verdict"]).removeprefix(name).partition(": ")[0].strip(" .")
    return f"On held-out generated work, it {outcome}.\nFrom `{stored['command']}`."
