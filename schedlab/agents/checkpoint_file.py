"""A checkpoint's file: tensors in safetensors, described by JSON metadata. Loading it runs no code.

The metadata lies in the file's header under the key `schedlab`, so the two can't disagree. A copy beside it
is for reading. The key `sha256` holds a checksum of the JSON text, followed for each tensor in the order of
their names by a line break, a line such as `networks.job.bias float32 [16]`, and its bytes. A file that
doesn't match is refused as damaged. The tensors of an encoder lie under `reader.`, and those of each kind of
decision under `networks.KIND.`.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from schedlab import plugins
from schedlab.agents.graphs.registry import ENCODERS
from schedlab.agents.metadata import ARCHITECTURES, VERSION, Metadata, check
from schedlab.errors import SchedlabError
from schedlab.files import write_atomically

METADATA, CHECKSUM = "schedlab", "sha256"


class DamagedError(SchedlabError):
    """The file can't be read, as opposed to one that is whole and doesn't fit."""


class Checkpoint(NamedTuple):
    path: Path
    metadata: Metadata
    weights: dict[str, Tensor]
    learner_state: dict[str, Tensor]

    def damaged(self, reason: object) -> SchedlabError:
        return _damaged(self.path, reason)

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Building from its metadata fails only if that is damaged. A `KeyError` is torch refusing a name."""
        try:
            yield
        except SchedlabError:
            raise
        except (KeyError, ValueError) as error:
            raise self.damaged(error) from None

    def require_world(self, name: str) -> None:
        if self.metadata.world != name:
            raise SchedlabError(f"{self.path} was trained in the {self.metadata.world} world, not in {name}.")


def save(
    path: Path,
    metadata: Metadata,
    weights: dict[str, Tensor],
    learner_state: Mapping[str, Tensor] | None = None,
) -> None:
    tensors = storable(weights | {f"learner.{name}": value for name, value in (learner_state or {}).items()})
    text = msgspec.json.format(msgspec.json.encode(metadata)).decode()
    header = {METADATA: text, CHECKSUM: checksum(text, tensors)}
    write_atomically(path, safetensors.torch.save(tensors, header))
    if _may_replace(copy := path.with_suffix(".json")):
        write_atomically(copy, text.encode())


def storable(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """safetensors refuses tensors that share memory or aren't contiguous."""
    return {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}


def _may_replace(path: Path) -> bool:
    """Anything but an earlier copy may be a user's, and stays."""
    try:
        msgspec.json.decode(path.read_bytes(), type=Metadata)
    except (OSError, ValueError, RecursionError):
        return not path.is_symlink() and not path.exists()
    return True


def load(path: Path) -> Checkpoint:
    try:
        with safetensors.safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            metadata = _metadata_of(path, file.metadata() or {}, tensors)
    except SchedlabError:
        raise
    except (safetensors.SafetensorError, ValueError, RecursionError, OSError) as error:
        raise _damaged(path, error) from None
    learners = [name for name in tensors if name.startswith("learner.")]
    state = {name.removeprefix("learner."): tensors.pop(name) for name in learners}
    return Checkpoint(path, metadata, tensors, state)


def checksum(metadata: str, tensors: Mapping[str, Tensor]) -> str:
    """The same in every format, so that a damaged `format` is told from a newer one."""
    digest = hashlib.sha256(metadata.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"\n{name} {str(tensor.dtype).removeprefix('torch.')} {list(tensor.shape)}\n".encode())
        if tensor.numel():
            digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _metadata_of(path: Path, header: Mapping[str, str], tensors: Mapping[str, Tensor]) -> Metadata:
    if METADATA not in header:
        raise ValueError("it has no metadata")
    if CHECKSUM in header and header[CHECKSUM] != checksum(header[METADATA], tensors):
        raise ValueError("its checksum doesn't match")
    head = msgspec.json.decode(header[METADATA], type=_Head)
    if head.format > VERSION:
        raise SchedlabError(
            f"{path} has checkpoint format {head.format}, newer than {VERSION}. Upgrade schedlab."
        )
    # Format 1 has only the metadata. Any further key is a checksum's, damaged.
    if CHECKSUM not in header and (head.format != 1 or len(header) > 1):
        raise ValueError("it has no checksum")
    metadata = msgspec.json.decode(header[METADATA], type=Metadata)
    if metadata.architecture and metadata.architecture not in ARCHITECTURES:
        raise _unheard_of(path, "architecture", metadata.architecture)
    if metadata.encoder and not plugins.is_reference(metadata.encoder) and metadata.encoder not in ENCODERS:
        raise _unheard_of(path, "encoder", metadata.encoder)
    check(metadata)
    return metadata


def _damaged(path: Path, reason: object) -> DamagedError:
    return DamagedError(f"{path} is damaged, or not a schedlab checkpoint ({reason}).")


def _unheard_of(path: Path, what: str, name: str) -> SchedlabError:
    return SchedlabError(f"{path} needs the {what} {name!r}, which this release lacks. Upgrade schedlab.")


class _Head(msgspec.Struct):
    format: int
