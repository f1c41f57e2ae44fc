"""The options that `sweep` adds to those of `train`. They import no torch, so that help is quick."""

from typing import Annotated

from schedlab.settings import Settings, about

DEFAULT_SEEDS, MOST_SETTINGS = 2, 1000
VARY_HELP = (
    "an option of train and its values, as in sigma=0.1,0.2, or a range to search, as in sigma=0.01..1:log; "
    "repeat it for several"
)


class SweepOptions(Settings):
    vary: Annotated[list[str] | None, about(VARY_HELP)] = None
    trials: (
        Annotated[
            int, about("let Optuna pick this many settings, in place of the grid", ge=1, le=MOST_SETTINGS)
        ]
        | None
    ) = None
