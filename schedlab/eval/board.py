"""Writing TensorBoard events."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams


class Board:
    """One TensorBoard run. A context manager."""

    def __init__(self, folder: Path, forget_after: int | None = None) -> None:
        """`forget_after` hides the steps that a killed run logged past its last checkpoint."""
        purge_step = None if forget_after is None else forget_after + 1
        self._writer: Any = SummaryWriter(str(folder), purge_step=purge_step, flush_secs=5)

    def __enter__(self) -> "Board":
        return self

    def __exit__(self, *error: object) -> None:
        self._writer.close()

    def log(self, figures: Mapping[str, float], step: int) -> None:
        for tag, value in figures.items():
            self._writer.add_scalar(tag, value, step)

    def describe(self, hyperparameters: Mapping[str, Any], tag: str) -> None:
        """Show the run under HParams, with the latest value of `tag`."""
        plain = {
            name: value if isinstance(value, int | float) else str(value)
            for name, value in hyperparameters.items()
        }
        # The first summary would impose this run's columns on all. Without it, TensorBoard unites them.
        for summary in hparams(plain, {tag: 0})[1:]:  # type: ignore[no-untyped-call]
            self._writer.file_writer.add_summary(summary)


def folder_name(policy: str) -> str:
    return re.sub(r"[^\w+-]+", "_", policy)[:100]
