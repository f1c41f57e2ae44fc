import io
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from matplotlib.image import imread
from numba.core.event import trigger_event
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import SESSION_START_INFO_TAG
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from schedlab import compare, train_agent
from schedlab.agents import checkpoint
from schedlab.eval.board import Board, folder_name, scalars_in
from schedlab.train.es.learner import Es
from schedlab.train.es.spec import EsSettings
from schedlab.train.options import TrainOptions
from schedlab.train.timetable import Timetable
from schedlab.train.validation import Validator
from tests.toy import TOY

SCORE = "validation/bounded_slowdown"


def runs_in(folder):
    return sorted({each.parent.relative_to(folder).as_posix() for each in folder.rglob("events.*")})


def session(folder):
    content = EventAccumulator(str(folder)).Reload().PluginTagToContent("hparams")[SESSION_START_INFO_TAG]
    return HParamsPluginData.FromString(content).session_start_info


@pytest.fixture
def paced(monkeypatch):
    """An iteration takes a second, and makes 10 steps with seed 0 and 13 with seed 1."""
    now = [0.0]

    def improve(self, iteration, progress):
        now[0] += 1
        return 10 + 3 * self.task.seed, {}

    monkeypatch.setattr("schedlab.train.clock.time", SimpleNamespace(perf_counter=lambda: now[0]))
    monkeypatch.setattr("schedlab.train.pictures.FIRST_AFTER_S", 1000)
    monkeypatch.setattr(Es, "improve", improve)


def test_seeds_share_a_mean_and_one_baseline(small_run):
    mean, line, *seeds = runs_in(small_run)
    assert (mean, Path(line).parent.name, seeds) == (".", "baselines", ["seed-0", "seed-1"])
    mean, line, first, second = (scalars_in(small_run / each) for each in (mean, line, *seeds))
    assert {0, 30_000} <= mean[SCORE].keys() == first[SCORE].keys() & second[SCORE].keys()
    assert line[SCORE].keys() == first[SCORE].keys()
    (flat,) = set(line[SCORE].values())
    for step in mean[SCORE]:
        value = first[SCORE][step]
        assert mean[SCORE][step] == pytest.approx((value + second[SCORE][step]) / 2)
        assert first["validation/gain"][step] == pytest.approx(100 * (1 - value / flat), abs=1e-3)
    shares = {f"speed/{activity}_share" for activity in ("simulation", "inference", "learning")}
    assert {"speed/steps_per_s", "losses/pair_gap", *shares} <= first.keys()


def test_seeds_of_given_steps_are_logged_at_the_same_ones(tmp_path, paced):
    train_agent(TOY, steps=100, validations=4, seeds=2, pairs=2, out=tmp_path)
    for run in ("seed-0", "seed-1", "."):
        assert list(scalars_in(tmp_path / run)["validation/pay"]) == [0, 25, 50, 75, 100]


def test_timed_seeds_validate_at_the_first_ones_steps_and_a_resume_extends_the_mean(tmp_path, paced):
    def steps():
        return [list(scalars_in(tmp_path / each)["validation/pay"]) for each in ("seed-0", "seed-1", ".")]

    train_agent(TOY, minutes=0.2, validations=3, seeds=2, pairs=2, out=tmp_path)
    assert steps() == [[0, 40, 80, 120], [0, 40, 80, 120, 156], [0, 40, 80, 120]]
    train_agent(TOY, minutes=0.4, resume=True, out=tmp_path)
    assert steps()[2] == steps()[0] == [0, 40, 80, 120, 160, 240]


def test_a_timed_run_skips_validations_that_it_cant_afford():
    timetable = Timetable(TrainOptions(minutes=1, validations=6))
    assert [timetable.is_due((5, 5), (6, seconds)) for seconds in (9, 11)] == [False, True]
    timetable.validating_seconds = 2
    assert not timetable.is_due((5, 5), (6, 11))


def test_the_score_that_picks_the_checkpoint_is_logged(small_run):
    curve = checkpoint.load(small_run / "seed-0/best.safetensors").metadata.curve
    logged = scalars_in(small_run / "seed-0")["selection/score"]
    assert list(logged.values()) == pytest.approx([point.selection for point in curve])


def test_seeds_share_a_row_of_hyperparameters(small_run):
    first, second = (session(small_run / f"seed-{seed}") for seed in (0, 1))
    assert (first.group_name.split()[0], first) == ("agent", second)
    assert set(EsSettings.__struct_fields__) <= set(first.hparams)


def test_a_comparison_has_few_runs_and_its_score_beside_the_training_settings(
    small_run, small_trace, tmp_path
):
    results = compare("batch", small_run, trace=small_trace, out=tmp_path).results.set_index("policy")
    best = results[results.kind == "baseline"].index[0]
    assert set(runs_in(tmp_path / "tensorboard")) == {"agent", best, "easy"}
    row = {name: cell.number_value for name, cell in session(tmp_path / "tensorboard/agent").hparams.items()}
    assert (row["pairs"], row["seeds"]) == (8, 2)
    assert [row["(test) bounded_slowdown"], row["(test) gain"]] == [*results.loc["agent", ["mean", "gain"]]]


def test_pictures_show_the_start_and_the_end_and_change_no_training(
    tmp_path, monkeypatch, one_baseline, small_trace
):
    def train(name):
        options = {"trace": small_trace, "steps": 20_000, "pairs": 4, "validations": 2, "init": "none"}
        out = train_agent("batch", **options, out=tmp_path / name).out
        return checkpoint.load(out / "last.safetensors").weights, EventAccumulator(str(out)).Reload()

    plain, _ = train("plain")
    monkeypatch.setattr("schedlab.train.pictures.FIRST_AFTER_S", 0)
    monkeypatch.setattr("schedlab.train.pictures.SHARE", 1e-9)
    drawn, events = train("drawn")
    torch.testing.assert_close(drawn, plain, rtol=0, atol=0)
    pictures = events.Images("schedule/validation")
    assert [each.step for each in pictures] == [0, 10_000, 20_000]
    first, _, last = (imread(io.BytesIO(each.encoded_image_string)) for each in pictures)
    assert not np.array_equal(first[90:250], last[90:250])


def test_a_picture_that_fails_ends_no_run(cli, tmp_path, monkeypatch):
    source = Path(TOY.rpartition(":")[0]).read_text()
    Path("blind.py").write_text(source + "\n    def draw(self, timelines):\n        return 1 / 0\n")
    monkeypatch.setattr("schedlab.train.pictures.FIRST_AFTER_S", 0)
    status, _, errors = cli("train", "blind.py:Toy", "--steps", 200, "--pairs", 2)
    assert (status, errors.count("gets no picture")) == (0, 1)


def test_hyperparameters_stand_beside_the_best_validation_and_not_the_last(tmp_path, monkeypatch):
    scores = iter([0.5, 0.875, 0.25])
    monkeypatch.setattr(Validator, "judge", lambda *_: (next(scores),) * 3)
    train_agent(TOY, steps=96, pairs=2, validations=2, out=tmp_path)
    events = EventAccumulator(str(tmp_path)).Reload()
    assert [each.value for each in events.Scalars("best/pay")] == [0.5, 0.875, 0.875]
    assert [each.value for each in events.Scalars("validation/pay")] == [0.5, 0.875, 0.25]


def test_shares_of_time_leave_out_compiling_and_count_nothing_twice(tmp_path, monkeypatch):
    now = [0.0]

    def improve(self, iteration, progress):
        with self.task.timing("learning"):
            now[0] += 1
            with self.task.timing("simulation"):
                now[0] += 3
                with trigger_event("numba:compile"):
                    now[0] += 100
        return 1, {}

    monkeypatch.setattr("schedlab.train.clock.time", SimpleNamespace(perf_counter=lambda: now[0]))
    monkeypatch.setattr(Es, "improve", improve)
    train_agent(TOY, steps=1, pairs=2, out=tmp_path)
    events = EventAccumulator(str(tmp_path)).Reload()
    shares = [events.Scalars(f"speed/{each}_share")[0].value for each in ("learning", "simulation")]
    assert shares == [0.25, 0.75]


def test_tensorboard_hides_what_a_killed_run_logged_past_its_checkpoint(tmp_path):
    for forget_after, steps in ((None, [1, 2, 3]), (1, [2])):
        board = Board(tmp_path, forget_after)
        for step in steps:
            board.log({"metric": len(steps)}, step)
    assert scalars_in(tmp_path)["metric"] == {1: 3, 2: 1}
    served = plugin_event_accumulator.EventAccumulator(str(tmp_path), {"tensors": 0}).Reload()
    assert [each.step for each in served.Tensors("metric")] == [1, 2]


@pytest.mark.parametrize(
    ("name", "folder"), [("..", "_"), ("../a/b.", "_a_b_"), ("sigma=0.1,a+b", "sigma=0.1,a+b")]
)
def test_a_name_stays_in_its_folder(name, folder):
    assert folder_name(name) == folder
