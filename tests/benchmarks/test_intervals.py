from benchmarks.intervals import counts
from schedlab.envs.registry import make_world

LOGS = ("KTH-SP2-1996-2.1-cln", "SDSC-SP2-1998-4.2-cln", "wagap-2013", "theta_2022")


def test_luck_is_rarely_a_gain_and_a_planted_gain_is_found(real_data):
    worlds = {name: make_world("batch", {"trace": real_data(f"batch/{name}.swf.gz")}) for name in LOGS}
    found = counts(worlds, "train", trials=10)
    assert found.false.mean() <= 0.8
    assert found.found["all"] >= 7
