import re

import pytest

from benchmarks import headlines
from benchmarks.agenda import Agenda
from benchmarks.page import BETWEEN_MARKERS, PAGE, README, for_readme, render
from benchmarks.plan import read_plan
from benchmarks.running import ROOT
from benchmarks.store import Store
from tests.benchmarks.made_up import MACHINE, fill, measurements


@pytest.fixture
def records(plan, store):
    fill(store, measurements(plan))
    return store.records()


def speed_section(plan, records):
    """Without baselines, whose worlds are slow to make."""
    plan.scenarios = {}
    return " ".join(render(plan, records).partition("## Speed")[2].split())


@pytest.fixture(scope="module")
def page():
    return render(read_plan(), Store().records())


def test_the_page_is_that_of_the_stored_figures(page):
    assert (ROOT / PAGE).read_text("utf-8") == page, "run `python -m benchmarks page`"


def test_the_readmes_figures_are_the_stored_ones(plan):
    written = BETWEEN_MARKERS.findall((ROOT / README).read_text("utf-8"))
    assert written == [for_readme(plan, Store().records())], "run `python -m benchmarks page`"


def test_every_table_is_rectangular_and_stands_alone(page, plan, store):
    fill(store, [*measurements(plan), *Agenda(plan, 3.0, 3).cuda()])
    plan.scenarios = {}
    blocks = f"{page}\n{render(plan, store.records())}".split("\n\n")
    for rows in (block.splitlines() for block in blocks if "|" in block):
        assert re.fullmatch(r"(\|---)+\|", rows[1])
        assert len({row.count("|") for row in rows}) == 1


def test_a_headline_is_the_default_agents_even_where_another_did_better(plan):
    records = Store().records()
    rows = records["agents/edge-genai"].figures
    own = rows["policy"].index("es-genai/seed-0")
    rows["gain"][own], rows["outcome"][own] = -12.5, "loses to"
    (row,) = (line for line in for_readme(plan, records).splitlines() if line.startswith("| `edge`"))
    assert row.endswith("| real requests (\N{MINUS SIGN}12.5%) |")


def test_the_real_logs_ratios_become_gains(plan):
    (logs,) = headlines.found(plan, {})
    gain, low, high = logs.gain
    assert low < gain < high
    assert f"| {1 - high / 100:.2f} to {1 - low / 100:.2f} |" in (ROOT / PAGE).read_text("utf-8")


def test_copied_figures_are_marked_once_their_world_has_changed(page, plan):
    plan.worlds["pods"].version += 1
    plan.scenarios = {}
    marked = [each for each in render(plan, {}).split("### ") if "are outdated" in each]
    assert [each.splitlines()[0] for each in marked] == ["FGD and kube-scheduler"]
    assert "are outdated" not in page


def test_what_lacks_a_figure_is_named(plan, records):
    assert re.findall(r"[^.#|]+ hasn't been measured", speed_section(plan, records)) == [
        " Speed on a GPU hasn't been measured"
    ]
    del records["growth/edge"]
    assert "Growth hasn't been measured in `edge`." in speed_section(plan, records)
    assert MACHINE not in speed_section(plan, {})


def test_parts_from_two_machines_are_told_apart(plan, records):
    assert speed_section(plan, records).count(MACHINE) == 1
    for world in plan.worlds:
        records[f"growth/{world}"].machine = "1 core of Pebble"
    assert "The timings of `growth` come from 1 core of Pebble." in speed_section(plan, records)


def test_ratios_are_taken_within_rounds(plan, records):
    text = speed_section(plan, records)
    assert "| 1,200 | 100 | 9.00 (8.00 to 20.0) |" in text
    assert "| 4.00 (3.00 to 5.00) | 1.80 (1.50 to 2.00) |" in text


def test_a_figure_past_its_limit_is_marked(plan, records):
    records["growth/pods"].figures["long"] = [13, 26, 13]
    records["start/train-gpu"].figures["warm"] = 5.5
    records["start/compare-gpu"].figures.update(cold=90, warm=14)
    records["bursts/dag-agent-arrays"].figures["large"]["seconds"] = 1.6
    records["bursts/gpu-agent-arrays"].figures["large"] = None
    assert re.findall(r"\| \*\*(.+?)\*\*", speed_section(plan, records)) == [
        "16.0, over",
        "stopped at 40 s",
        "13.0, over",
        "5.50, over",
    ]
