import math
from dataclasses import replace

import numpy as np
import pytest

from schedlab.agents.catalogue import baselines, baselines_for
from schedlab.agents.gpu import allox, fits, gandiva
from schedlab.agents.policy import Policy
from schedlab.envs.engine.simulator import Simulator
from schedlab.envs.gpu.cluster import Nodes
from schedlab.envs.gpu.exclusive.jobs import CONVERGED_SLOPE
from schedlab.envs.registry import make_world
from schedlab.eval.contenders import gather
from schedlab.eval.rollout import play
from tests.gpus import by_type, by_workers, ends, run, with_servers, world_of
from tests.plain import play_plainly

pytestmark = pytest.mark.slow

BASELINES = baselines("gpu")
DAY_S = 86_400
ELASTIC = {"model": "m", "elastic": True, "workers": 0}
TWO_TYPES = [Nodes(1, type="fast"), Nodes(1, type="slow")]
KEEN_AND_NOT = {
    "keen": by_type(fast=6, slow=1),
    "mild": by_type(fast=3, slow=1),
    "flat": by_type(fast=1.25, slow=1),
}


def tuned(name, **knobs):
    return replace(BASELINES[name], chosen=knobs)


def sizes_at(timeline, second):
    now = timeline[(timeline.start <= 1000 * second) & (1000 * second < timeline.end)].sort_values("job")
    return list(zip(now.workers, now.servers, strict=True))


def test_fifo_blocks_behind_a_wide_job_and_tetris_doesnt():
    world = world_of([{"work": 10}, {"submit": 1, "work": 10, "workers": 2}, {"submit": 2, "work": 5}], 2)
    assert ends(world, "fifo") == [10, 20, 25]
    assert ends(world, "tetris") == [10, 20, 7]


def test_round_robin_takes_turns():
    world = world_of([{"work": 30}, {"work": 30}], 1, round_seconds=10)
    assert ends(world, tuned("round-robin", quantum_s=20)) == [50, 60]


def test_tiresias_demotes_a_job_by_its_service():
    jobs = [{"work": 100, "workers": 2}, {"submit": 10, "work": 5}, {"submit": 30, "work": 5}]
    assert ends(world_of(jobs, 2), tuned("tiresias", first_limit=50)) == [105, 35, 35]


def test_steepest_gives_a_wide_job_of_unknown_duration_a_trial():
    jobs = [{"work": 9000}, {"submit": 4000, "work": 10, "workers": 16}]
    assert ends(world_of(jobs, 16), "steepest") == [9010, 4010]


def test_steepest_moves_an_elastic_job_off_a_slow_type():
    jobs = [ELASTIC | {"model": "keen", "work": work} for work in (60, 610)]
    assert ends(world_of(jobs, TWO_TYPES, KEEN_AND_NOT), "steepest") == [10, 110]


def test_srsf_counts_gpus_and_srtf_doesnt():
    world = world_of([{"work": 10, "workers": 2}, {"work": 15}], 2)
    assert (ends(world, "srtf"), ends(world, "srsf")) == ([10, 25], [25, 15])


@pytest.mark.parametrize("name", ["srtf", "srsf", "tiresias", "round-robin"])
def test_a_job_with_servers_can_be_preempted_whole(name):
    jobs = [ELASTIC | {"work": 40_000, "workers": 4}, {"submit": 2000, "work": 60, "workers": 4}]
    assert ends(world_of(jobs, 4, {"m": with_servers(min)}), name)[1] == 2060


@pytest.mark.parametrize(
    "name", ["fifo", "tiresias", "srtf", "srsf", "best-shape", "steepest", "gavel", "allox"]
)
def test_a_lone_elastic_job_starts_on_the_fastest_type(name):
    nodes = [Nodes(2, type="slow", speed=0.5), Nodes(2, type="fast")]
    assert ends(world_of([ELASTIC | {"work": 20}], nodes, {"m": by_workers(1, 2)}), name) == [10]


def test_drf_takes_pairs_back_for_a_newcomer():
    jobs = [ELASTIC | {"work": 800}, ELASTIC | {"submit": 10, "work": 40}]
    _, timeline = run(world_of(jobs, 8, {"m": with_servers(min)}), "drf")
    assert [sizes_at(timeline, second) for second in (5, 15, 25)] == [[(8, 8)], [(4, 4), (4, 4)], [(8, 8)]]


def test_drf_shares_rigid_jobs_by_tenant():
    jobs = [{"work": 100, "tenant": "a"}] * 4 + [{"submit": 10, "work": 10, "tenant": "b"}] * 4
    assert ends(world_of(jobs, 4), "drf") == [100, 100, 120, 120, 20, 20, 30, 30]


@pytest.mark.parametrize("name", ["best-shape", "steepest"])
def test_growth_passes_a_dip_and_stops_at_the_peak(name):
    assert ends(world_of([ELASTIC | {"work": 400}], 8, {"m": by_workers(2, 1, 4, 3)}), name) == [100]


def test_optimus_finds_the_peak_of_a_curve_of_its_own_form():
    def speed(workers, servers):
        return 1 / (8 / workers + 1 + workers / servers + 0.5 * workers + 0.12 * servers)

    model = with_servers(speed)
    servers, workers = np.unravel_index(model.speeds[""].argmax(), (9, 9))
    _, timeline = run(world_of([ELASTIC | {"work": 1000}], 8, {"m": model}, round_seconds=600), "optimus")
    assert sizes_at(timeline, 3000) == [(workers, servers)] == [(3, 5)]


def test_optimus_gives_a_spare_gpu_to_the_job_whose_loss_says_it_is_longer():
    jobs = [ELASTIC | {"work": 20_000}, ELASTIC | {"work": 90_000}]
    _, timeline = run(world_of(jobs, 3, {"m": by_workers(1, 2)}, round_seconds=600), "optimus")
    assert sizes_at(timeline, 6000) == [(1, 0), (2, 0)]


def test_the_loss_fit_finds_when_a_job_converges():
    fit, whole, half_life = np.zeros(1, fits.FIT)[0], 50_000, 8_000
    for trained in range(0, 20_000, 1000):
        fits.see_loss(fit, trained, 0.3 + CONVERGED_SLOPE * (whole + half_life) ** 2 / (trained + half_life))
    assert fits.convergence(fit) == pytest.approx(whole, rel=0.1)


def test_gavel_shares_time_by_weight():
    jobs = [{"work": 3000, "weight": 3}, {"work": 3000}]
    assert ends(world_of(jobs, 1, round_seconds=10), "gavel") == pytest.approx([4000, 6000], abs=20)


def test_gavel_keeps_a_job_for_the_type_that_it_has_a_share_of():
    jobs = [{"work": 60, "model": "keen"}, {"work": 60, "model": "odd"}]
    models = KEEN_AND_NOT | {"odd": by_type(fast=2, slow=3)}
    assert ends(world_of(jobs, [Nodes(2, type="fast"), Nodes(2, type="slow")], models), "gavel") == [10, 20]


@pytest.mark.parametrize("name", ["gavel", "gandiva-fair"])
def test_turns_change_at_events_where_there_are_no_regular_rounds(name):
    jobs = [{"work": DAY_S, "tenant": "a"}, {"submit": 5000, "work": 10, "tenant": "b"}]
    assert ends(world_of([*jobs, {"submit": 9000, "work": 10, "tenant": "b"}], 1), name)[1] < 9100


def test_allox_matches_a_gang_to_a_type_with_room_for_all_of_it():
    nodes = [Nodes(4, type="fast"), Nodes(4, type="slow", speed=0.8)]
    world = world_of([{"work": DAY_S}, {"submit": 10, "work": 100, "workers": 4}], nodes)
    assert ends(world, "allox") == [DAY_S, 135]


def test_allox_matches_jobs_to_types_and_waits_for_a_fast_gpu():
    jobs = [{"work": 125, "model": "flat"}, {"work": 60, "model": "keen"}, {"work": 120, "model": "keen"}]
    assert ends(world_of(jobs, TWO_TYPES, KEEN_AND_NOT), "allox") == [125, 10, 30]
    assert ends(world_of(jobs[1:], TWO_TYPES, KEEN_AND_NOT), "allox") == [10, 30]


def test_allox_fills_a_cluster_with_more_jobs_than_it_matches_at_once(monkeypatch):
    monkeypatch.setattr(allox, "MOST_MATCHED", 2)
    world = world_of([{"work": 100}] * 7, [Nodes(3, type="one"), Nodes(3, type="other")])
    assert sorted(play_plainly(world, BASELINES["allox"]).schedule(0).start) == [0] * 6 + [100]


@pytest.mark.parametrize("name", ["allox", "gavel"])
def test_a_planner_that_solves_steps_as_it_plays(name):
    world = make_world("gpu", {"scenario": "mixed", "gpus": 24, "jobs": 12})
    episodes = world.splits.windows("train")[:3]
    stepped, played = Simulator(world, 3, 12), play(world, BASELINES[name], episodes)
    stepped.reset(episodes)
    Policy.play(BASELINES[name], stepped)
    assert stepped.turns["score"].tolist() == played.turns["score"].tolist()


def first_day(world, policy):
    """Each tenant's GPU-days and work a second."""
    _, stints = run(world, policy)
    days = (stints.end.clip(upper=1000 * DAY_S) - stints.start).clip(lower=0) / 1000 / DAY_S
    profiles = [world.profiles[number] for number in world.log.jobs.profile[stints.entry]]
    speeds = [
        profile.speeds[gpu_type, 0, 0, 1] for profile, gpu_type in zip(profiles, stints.type, strict=True)
    ]
    return [(days * each).groupby(stints.tenant).sum().to_numpy() for each in (stints.gpus, speeds)]


@pytest.mark.parametrize("quantum", [1, 4])
@pytest.mark.parametrize(("wanted", "share"), [(3, 3), (12, 8)])
def test_under_gandiva_a_flood_doesnt_lower_another_tenants_share(quantum, wanted, share):
    def shares(flood):
        jobs = [{"work": DAY_S, "tenant": "flood", "workers": 1 + number % 2} for number in range(flood)]
        jobs += [{"work": DAY_S, "tenant": "other"}] * wanted
        world = world_of(jobs, [Nodes(4, count=4)], round_seconds=600)
        return [first_day(world, policy)[0][1] for policy in (tuned("gandiva-fair", quantum=quantum), "fifo")]

    (calm, _), (flooded, under_fifo) = shares(10), shares(200)
    assert [calm, flooded] == pytest.approx([share, share], rel=0.01)
    assert under_fifo == 0


def test_under_gandiva_trading_leaves_no_tenant_worse_off():
    jobs = [{"work": 6 * DAY_S, "tenant": model, "model": model} for model in KEEN_AND_NOT for _ in range(20)]
    world = world_of(jobs, [Nodes(6, type="fast"), Nodes(18, type="slow")], KEEN_AND_NOT, round_seconds=600)
    without = tuned("gandiva-fair")
    without.trades = False
    before, after = first_day(world, without)[1], first_day(world, "gandiva-fair")[1]
    np.testing.assert_allclose(before, [2 * 6 + 6, 2 * 3 + 6, 2 * 1.25 + 6])
    # The keenest buys the flat one's two fast GPUs, at the price of the second keenest.
    np.testing.assert_allclose(after, [4 * 6, 2 * 3 + 6, 12], rtol=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_no_trade_lowers_what_a_tenant_can_get_done(seed):
    rng = np.random.default_rng(seed)
    tenants, holdings = np.zeros(5, gandiva.TENANT), np.zeros((5, 2), gandiva.HOLDING)
    tenants["demand"], holdings["entitled"] = rng.integers(1, 30, 5), [3, 5]
    holdings["speed"] = np.stack([rng.uniform(0.7, 8, 5), np.ones(5)], 1)

    def throughput():
        order = np.argsort(-holdings["speed"])
        entitled, speeds = (np.take_along_axis(holdings[name], order, 1) for name in ("entitled", "speed"))
        used = np.diff(np.minimum(entitled.cumsum(1), tenants["demand"][:, None]), prepend=0)
        return (used * speeds).sum(1)

    before = throughput()
    gandiva.trade(tenants, holdings, 0, 1)
    assert (throughput() >= before - 1e-9).all()
    assert throughput().sum() > before.sum() or math.isclose(np.ptp(holdings["entitled"][:, 0]), 0)
    np.testing.assert_allclose(holdings["entitled"].sum(0), [15, 25])


def test_srtf_is_an_oracle_only_where_durations_are_unknown():
    unknown = world_of([{"work": 1}], 1)
    known = world_of([{"work": 1, "model": "keen"}], TWO_TYPES, KEEN_AND_NOT)
    kinds = [gather(world, ["srtf", "fifo"], (None, None))[0].kind for world in (unknown, known)]
    assert kinds == ["oracle", "baseline"]
    assert baselines_for(known).keys() - baselines_for(unknown).keys() == {"allox", "gavel"}
