from pathlib import Path

import gymnasium
import pytest

import schedlab
from schedlab.agents.catalogue import playable
from schedlab.envs.registry import make_world
from tests.plain import play_plainly

EXAMPLE = Path(__file__).parents[3] / "examples" / "own_graph_world.py"
RING = f"{EXAMPLE}:Ring"


def test_every_line_up_of_players_is_a_baseline():
    world = make_world(RING, {})
    episode = world.splits.windows("train")[:1]
    scores = {name: play_plainly(world, each, episode).scores[0] for name, each in playable(world).items()}
    assert list(scores) == ["soonest-end+busiest", "soonest-end+random", "random+busiest", "random+random"]
    assert scores["soonest-end+busiest"] > scores["random+busiest"] > scores["random+random"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "state.turn.edges, state.turn.parts = MACHINES, MACHINES,",
            "state.turn.edges, state.turn.parts = MACHINES, 7,",
            "must fill all of its arrays",
        ),
        ("(machine + 1) % MACHINES", "machine + 1", "as places in `ids`"),
        ("machine, 0\n", "machine, 1\n", "number the parts in order"),
        (', role="power"', "", "each of its kinds needs a role"),
        ("def outline(state, ids,", "def outline(ids,", "outline must be a function of"),
        ("    def state(self):", "    def schedule(self): ...\n    def state(self):", "`schedule` hides"),
        (
            "    def jobs(",
            "    def __init__(self, options): self.objective = 1\n    def jobs(",
            "`objective` hides",
        ),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    assert old in EXAMPLE.read_text()
    (tmp_path / "ring.py").write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(schedlab.SchedlabError, match=message):
        make_world(f"{tmp_path}/ring.py:Ring", {})


@pytest.mark.slow
def test_gymnasium_shows_the_graph():
    seen, _ = gymnasium.make("schedlab/Own-v0", world=RING, node_slots=6, edge_slots=6, slots=6).reset(seed=0)
    assert seen["edges"].tolist() == [[0, 1, 2, 3, 4, 5], [1, 2, 3, 4, 5, 0]]
    assert (seen["candidate_node"][1] - seen["candidate_node"][0]) % 6 == 1


@pytest.mark.slow
def test_a_graph_network_trains_and_plays_one_role_or_both(tmp_path):
    small = {"window": 30, "sequences": 2, "rollouts": 2, "steps": 200}
    (tmp_path / "ring.py").write_text(EXAMPLE.read_text().replace("20_000", "900"))
    ring = f"{tmp_path}/ring.py:Ring"
    run = schedlab.train_agent(ring, agent="decima", out=tmp_path / "run", **small)
    results = schedlab.compare(ring, run, (run, "busiest"), window=30, out=tmp_path / "out").results
    learned = results[results.kind == "learned"]
    assert (set(learned.policy), results.unfinished.sum()) == ({"run", "run+busiest"}, 0)
