"""The options of `schedlab explain`."""

from typing import Annotated, Literal

from schedlab.settings import Settings, about


class ExplainOptions(Settings):
    job: Annotated[str | int | None, about("tell only why this job waited, or where it was put and why")] = (
        None
    )
    terms: Annotated[int, about("the most terms in the formula", ge=1, le=32)] = 8
    generations: Annotated[
        int, about("how long to tune its weights on the objective; 0 only imitates", ge=0, le=10_000)
    ] = 120
    against: Annotated[str | None, about("measure gains over this baseline, in place of the best one")] = None
    split: Annotated[Literal["test", "validation"], about("the split that the formula is judged on")] = "test"
    seed: Annotated[int, about("for the episodes that are watched and tuned on", ge=0)] = 0
    out: Annotated[str | None, about("the folder to write; by default under runs/")] = None
    network: Annotated[str | list[str] | None, about("FILE.py:NAME of the run's own network")] = None
    encoder: Annotated[str | list[str] | None, about("FILE.py:NAME of the run's own encoder")] = None
    allow_pickle: Annotated[bool, about("load a zip of Stable-Baselines3, which can run any code")] = False
    threads: Annotated[int, about("how many cores to use; all by default", ge=1, le=1024)] | None = None
