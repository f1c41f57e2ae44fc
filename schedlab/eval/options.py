"""The options of the commands that judge policies."""

from typing import Annotated, Literal

from schedlab.settings import Compute, about


class ReplayOptions(Compute):
    out: Annotated[str | None, about("where to write; by default under runs/")] = None
    network: Annotated[str | list[str] | None, about("FILE.py:NAME of each run's own network")] = None
    encoder: Annotated[str | list[str] | None, about("FILE.py:NAME of each run's own encoder")] = None


class CompareOptions(ReplayOptions):
    split: Annotated[
        Literal["test", "validation", "train", "all"], about("the split to compare on; iterate on validation")
    ] = "test"
