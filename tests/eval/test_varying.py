"""`compare --vary`"""

import pandas as pd
import pytest

import schedlab
from schedlab import SchedlabError
from schedlab.eval.varying import variants_of


def varied(folder, trace, vary, *policies):
    return schedlab.compare("batch", *policies or ["easy"], trace=trace, vary=vary, out=folder / "out")


def test_more_processors_and_more_work_are_set_beside_today(tmp_path, small_trace, cli):
    comparison = varied(tmp_path, small_trace, "processors=32,+50%", "easy", "saf")
    alone = schedlab.compare("batch", "easy", "saf", trace=small_trace, processors=48, out=tmp_path / "alone")
    results = pd.read_csv(comparison.out / "results.csv")
    assert (results.processors.tolist(), results.unfit_jobs.sum()) == ([32, 32, 48, 48], 0)
    assert results["mean"][2:].tolist() == pytest.approx(alone.results["mean"].tolist())
    assert comparison.proposals.iloc[:, 0].tolist() == ["today", "50% more processors (48)"]
    assert "Who gains: jobs" in comparison.verdict
    assert "Who pays: no group" in comparison.verdict
    page = (comparison.out / "report.html").read_text()
    assert page.index("Who gains") < page.index("<details>")

    status, output, _ = cli("compare", "batch", "easy", "--trace", small_trace, "--vary", "load=+30%")
    assert status == 0
    assert "With 30% more work" in output
    assert "Who gains: no group" in " ".join(output.split())


def test_a_job_that_no_longer_fits_counts_against_the_smaller_machine(tmp_path, small_trace, small_world):
    comparison, wide = (
        varied(tmp_path, small_trace, "processors=16"),
        (small_world.jobs().processors > 16).sum(),
    )
    assert comparison.results.unfit_jobs.tolist() == [0, wide]
    assert f"things get worse: {wide} jobs of the log" in comparison.verdict
    assert "Who pays: the jobs that no longer fit" in comparison.verdict


def test_every_variant_is_tested_on_the_same_stretch_of_the_log(small_trace):
    _, (today, smaller) = variants_of("batch", {"trace": small_trace}, "processors=2")
    ids = [each.world.jobs().iloc[each.world.splits.span("test")] for each in (today, smaller)]
    assert ids[1].job_id.tolist() == ids[0].job_id[ids[0].processors <= 2].tolist()


def test_a_log_without_a_size_is_played_at_the_first(tmp_path, small_world):
    small_world.jobs().to_csv(trace := tmp_path / "log.csv", index=False)
    _, variants = variants_of("batch", {"trace": trace}, "--Processors=40, 32")
    assert [each.name for each in variants] == ["today", "20% fewer processors (32)"]


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("processors", "takes OPTION=A,B,C"),
        ("procesors=9", "Did you mean 'processors'"),
        ("processors=many", "--processors can't be 'many'"),
        ("processors=-100%", "--processors can't be 0"),
        ("processors=32", "only today's"),
        ("gpus=+20%", "Give --gpus too"),
        ("gpus=8", "with --gpus 8: the cluster has no GPUs"),
        ("objective=wait", "can't change objective"),
        ("load=" + "1," * 13, "at most 12"),
    ],
)
def test_a_mistake_is_explained(tmp_path, small_trace, vary, message):
    with pytest.raises(SchedlabError, match=message):
        varied(tmp_path, small_trace, vary)
    assert not (tmp_path / "out").exists()


def test_nodes_without_gpus_are_told_what_else_to_vary(small_trace, tmp_path):
    (cluster := tmp_path / "nodes.toml").write_text("[[nodes]]\ncount = 4\ncores = 8\n")
    with pytest.raises(SchedlabError, match=r"no GPUs for --vary to change\. Vary load or processors"):
        variants_of("batch", {"trace": str(small_trace), "cluster": str(cluster)}, "gpus=+25%")
