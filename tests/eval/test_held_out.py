"""No verdict is given on jobs that a policy was trained or chosen on, in whatever export they come."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from schedlab import compare, generate_trace
from schedlab.agents import checkpoint
from schedlab.agents.overlap import Overlap, met_by, overlap_of
from schedlab.envs.registry import make_world
from schedlab.envs.seen_jobs import seen_in
from schedlab.traces.splits import Splits
from tests.eval.peeking import PEEKING


@pytest.fixture
def metadata(small_run):
    """Trained on the first 540 of the 900 jobs, and chosen on the first 630."""
    return checkpoint.load(small_run / "seed-0" / "best.safetensors").metadata


@pytest.fixture
def export(small_trace, tmp_path):
    def write(first, last, *, as_swf=False):
        jobs = pd.read_csv(small_trace, comment="#")[first:last]
        path = tmp_path / f"{first}-{last}.{'swf' if as_swf else 'csv'}"
        if (
            as_swf
        ):  # As in the archive, its clock begins at zero. It has other ids, and no users or estimates.
            fields = pd.DataFrame(-1, jobs.index, range(18))
            fields[0], fields[1] = range(1, len(jobs) + 1), jobs.submit - jobs.submit.min()
            fields[3], fields[4], fields[7], fields[10] = jobs.runtime, jobs.processors, jobs.processors, 1
            fields.to_csv(path, sep=" ", header=False, index=False)
        else:
            jobs.to_csv(path, index=False)
        return {"trace": path, "processors": 32}

    return write


@pytest.mark.parametrize("as_swf", [False, True])
@pytest.mark.parametrize(
    ("first", "last", "split", "seen"),
    [
        (0, 900, "test", 0),
        (0, 900, "validation", 0),
        (0, 900, "all", 540),
        (0, 500, "test", 150),
        (0, 800, "test", 70),
        (0, 800, "validation", 60),
        (300, 700, "test", 50),
        (300, 900, "test", 0),
        (640, 900, "all", 0),
    ],
)
def test_seen_jobs_are_counted(metadata, export, first, last, split, seen, as_swf):
    world = make_world("batch", export(first, last, as_swf=as_swf))
    assert overlap_of(world, [metadata], split) == Overlap(seen)


def test_no_verdict_and_no_gain_in_any_output(small_run, export, cli):
    trace = export(0, 500)["trace"]
    status, output, _ = cli(
        "compare", "batch", small_run, "easy", "--trace", trace, "--processors=32", "--out=out"
    )
    results = pd.read_csv("out/results.csv").set_index("policy")
    assert (status, results.seen_jobs.to_dict()) == (0, {"easy": 0, "agent": 150})
    assert results.loc["agent", "gain":"gain_high"].isna().all()
    for text in (output, Path("out/report.html").read_text()):
        assert "No verdict on agent: it was trained or chosen on 150 of these 150 jobs." in text
        assert not any(word in text for word in ("beats", "loses to", "told apart", "a trade", "Who pays"))


def test_a_pupil_has_seen_what_its_teacher_saw(small_run, export):
    later = make_world("batch", export(640, 900))
    pupil = checkpoint.new_metadata(later, {"imitate": str(small_run / "seed-0")})
    assert overlap_of(make_world("batch", export(0, 500)), [pupil], "test").jobs == 150


def test_format_1_reads_its_log_again_or_says_that_it_cannot_tell(small_run, small_trace, export, tmp_path):
    best, log = checkpoint.load(small_run / "seed-0" / "best.safetensors"), tmp_path / "log.csv"
    best.metadata.format, best.metadata.seen, best.metadata.config["trace"] = (
        1,
        [],
        str(shutil.copy(small_trace, log)),
    )
    assert overlap_of(make_world("batch", export(0, 500)), [best.metadata], "test") == Overlap(150)
    log.unlink()
    assert overlap_of(make_world("batch", {"trace": small_trace}), [best.metadata], "test") == Overlap(0)
    checkpoint.save(tmp_path / "old.safetensors", best.metadata, best.weights)
    verdict = compare(
        "batch", tmp_path / "old.safetensors", "easy", **export(0, 500), out=tmp_path / "out"
    ).verdict
    assert "Whether it was trained on these jobs is unknown" in verdict


def test_an_export_that_is_too_short_to_split(tmp_path):
    whole, short = (
        generate_trace("gpu", scenario="philly", jobs=400, out=tmp_path / "a.csv"),
        tmp_path / "b.csv",
    )
    pd.read_csv(whole, comment="#")[250:350].to_csv(short, index=False)
    long, pool = (make_world("gpu", {"trace": trace}) for trace in (whole, short))
    of_long, of_pool = ([checkpoint.new_metadata(world, {})] for world in (long, pool))
    pairs = (pool, of_long), (long, of_pool), (pool, of_pool)
    assert [overlap_of(world, runs, "test").jobs for world, runs in pairs] == [30, 70, 0]


def test_pods_without_times_are_known_by_their_order(tmp_path):
    def world(pods):
        pods.to_csv(tmp_path / "pods.csv", index=False)
        return make_world("pods", {"trace": tmp_path / "pods.csv"})

    cores = np.random.default_rng(0).integers(1, 9, 1000)
    pods = pd.DataFrame({"cpu_milli": 1000 * cores, "memory_mib": 1024, "num_gpu": 1, "gpu_milli": 1000})
    runs = [checkpoint.new_metadata(world(pods), {})]
    exports = pods, pods[:500], pods[300:800], pods[700:], pods[::-1]
    assert [overlap_of(world(each), runs, "test").jobs for each in exports] == [0, 150, 50, 0, 0]


def test_a_world_of_your_own_knows_its_jobs_again(tmp_path):
    (file := tmp_path / "cut.py").write_text(
        "from tests.eval.peeking import Peeking\n"
        "class Cut(Peeking):\n"
        "    def jobs(self): return super().jobs()[:400]\n"
        "class Other(Peeking):\n"
        "    def jobs(self): return super().jobs().eval('work = work + 1')\n"
    )
    whole, cut, other = (make_world(key, {}) for key in (PEEKING, f"{file}:Cut", f"{file}:Other"))
    runs = [checkpoint.new_metadata(whole, {})]
    assert [overlap_of(world, runs, "test").jobs for world in (whole, cut, other)] == [0, 120, 0]


def log_of(traits):
    return SimpleNamespace(job_traits=traits, splits=Splits(len(traits), 64, ""), description="")


def made_up(kind, seed, count=20_000):
    rng = np.random.default_rng(seed)
    if kind == "dense":  # Many requests a second, of few kinds.
        return np.column_stack([np.sort(rng.integers(count // 8, size=count)), rng.integers(20, size=count)])
    traits = np.column_stack([rng.integers(count * 600, size=count), rng.integers(10**4, size=count)])
    if kind == "recurring":  # A third are the same job, every half hour.
        traits[: count // 3] = np.column_stack([np.arange(count // 3) * 1800, np.full(count // 3, 60)])
    return traits[traits[:, 0].argsort(kind="stable")]


@pytest.mark.parametrize("kind", ["sparse", "dense", "recurring"])
def test_a_log_is_known_again_and_its_like_is_not(kind):
    traits = made_up(kind, 0)
    seen = seen_in(log_of(traits))
    for part, count in ((traits[5000:9000], 4000), (traits[13_000:17_000], 1000), (made_up(kind, 1), 0)):
        assert met_by(log_of(part - [part[0, 0], 0]), seen).chosen.sum() == count


def test_a_longer_export_may_begin_earlier():
    traits = made_up("sparse", 0)
    met = met_by(log_of(traits), seen_in(log_of(traits[15_000:])))
    assert [np.flatnonzero(each)[[0, -1]].tolist() for each in met] == [[15_000, 17_999], [15_000, 18_499]]


def test_real_exports_are_known_and_later_ones_are_not(real_data):
    traits = make_world("batch", {"trace": real_data("batch/KTH-SP2-1996-2.1-cln.swf.gz")}).job_traits
    seen = seen_in(log_of(traits[:10_000]))
    for first in range(0, len(traits) - 1000, 1000):
        part = traits[first : first + 1000].copy()
        part[:, 0] -= part[0, 0]
        assert met_by(log_of(part), seen).chosen.sum() == (1000 if first < 7000 else 0)
