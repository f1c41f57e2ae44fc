import numpy as np
import pandas as pd
import pytest

from schedlab import SchedlabError
from schedlab.traces.gpu import dl2
from schedlab.traces.gpu.generator import generate
from schedlab.traces.gpu.model import ANY_TYPE
from schedlab.traces.gpu.speeds import FITTED, read_speeds

READINGS = """Measured in March
('DSSM', 'dist_sync', 32, 1, 1, [10.0], [1.0], [0.5])
('dssm', 'dist_sync', 32, 1, 1, [14.0], [1.0], [0.5])

('dssm', 'dist_sync', 32, 1, 2, [0.0, 9.0], [1.0], [0.5, 0.5])
('dssm', 'dist_sync', 32, 1, 3, [8.0, 8.0, 4.0], [1.0], [0.5, 0.5, 0.5])
('dssm', 'dist_sync', 32, 2, 2, [9.0, 9.0], [1.0, 1.0], [0.5, 0.5])
"""


def test_a_jobs_speed_is_its_workers_sum_and_gaps_are_interpolated(save):
    model = read_speeds(save(READINGS)).models["dssm"]
    grid = model.speeds[ANY_TYPE][0]
    assert grid[[1, 1, 2], [1, 3, 2]] == pytest.approx([12, 20, 18])
    assert 12 < grid[1, 2] < 20
    assert (grid[1:, 1:].max(), grid[0].max(), grid[:, 0].max()) == pytest.approx((20, 0, 0))
    assert (model.worker_gpus, model.worker_cpus, model.server_cpus) == (0, 2, 2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (READINGS + "('dssm', 'dist_sync', 32, 2,", "line 8 is not one of DL2's measurements"),
        (READINGS.replace("[14.0]", "[7 * 2]"), "line 3 is not one of DL2's measurements"),
        (
            READINGS.replace("2, 2, [", "1, 3, ["),
            "speeds of 'dssm' at 2 pairs of servers and workers. Give 3",
        ),
        ("Dear reader", "holds no speeds. --speeds takes DL2's"),
    ],
)
def test_a_fault_is_named(save, content, message):
    with pytest.raises(SchedlabError, match=message):
        read_speeds(save(content))


def test_measurements_replace_the_generators_fits(save):
    log = generate("dl2", 100, 0, save(READINGS))
    assert log.models["dssm"].speeds[ANY_TYPE][0, 1, 1] == pytest.approx(12)
    assert log.adjusted == {FITTED: (log.jobs.model != "dssm").sum()}
    with pytest.raises(SchedlabError, match="no speeds on a v100"):
        generate("mixed", 100, 0, save(READINGS))


def test_the_real_measurements_give_dl2s_own_grid(real_data):
    models = read_speeds(real_data("gpu/dl2/config_speed.txt")).models
    grids = pd.read_csv(real_data("gpu/peer-results/dl2_speed_grid.csv"))
    assert models.keys() == dl2.FITS.keys()
    for name, theirs in grids.query("num_ps <= 16 and num_workers <= 16").groupby("model"):
        at = (0, theirs.num_ps, theirs.num_workers)
        measured = models[name].speeds[ANY_TYPE][at]
        assert np.abs(dl2.fitted_model(name).speeds[ANY_TYPE][at] / measured - 1).mean() < 0.18
        # DL2 takes these two models' failed readings for speeds of 0.
        if name not in ("inception-bn", "vgg-16"):
            assert measured == pytest.approx(theirs.samples_per_s.to_numpy(), rel=1e-3)
