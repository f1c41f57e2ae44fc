import pytest

from schedlab import plugins

NETS = '''
import math
from torch import relu as bend
from helpers import scaled

WIDTH = 4
TABLE = {}

def register(function):
    TABLE[function.__name__] = function
    return function

@register
def extra(x):
    return x + 1

class Net:
    """A network."""
    def forward(self, x):
        return TABLE["extra"](bend(scaled(x)) * WIDTH)

class Other:
    size = 1

if __name__ == "__main__":
    print(1)
'''
HELPERS = "def scaled(x):\n    return x / 2\n\ndef unused():\n    return 7\n\nraise SystemExit('it ran')\n"


def digest_in(folder, old="", new=""):
    folder.mkdir()
    assert old in NETS + HELPERS
    for name, text in {"nets.py": NETS, "helpers.py": HELPERS}.items():
        (folder / name).write_text(text.replace(old, new))
    return plugins.digest(f"{folder}/nets.py:Net")


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("* WIDTH", "+ WIDTH", True),
        ("WIDTH = 4", "WIDTH = 5", True),
        ("relu as", "tanh as", True),
        ("x / 2", "x / 3", True),
        ("x + 1", "x + 2", True),
        ("A network.", "Reworded.", False),
        ("WIDTH = 4", "WIDTH = (4)  # Wide enough.", False),
        ("size = 1", "size = 2", False),
        ("import math", "import os", False),
        ("return 7", "return 8", False),
        ("print(1)", "print(2)", False),
    ],
)
def test_only_what_a_name_depends_on_counts(tmp_path, old, new, counts):
    assert (digest_in(tmp_path / "before") != digest_in(tmp_path / "after", old, new)) == counts


def test_digests_stay_what_checkpoints_have_stored(tmp_path):
    assert digest_in(tmp_path / "code") == "44149acc2ed019d1"


def test_a_checkout_of_schedlab_beside_it_is_not_the_users_code(tmp_path):
    (tmp_path / "nets.py").write_text("import schedlab\nNet = schedlab.Learner\n")
    alone = plugins.digest(f"{tmp_path}/nets.py:Net")
    (tmp_path / "schedlab.py").write_text("Learner = 1\n")
    assert plugins.digest(f"{tmp_path}/nets.py:Net") == alone
