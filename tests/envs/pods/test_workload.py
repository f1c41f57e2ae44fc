"""What a list's reading tells a result, a checkpoint and a policy's estimates."""

from schedlab.envs.pods.composed.workload import GUESSED_LIFE_S
from schedlab.envs.registry import make_world
from tests.pods import files_of, node, pod, world_of

PODS = [pod(1, at=at) for at in range(200)]


def estimates(folder, pods):
    world = make_world("pods", {"trace": files_of(folder, pods, [])["trace"], "scenario": "cloud"})
    return (world.tables.apps["estimate"] / 1000).tolist()


def test_an_empty_request_is_counted_in_the_caveats(tmp_path):
    world = world_of(tmp_path, [pod(1, gpus=1) | {"cpu_milli": None}, pod(1, gpus=1)], [node(4, gpus=1)])
    assert world.caveats[0] == "some pods were changed: 1 (an empty request of CPU, so none)."


def test_the_details_cover_what_the_id_does_not(tmp_path):
    nodes = [node(4) | {"extended": "a.io/slice=2"}]
    world, other = (world_of(tmp_path, [pod(1) | {"extended": f"a.io/slice={n}"}], nodes) for n in (1, 2))
    assert world.workload_id == other.workload_id
    assert world.workload_details != other.workload_details


def test_another_export_of_the_same_pods_is_told_again(tmp_path):
    files = files_of(tmp_path, PODS, [node(4)])
    world = make_world("pods", files | {"scenario": "timed"})
    files["trace"].write_text(files["trace"].read_text() * 2)
    twice = make_world("pods", files | {"scenario": "timed", "load": 0.5})
    assert (world.is_read_anew, twice.is_read_anew) == (False, True)
    assert twice.job_traits.tolist() == world.job_traits.tolist()
    assert world.job_traits[-1].tolist() == [199, 1000, 1024, 0, 0]


def test_a_short_list_gives_no_pod_its_own_lifetime_as_an_estimate(tmp_path):
    assert estimates(tmp_path, [pod(1, lives=5), pod(2, lives=9000)]) == [GUESSED_LIFE_S] * 2


def test_an_estimate_holds_only_what_was_lived_before_the_test_split(tmp_path):
    assert estimates(tmp_path, [pod(2, lives=9000), *PODS[1:]]) == [10, 140]
