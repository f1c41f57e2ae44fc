from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "examples" / "smallest_world.py"


@pytest.fixture(scope="session")
def source():
    """The world that the manual begins with, less its docstring."""
    return EXAMPLE.read_text().split("\n", 2)[2]


@pytest.fixture
def edited(source, tmp_path):
    """Saves that world with some of its text replaced, and gives its `FILE.py:NAME`."""

    def save(*changes):
        text = source
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "machines.py").write_text(text)
        return f"{tmp_path}/machines.py:Machines"

    return save
