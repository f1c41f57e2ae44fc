import filecmp
import json
import shutil
import sys

import pytest

from schedlab.agents.catalogue import baselines_for
from schedlab.agents.lookup import find_one
from schedlab.envs.registry import make_world
from schedlab.train.recipe import make_recipe
from tests import toy

ENTRY_POINTS = """
[schedlab.worlds]
cards = lab_cards:Toy
torn = lab_torn:World
batch = lab_torn:World

[schedlab.policies]
batch.widest = lab_rules:widest
batch.lost = lab_rules:lost
cards.highest = lab_cards:highest

[schedlab.learners]
idle = lab_rules:Idle
wrong = lab_rules:widest
"""
RULES = '''import schedlab

def widest(job, cluster):
    """The widest job."""
    return -job.width

class Idle(schedlab.Learner):
    """Learns nothing."""

    class Settings(schedlab.Learner.Settings):
        naps: int = 1

    def improve(self, iteration, progress):
        return 1, {}
'''


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "lab-1.0.dist-info").mkdir(parents=True)
    (site / "lab-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    (site / "lab-1.0.dist-info/entry_points.txt").write_text(ENTRY_POINTS)
    (site / "lab_rules.py").write_text(RULES)
    (site / "lab_torn.py").write_text("import not_installed")
    shutil.copy(toy.__file__, site / "lab_cards.py")
    monkeypatch.syspath_prepend(site)
    yield
    for name in ("lab_rules", "lab_cards"):
        sys.modules.pop(name, None)


def test_the_list_shows_what_is_installed_and_what_is_broken(cli):
    worlds = json.loads(cli("list", "--json")[1])
    cards, batch = worlds["cards"], worlds["batch"]
    assert (cards["summary"], list(cards["installed"])) == ("Rounds of cards.", ["highest"])
    assert (batch["installed"]["widest"], batch["agents"]["idle"]) == ("The widest job.", "Learns nothing.")
    assert batch["installed"]["lost"].startswith("Broken: can't load 'batch.lost = lab_rules:lost'")
    assert batch["agents"]["wrong"].startswith("Broken: wrong must be a subclass of schedlab.Learner")
    status, output, _ = cli("list")
    assert (status, "torn is broken: can't load" in output) == (0, True)


def test_an_installed_world_takes_an_installed_learner_and_its_flags():
    recipe = make_recipe("cards", {"agent": "Idle", "naps": "3", "window": "5"})
    assert (recipe.world.name, recipe.world.splits.window) == ("cards", 5)
    assert (recipe.learner.__name__, recipe.config["agent"], recipe.config["naps"]) == ("Idle", "idle", 3)


def test_an_installed_policy_plays_when_named_and_only_then(cli, small_trace, small_world):
    assert "widest" not in baselines_for(small_world)
    for policy, out in (("widest", "by-name.csv"), ("site/lab_rules.py:widest", "by-file.csv")):
        assert cli("replay", "batch", policy, "--trace", small_trace, "--out", out)[0] == 0
    assert filecmp.cmp("by-name.csv", "by-file.csv", shallow=False)
    assert find_one(make_world("cards", {}), "highest").__name__ == "highest"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train torn", "of the package lab: ModuleNotFoundError: No module named 'not_installed'"),
        ("train crads", "Did you mean 'cards'"),
        ("train cards --agent idel", "Did you mean 'idle'"),
        ("train cards --agent wrong", "must be a subclass"),
        ("replay cards higest", "Did you mean 'highest'"),
        ("replay cards widest", "unknown policy 'widest'"),
    ],
)
def test_a_broken_or_misspelled_one_is_named(cli, command, cause):
    status, _, errors = cli(*command.split())
    assert (status, len(errors.splitlines())) == (2, 1)
    assert cause in errors
