"""`python -m benchmarks.pictures` draws each world's worked example, and each agent, in docs/pictures/."""

from pathlib import Path

from matplotlib import rc_context

from benchmarks.pictures import agents, schedules
from benchmarks.pictures.examples import EXAMPLES

FOLDER = Path(__file__).parents[2] / "docs" / "pictures"


def main() -> None:
    # With fixed ids and no date, a picture that is drawn again is the same file.
    with rc_context({"font.size": 11, "svg.hashsalt": "schedlab"}):
        for name, example in EXAMPLES.items():
            schedules.draw(example).savefig(FOLDER / f"world-{name}.svg", metadata={"Date": None})
    for name, diagram in agents.DIAGRAMS.items():
        (FOLDER / f"agent-{name}.svg").write_text(agents.draw(diagram), encoding="utf-8")


if __name__ == "__main__":
    main()
