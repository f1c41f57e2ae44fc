"""Writing and reading TensorBoard events."""

import hashlib
import io
import os
import re
import secrets
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary, SummaryMetadata
from tensorboard.compat.proto.tensor_pb2 import TensorProto
from tensorboard.plugins.hparams.api_pb2 import STATUS_SUCCESS
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.summary.writer.record_writer import RecordWriter

from schedlab import plugins, settings
from schedlab.files import writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EVENTS = "events.out.tfevents"
PICTURE_DPI = 100


class Board:
    """One TensorBoard run. `SummaryWriter` would write from a thread, where a full disk is a traceback."""

    def __init__(self, folder: Path, forget_after: int | None = None) -> None:
        """`forget_after` hides the steps that a killed run logged past its last checkpoint."""
        # TensorBoard reads a folder's files in the order of their names.
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        self._path = folder / f"{EVENTS}.{seconds}.{nanoseconds:09}.{secrets.token_hex(4)}"
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._write(file_version="brain.Event:2")
        # TensorBoard forgets only from a folder's second start on, so the first is logged too.
        first_step = 0 if forget_after is None else forget_after + 1
        self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def log(self, metrics: Mapping[str, float], step: int) -> None:
        values = [Summary.Value(tag=tag, simple_value=float(value)) for tag, value in metrics.items()]
        self._write(step=step, summary=Summary(value=values))

    def show(self, tag: str, figure: "Figure", step: int) -> None:
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=PICTURE_DPI)
        width, height = (round(inches * PICTURE_DPI) for inches in figure.get_size_inches())
        image = Summary.Image(width=width, height=height, encoded_image_string=png.getvalue())
        self._write(step=step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def tell(self, tag: str, text: str) -> None:
        """Under Text. It is indented, so that Markdown leaves it as it is."""
        block = "\n".join(f"    {line}" for line in text.splitlines())
        tensor = TensorProto(dtype="DT_STRING", string_val=[block.encode(errors="replace")])
        about = SummaryMetadata(plugin_data={"plugin_name": "text"})
        self._write(summary=Summary(value=[Summary.Value(tag=tag, tensor=tensor, metadata=about)]))

    def describe(self, hyperparameters: Mapping[str, object], group: str = "") -> None:
        """Show the run under HParams. The runs of one `group` share a row, which has their means."""
        start, end = HParamsPluginData(), HParamsPluginData(session_end_info={"status": STATUS_SUCCESS})
        start.session_start_info.group_name = group
        for name, value in hyperparameters.items():
            cell = start.session_start_info.hparams[name]
            if isinstance(value, int | float):
                cell.number_value = value
            else:
                cell.string_value = brief(name, value)
        # Given no list of columns, TensorBoard unites those of all runs, and lists every metric.
        for name, data in {"session_start_info": start, "session_end_info": end}.items():
            about = SummaryMetadata(
                plugin_data={"plugin_name": "hparams", "content": data.SerializeToString()}
            )
            self._write(summary=Summary(value=[Summary.Value(tag=f"_hparams_/{name}", metadata=about)]))

    def _write(self, **fields: object) -> None:
        with writing(self._path), self._path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


def scalars_in(folder: Path) -> dict[str, dict[int, float]]:
    """By tag and step, as TensorBoard shows them. A file that a kill cut short counts as far as it goes."""
    scalars: dict[str, dict[int, float]] = defaultdict(dict)
    if any(folder.glob(f"{EVENTS}.*")):
        from tensorboard.backend.event_processing.event_accumulator import SCALARS, EventAccumulator

        # Its own purging would print a warning.
        events = EventAccumulator(str(folder), {SCALARS: 0}, purge_orphaned_data=False).Reload()
        for tag in events.Tags()[SCALARS]:
            points = scalars[tag]
            for each in events.Scalars(tag):
                while points and next(reversed(points)) >= each.step:  # A resume went back.
                    points.popitem()
                points[each.step] = each.value
    return scalars


def group_name(name: str, folder: Path) -> str:
    """For a row under HParams. Folders in different places may hold runs of one name."""
    return f"{name} #{hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:6]}"


def brief(name: str, value: object) -> str:
    """An option's value, without the folders of its files."""
    if isinstance(value, list | Mapping):
        return ", ".join(brief(name, each) for each in value)
    text = str(value)
    if settings.is_path(name, value) or plugins.is_reference(text) or Path(text).is_absolute():
        return Path(text).name
    return text


def folder_name(name: str) -> str:
    """A dot stays only inside a word, so that no name leads out of its folder."""
    return re.sub(r"(?:[^\w+=,.-]|(?<!\w)\.|\.(?!\w))+", "_", name[:100])
