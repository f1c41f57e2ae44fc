import json
from pathlib import Path

import pytest
from PIL import Image

from schedlab import generate_trace, inspect_trace
from schedlab.traces import picture
from schedlab.traces.batch.commands import outline
from schedlab.traces.batch.entries import read_jobs

LOG = "submit,runtime,processors\n0,10,2\n0,5,4\n3,0,1\n9,7,1\n"
SAMPLES = Path(__file__).parents[1] / "samples" / "v1"


def test_it_says_what_was_dropped_and_warns_of_a_light_load(cli, save):
    busy, light = (cli("trace", "inspect", save(LOG), "--processors", size)[1] for size in (10, 11))
    assert "1 never ran" in busy
    assert "Warning" not in busy
    assert "Warning: the load is only 0.47." in light
    assert max(map(len, light.splitlines())) <= 80


def test_the_picture_shows_the_arrivals_the_work_and_the_machine(save):
    figure = picture.draw(outline(read_jobs(save(LOG), 4), None), "log")
    arrivals, work, _, widths = figure.axes
    assert arrivals.get_ylabel() == "jobs per second"
    assert arrivals.patches[0].get_data().values.tolist() == [2, *[0] * 8, 1]
    assert work.patches[0].get_data().values.tolist() == [40, *[0] * 8, 7]
    assert work.lines[0].get_ydata()[0] == 4
    assert sorted(set(widths.lines[0].get_ydata().round())) == [0, 33, 67, 100]


@pytest.mark.parametrize("name", ["dag-trace", "gpu-trace", "edge-trace", "pods-trace", "pods-nodes"])
def test_every_kind_of_trace_is_drawn(tmp_path, name):
    found = inspect_trace(SAMPLES / f"{name}.csv", plot=tmp_path / "trace.png")
    colours = {colour for _, colour in Image.open(found["plot"]).convert("RGB").getcolors(10**6)}
    assert (0x00, 0x72, 0xB2) in colours


def test_the_picture_has_a_default_place_and_overwrites_nothing(cli):
    trace = generate_trace("dag", jobs=1, out="$a_$.csv")
    drawn = json.loads(cli("trace", "inspect", trace, "--plot", "--json")[1])["plot"]
    assert [Path(drawn)] == list(Path("runs").glob("*.png"))
    assert "Choose another --plot" in cli("trace", "inspect", trace, "--plot", drawn)[2]
    assert "End it in one of .png" in cli("trace", "inspect", trace, "--plot", "a.txt")[2]
