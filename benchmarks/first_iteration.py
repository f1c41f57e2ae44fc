"""Runs `schedlab train` for one iteration, and prints the time of day at which it began to learn.

That is when the iteration began, plus what it spent on compiling or loading kernels.
"""

import os
import time
from collections.abc import Callable

from numba.core.event import install_timer

from schedlab import Learner
from schedlab.cli.main import main


def _once(improve: Callable[..., object]) -> Callable[..., None]:
    def improve_and_exit(*arguments: object) -> None:
        seconds = [time.time()]
        with install_timer("numba:compiler_lock", seconds.append):
            improve(*arguments)
        print(f"\n{sum(seconds)}", flush=True)
        os._exit(0)

    return improve_and_exit


def _wrap(learner: type[Learner]) -> None:
    if own := vars(learner).get("improve"):
        setattr(learner, own.__name__, _once(own))


if __name__ == "__main__":
    # Learners are imported on demand, so each is wrapped when it is defined.
    setattr(Learner, "__init_subclass__", classmethod(_wrap))  # noqa: B010
    raise SystemExit(main() or "it ended before its first iteration")
