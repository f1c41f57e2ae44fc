import pytest

from tests.pods import node, pod, replayed, world_of

NODES = [node(4, gib=8, gpus=2, max_pods=3), node(3, gib=2, gpus=1, model="A10")]
PODS = [
    pod(2, 4, gpus=0.6, models="T4"),
    pod(1, 3, gpus=0.6, at=1, models="T4"),
    pod(2, 2, gpus=1, at=2),
    pod(1, 1, gpus=1, at=3),
    pod(1, 1, gpus=0.4, at=4),
]


def complaints(folder, scenario, row, changes):
    world = world_of(folder, PODS, NODES, scenario=scenario)
    played = replayed(world)
    stays, (episode,) = played.timeline(0), played.episodes
    assert (stays.node.tolist()[:3], world.audit(stays, episode)) == (["a", "a", "b"], [])
    for column, value in changes.items():
        stays.loc[row, column] = value
    return "; ".join(world.audit(stays, episode))


@pytest.mark.parametrize("scenario", ["fill", "timed"])
@pytest.mark.parametrize(
    ("row", "changes", "complaint"),
    [
        (2, {"node": "a"}, "more cpu_milli"),
        (2, {"node": "a"}, "more memory_mib"),
        (2, {"node": "a"}, "more gpus"),
        (2, {"node": "a"}, "more pods"),
        (4, {"card": 2}, "more gpus"),
        (1, {"card": 0}, "shared beyond its size"),
        (1, {"card": None}, "has no GPU"),
        (1, {"node": "b"}, "a model that it doesn't take"),
    ],
)
def test_the_audit_catches_an_overfull_node(tmp_path, scenario, row, changes, complaint):
    assert complaint in complaints(tmp_path, scenario, row, changes)


@pytest.mark.parametrize(
    ("scenario", "row", "changes", "complaint"),
    [
        ("fill", 2, {"node": None}, "dropped though a node has room"),
        ("fill", 4, {"node": None, "card": None}, "dropped though a node has room"),
        ("fill", 1, {"row": 0}, "offered twice"),
        ("timed", 2, {"start": 1, "end": 11}, "starts before it arrives"),
        ("timed", 2, {"end": 11}, "its lifetime"),
        ("timed", 2, {"submit": 1}, "submit time differs"),
        ("timed", 2, {"row": 1}, "each of the list's pods"),
    ],
)
def test_the_audit_catches_a_broken_rule(tmp_path, scenario, row, changes, complaint):
    assert complaint in complaints(tmp_path, scenario, row, changes)


def test_the_audit_catches_an_eviction_without_cause(tmp_path):
    played = replayed(world_of(tmp_path, [pod(4), pod(4, at=3, priority=1)], [node(4)], scenario="timed"))
    equals = world_of(tmp_path, [pod(4), pod(4, at=3)], [node(4)], scenario="timed")
    assert equals.audit(played.timeline(0), played.episodes[0]) == [
        "a pod is evicted, but not for one that is overdue or of higher priority"
    ]
