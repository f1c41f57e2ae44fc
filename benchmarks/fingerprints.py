"""What a measurement depends on, so that it is taken again only when that changes."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import schedlab
from schedlab.agents import pretrained
from schedlab.envs.registry import WORLDS

PACKAGE = Path(schedlab.__file__).parent


def of_results(version: int, policies: Iterable[str] = ()) -> str:
    """How well policies schedule follows a world's `version` in the plan, and any shipped weights."""
    weights = [pretrained.file(each) for each in policies if pretrained.is_named(each)]
    return f"version {version}" + (f", {_digest(weights)}" if weights else "")


@cache
def of_source(world: str, package: Path = PACKAGE) -> str:
    """Speed follows all the source, but for the folders of worlds that this one doesn't import."""
    files = sorted(path for suffix in ("py", "toml", "safetensors") for path in package.rglob(f"*.{suffix}"))
    folders = {path: path.relative_to(package).parts[:2] for path in files}
    own = "".join(path.read_text("utf-8") for path in files if folders[path][-1] == world)
    others = {name for name in WORLDS if name != world and f".{name}." not in own}
    unused = {(layer, name) for layer in ("envs", "agents") for name in others}
    return _digest(path for path in files if folders[path] not in unused)


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
