"""Writing TensorBoard events."""

import re
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import hparams

from schedlab.files import writing


class Board:
    """One TensorBoard run. `SummaryWriter` would write from a thread, where a full disk is a traceback."""

    def __init__(self, folder: Path, forget_after: int | None = None) -> None:
        """`forget_after` hides the steps that a killed run logged past its last checkpoint."""
        # TensorBoard reads a folder's files in the order of their names.
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        self._path = folder / f"events.out.tfevents.{seconds}.{nanoseconds:09}.{secrets.token_hex(4)}"
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._write(file_version="brain.Event:2")
        if forget_after is not None:
            self._write(step=forget_after + 1, session_log=SessionLog(status=SessionLog.START))

    def log(self, figures: Mapping[str, float], step: int) -> None:
        values = [Summary.Value(tag=tag, simple_value=float(value)) for tag, value in figures.items()]
        self._write(step=step, summary=Summary(value=values))

    def describe(self, hyperparameters: Mapping[str, Any], tag: str) -> None:
        """Show the run under HParams, with the latest value of `tag`."""
        plain = {
            name: value if isinstance(value, int | float) else str(value)
            for name, value in hyperparameters.items()
        }
        # The first summary would impose this run's columns on all. Without it, TensorBoard unites them.
        for summary in hparams(plain, {tag: 0})[1:]:  # type: ignore[no-untyped-call]
            self._write(summary=summary)

    def _write(self, **fields: Any) -> None:
        with writing(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


def folder_name(policy: str) -> str:
    return re.sub(r"[^\w+-]+", "_", policy)[:100]
