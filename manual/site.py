"""Gathers the site's pages under build/pages, laid out as in the repository, so that links hold in both.

The README is the home page. Any other file or folder that a page links to becomes a page too.
"""

import re
import shutil
from functools import partial
from pathlib import Path

from manual import ROOT

PAGES = ROOT / "build" / "pages"
ASSETS = Path(__file__).with_name("assets")
PICTURES = (".png", ".svg")
FENCED = re.compile(r"(^ *```.*?^ *```)", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"(?<=\]\()(?![a-z]+:)([^)#\s]+)")
LANGUAGES = {".py": "python", ".toml": "toml", ".yaml": "yaml", ".js": "javascript", ".json": "json"}


def markdown_files(root: Path = ROOT) -> list[Path]:
    return [*sorted(root.glob("*.md")), *sorted(root.glob("docs/**/*.md"))]


def gather(root: Path = ROOT, out: Path = PAGES) -> None:
    shutil.rmtree(out, ignore_errors=True)
    shutil.copytree(ASSETS, out / "assets")
    waiting, done = markdown_files(root), set()
    while waiting:
        if (source := waiting.pop()) in done:
            continue
        done.add(source)
        target = out / f"{source.relative_to(root)}{_ending(source)}"
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.suffix in PICTURES:
            shutil.copy(source, target)
            continue
        parts = FENCED.split(_as_markdown(source, root))
        relink = partial(_relinked, source if source.is_dir() else source.parent, root, waiting)
        parts[::2] = (_with_plain_bars(LINK.sub(relink, prose)) for prose in parts[::2])
        target.write_text("".join(parts), encoding="utf-8")


def _ending(source: Path) -> str:
    """What its page's path adds to its own."""
    return "/index.md" if source.is_dir() else "" if source.suffix in (".md", *PICTURES) else ".md"


def _relinked(folder: Path, root: Path, waiting: list[Path], link: re.Match[str]) -> str:
    """A dead link stays, for the build to refuse."""
    source = (folder / link[0]).resolve()
    if not (source.exists() and source.is_relative_to(root)):
        return link[0]
    waiting.append(source)
    return link[0].rstrip("/") + _ending(source)


def _as_markdown(source: Path, root: Path) -> str:
    if source.suffix == ".md":
        return source.read_text(encoding="utf-8")
    title = f"---\nsearch:\n  exclude: true\n---\n\n# `{source.relative_to(root)}`\n\n"
    if source.is_dir():
        names = sorted(
            each.name for each in source.iterdir() if not re.match(r"[._]|node_modules", each.name)
        )
        return title + "".join(f"- [`{name}`]({name})\n" for name in names)
    text = source.read_text(encoding="utf-8").rstrip()
    return f"{title}````{LANGUAGES.get(source.suffix, 'text')}\n{text}\n````\n"


def _with_plain_bars(prose: str) -> str:
    """GitHub needs a bar in a table's code to be escaped, and the site would show the backslash."""
    return re.sub(r"`[^`\n]*`", lambda span: span[0].replace(r"\|", "|"), prose)


if __name__ == "__main__":
    gather()
