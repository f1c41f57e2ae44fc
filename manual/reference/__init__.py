"""The pages of docs/reference, from the code's declarations and docstrings. Nothing is compiled."""

from manual import ROOT
from manual.reference import (
    api,
    baselines,
    commands,
    features,
    formats,
    generators,
    learners,
    measures,
    mechanisms,
    observers,
    public_traces,
)
from manual.reference.markdown import joined

FOLDER = ROOT / "docs" / "reference"
COMMAND = "make reference"
PAGES = {
    "api.md": api.page,
    "baselines.md": baselines.page,
    "commands.md": commands.page,
    "features.md": features.page,
    "formats.md": formats.page,
    "generators.md": generators.page,
    "learners.md": learners.page,
    "measures.md": measures.page,
    "mechanisms.md": mechanisms.page,
    "observers.md": observers.page,
    "public-traces.md": public_traces.page,
}


def render(name: str) -> str:
    return joined([f"<!-- `{COMMAND}` writes this page from the code, so edit that. -->", *PAGES[name]()])
