import math
import re

import pytest

from benchmarks.agenda import Agenda
from benchmarks.page import render
from tests.benchmarks.made_up import MACHINE, fill, measurements


@pytest.fixture
def page(plan, store):
    """Renders a full store, and spells its minus signs as the tests can."""
    fill(store, plan, measurements(plan))
    return lambda: render(plan, store.records()).replace("\N{MINUS SIGN}", "-")


def change(store, name, edit):
    record = store.get(name)
    edit(record.figures)
    store.put(name, record)


def prose(page):
    return " ".join(page.split())


def test_an_empty_store_gives_no_figure(plan, store):
    page = render(plan, store.records())
    assert "|" not in page
    assert page.count("hasn't been measured.") == 6
    assert "No GPU figure has been measured." in page


def test_a_full_page_lacks_only_the_gpu_and_some_peers(page, store):
    text = page()
    assert "hasn't been measured" not in prose(text)
    assert "No GPU figure has been measured." in text
    assert "There is no peer's figure for `edge` or `federation`." in prose(text)
    assert prose(text).count(MACHINE) == 1
    assert str(store.folder) not in text


def test_every_table_is_rectangular_and_stands_alone(page, plan, store):
    fill(store, plan, Agenda(plan, 3.0, 3).cuda())
    tables = [block.splitlines() for block in page().split("\n\n") if "|" in block]
    assert len(tables) == 10
    for rows in tables:
        assert re.fullmatch(r"(\|---)+\|", rows[1])
        assert len({row.count("|") for row in rows}) == 1


def test_a_gpus_figures_come_with_its_name(page, plan, store):
    fill(store, plan, Agenda(plan, 3.0, 3).cuda())
    assert "No GPU figure" not in page()
    assert "on Slate beside" in prose(page())


def test_a_world_that_lacks_a_part_is_named(page, store):
    (store.folder / "growth/edge.json").unlink()
    assert "Growth hasn't been measured in `edge`." in page()


def test_parts_from_two_machines_are_told_apart(page, plan, store):
    for world in plan.worlds:
        record = store.get(f"growth/{world}")
        record.machine = "1 core of Pebble"
        store.put(f"growth/{world}", record)
    assert "The figures for growth come from 1 core of Pebble." in prose(page())


def test_a_loss_is_shown_as_one_and_the_replay_meets_its_own_best_baseline(page):
    row = "| `decima` | 4 | 105.00 (104.00 to 106.00) | -5.0% (-7.0% to -3.0%) | loses | 120.00 | -20.0% |"
    assert row in page()
    assert "| `decima` | `weighted-fair` | +30.0% (+25.0% to +35.0%) | wins | +28.0% | +21% |" in page()


def test_a_gain_with_a_worse_tail_is_a_trade(page, store):
    change(
        store,
        "agents/dag",
        lambda it: it["agents"]["decima"]["gains"]["weighted-fair"].update(is_tail_worse=True),
    )
    assert "| `decima` | `weighted-fair` | +30.0% (+25.0% to +35.0%) | trades |" in page()


def test_figures_that_come_from_windows_are_marked(page, store):
    assert "windows" not in page()
    change(store, "agents/dag", lambda figures: figures.pop("replays"))
    assert "The headlines of `dag` haven't been measured by that method." in prose(page())


def test_an_agent_that_leaves_episodes_unfinished_loses(page, store):
    def spoil(figures):
        agent = figures["agents"]["es"]
        agent |= {"headline": [math.nan] * 3, "full_replay": math.nan, "unfinished": 2}
        agent["gains"] = {
            name: {"headline": [math.nan] * 3, "full_replay": math.nan} for name in agent["gains"]
        }

    change(store, "agents/batch", spoil)
    assert "| `batch` | `es` | 1 | n/a | n/a | loses: 2 unfinished | n/a | n/a |" in page()


def test_the_time_to_pass_counts_those_that_never_did(page, store):
    assert "| `batch` | `es` | `rule` | 30 | 10 to 30 | 1 of 3 |" in page()
    change(store, "agents/batch", lambda figures: figures["validation"].update(score=50))
    assert "| `batch` | `es` | `rule` | never |  | 3 of 3 |" in page()


def test_ratios_are_taken_within_rounds(page):
    assert "| 1,200 | 100 | 9.00 (8.00 to 20.0) |" in page()
    assert "| 11.0 (10.0 to 13.0) | yes | 4.00 (3.00 to 5.00) |" in page()


def test_a_figure_past_its_limit_is_marked(page, store):
    assert "**" not in page()
    change(store, "growth/pods", lambda figures: figures.update(long=[13, 26, 13]))
    change(store, "start/train-gpu", lambda figures: figures.update(warm=5.5))
    change(store, "start/compare-gpu", lambda figures: figures.update(cold=90, warm=14))
    assert re.findall(r"\*\*(.+?)\*\*", page()) == ["no", "5.50, over"]
