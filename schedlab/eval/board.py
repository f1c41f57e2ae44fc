"""Writing TensorBoard events."""

import re
import secrets
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboard.plugins.hparams.api_pb2 import STATUS_SUCCESS
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.summary.writer.record_writer import RecordWriter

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

    def log(self, metrics: Mapping[str, float], step: int) -> None:
        values = [Summary.Value(tag=tag, simple_value=float(value)) for tag, value in metrics.items()]
        self._write(step=step, summary=Summary(value=values))

    def describe(self, hyperparameters: Mapping[str, object]) -> None:
        """Show the run under HParams."""
        start, end = HParamsPluginData(), HParamsPluginData(session_end_info={"status": STATUS_SUCCESS})
        for name, value in hyperparameters.items():
            cell = start.session_start_info.hparams[name]
            if isinstance(value, int | float):
                cell.number_value = value
            else:
                cell.string_value = str(value)
        # Given no list of columns, TensorBoard unites those of all runs, and lists every metric.
        for name, data in {"session_start_info": start, "session_end_info": end}.items():
            about = SummaryMetadata(
                plugin_data={"plugin_name": "hparams", "content": data.SerializeToString()}
            )
            self._write(summary=Summary(value=[Summary.Value(tag=f"_hparams_/{name}", metadata=about)]))

    def _write(self, **fields: object) -> None:
        with writing(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


def folder_name(policy: str) -> str:
    return re.sub(r"[^\w+-]+", "_", policy)[:100]
