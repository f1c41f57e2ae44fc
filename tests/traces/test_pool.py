import numpy as np

from schedlab.traces.splits import DRAWN, Pool

POOL = Pool(jobs=7, window=20, source="pool")


def test_no_split_can_meet_anothers_seeds():
    remainders = []
    for split in ("train", "validation", "test"):
        sampled = POOL.sample(np.random.default_rng(0), 500, split)
        episodes = np.concatenate([sampled, POOL.replays(split).episodes, POOL.full_replay(split)])
        assert len(set(episodes["seed"])) == len(episodes)
        assert (episodes["first"] == DRAWN).all()
        remainders.append(set(episodes["seed"] % 4))
    assert remainders == [{0}, {1}, {2}]


def test_streams_are_long_with_a_lead_in_and_batches_are_not():
    stream, batches = POOL.replays("test"), Pool(7, 20, "pool", is_stream=False).replays("test")
    assert [(each.lead_in, each.jobs) for each in (stream, batches)] == [(20, 100), (0, 20)]
    assert set(POOL.for_choosing()["seed"] % 4) == {0, 1}


def test_the_full_replay_is_longer_and_a_replay_holds_each_entry_once():
    assert POOL.full_replay("test")[["first", "length"]].tolist() == [(DRAWN, 100)]
    assert POOL.full_replay("all")[["first", "length"]].tolist() == [(0, 7)]
