"""The example that opens each world's page says what the simulator does."""

import re
from pathlib import Path

import pytest

from benchmarks.pictures.examples import EXAMPLES, objective

ROOT = Path(__file__).parents[1]
NEVER = float("nan")
# For each of its two plays: the jobs' starts, their ends, and the page's sentence on the objective.
SAID = {
    "batch": [
        ([0, 100, 200], [100, 200, 250], "they are 1, 1.9 and 4.6, with a mean of {:g}."),
        ([0, 100, 20], [100, 200, 70], "runs at once, and the mean falls to {:g}."),
    ],
    "nodes": [
        ([0, 0, 10], [100, 60, 50], "C would start at once"),
        ([0, 0, 60], [100, 60, 100], "C waits 50 s, until B ends"),
    ],
    "dag": [
        ([0, 20], [30, 40], "A ends at 30 s and B at 40 s. The mean completion time is {:g} s"),
        ([10, 0], [40, 10], "B ends at 10 s and A at 40 s, and the mean is {:g} s"),
    ],
    "gpu": [
        ([0, 600, 600], [600, 700, 760], "the mean completion time is {:g} s"),
        ([0, 100, 100], [790, 200, 260], "ends at 790 s. The mean falls to {:g} s"),
    ],
    "edge": [
        ([0, 2, NEVER], [2, 4, NEVER], "it is dropped, and {:.0%} are on time"),
        ([0, 1, 2], [2, 3, 4], "ends at 3 s. C then ends at 4 s, and {:.0%} are on time"),
    ],
    "federation": [
        ([0, 0, 100], [100, 20, 180], "end at 100 s, 20 s and 180 s, with a mean of {:g} s"),
        ([0, 0, 50], [50, 40, 90], "end at 50 s, 40 s and 90 s, with a mean of {:g} s"),
    ],
    "pods": [
        ([0, 0, 100], [100, 100, 150], "pending for 90 s, and the mean pending time is {:g} s"),
        ([0, 0, 10], [100, 100, 60], "C starts at once, and the mean is {:g} s"),
    ],
}


def page_of(name):
    return (ROOT / "docs" / "worlds" / f"{name}.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_pages_numbers_are_the_simulators(name):
    example, text = EXAMPLES[name], " ".join(page_of(name).split())
    for play, (starts, ends, sentence) in zip(example.plays, SAID[name], strict=True):
        played = example.played(play)
        jobs = played.schedule(0)
        assert [*jobs.start, *jobs.end] == pytest.approx(starts + ends, nan_ok=True)
        assert sentence.format(objective(played)) in text
        assert played.turns["total_reward"][0] == pytest.approx(
            played.world.objective.sign * objective(played)
        )


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_pages_first_command_replays_its_example(name):
    world, policy, *words = re.search(r"schedlab replay (.+)", page_of(name))[1].split()
    given = {
        flag[2:].replace("-", "_"): str(ROOT / value) if "/" in value else value
        for flag, value in zip(words[::2], words[1::2], strict=True)
    }
    plays = [
        (play.policy, {key: str(each) for key, each in play.options.items()}) for play in EXAMPLES[name].plays
    ]
    assert world == EXAMPLES[name].world
    assert (policy, given) in plays


@pytest.mark.parametrize("folder", ["worlds", "agents"])
def test_pages_of_a_kind_have_the_same_headings(folder):
    pages = [page.read_text(encoding="utf-8") for page in (ROOT / "docs" / folder).glob("*.md")]
    assert len({tuple(re.findall(r"^## .+", page, re.MULTILINE)) for page in pages}) == 1
