"""The options of `schedlab export`."""

from typing import Annotated

from schedlab.settings import Settings, about


class ExportOptions(Settings):
    out: Annotated[
        str | None,
        about("the .onnx file to write, or .yaml for a scheduler's settings; by default under runs/"),
    ] = None
    scheduler_name: Annotated[
        str, about("in YAML, the schedulerName that pods give to use it", min_length=1, max_length=253)
    ] = "schedlab"
    network: Annotated[str | None, about("FILE.py:NAME of your own network, for runs trained with it")] = None
    encoder: Annotated[str | None, about("FILE.py:NAME of your own encoder, for runs trained with it")] = None
