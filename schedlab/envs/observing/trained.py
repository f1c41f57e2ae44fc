"""What an observer is told of the policy that it serves."""

from collections.abc import Mapping
from typing import Any, Protocol

# A value as a checkpoint's metadata stores it.
Json = Any


class Trained(Protocol):
    """A checkpoint's metadata has these."""

    @property
    def config(self) -> Mapping[str, Json]: ...
    @property
    def facts(self) -> Mapping[str, Json]: ...
    @property
    def features(self) -> Mapping[str, Mapping[str, Mapping[str, object]]]: ...
    @property
    def encoder(self) -> str | None: ...
    @property
    def architecture(self) -> str | None: ...
