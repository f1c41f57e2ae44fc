"""The option that every built-in world has."""

from typing import Annotated

from schedlab.settings import Settings, about


class Extensible(Settings, kw_only=True):
    extend: Annotated[
        str | None, about("FILE.py:NAME of your own features, measures or objective, as an Extension")
    ] = None
