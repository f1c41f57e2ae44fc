"""A policy as one ONNX file that declares its own features. docs/deploying.md gives the format."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO

import msgspec
import torch
from torch.export import Dim

from schedlab.agents.metadata import GRAPH
from schedlab.deploy.onnx_network import traceable
from schedlab.deploy.portable import PortablePolicy, ScoringPolicy
from schedlab.errors import SchedlabError
from schedlab.progress import log

FORMAT = 1
OPSET = 18
SIZES = {"candidates": "N", "candidate_node": "N", "nodes": "M", "node_part": "M", "edges": "E"}


def as_onnx(policy: PortablePolicy) -> bytes:
    try:
        import onnxscript  # noqa: F401
        from onnx_ir.passes.common import ClearMetadataAndDocStringPass
    except ModuleNotFoundError:
        raise SchedlabError("writing ONNX needs an extra: pip install 'schedlab[onnx]'.") from None
    log.info("Tracing the network for ONNX…")  # Now, since logging is off meanwhile.
    network, inputs = traceable(policy)
    sizes = {size: Dim(size) for size in SIZES.values()}
    shapes = {name: {0: sizes[SIZES[name]]} if name in SIZES else None for name in inputs}
    try:
        with _quietly():
            program = torch.onnx.export(
                network.eval(),
                (),
                kwargs={"inputs": inputs},
                input_names=list(inputs),
                output_names=["scores", "choice"],
                dynamic_shapes={"inputs": shapes},
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        raise SchedlabError(f"torch can't write this network as ONNX: {reason[:300]}") from error
    assert program is not None
    # Rather than fail, the exporter fixes a size at that of the traced input.
    for given in program.model.graph.inputs:
        if given.name in SIZES and given.shape and given.shape.is_static(0):
            raise SchedlabError(
                f"torch can't write this network as ONNX for any number of {given.name}. "
                "Use shape[0] for len(), and don't loop over rows."
            )
    # The exporter notes each operation's source, with the paths of this machine.
    ClearMetadataAndDocStringPass()(program.model)
    program.model.metadata_props["schedlab"] = msgspec.json.encode(declaration(policy)).decode()
    return bytes(program.model_proto.SerializeToString())


def declaration(policy: PortablePolicy) -> dict[str, object]:
    listed = dict(policy.metadata.inputs)
    nodes = listed.pop(GRAPH)["node"] if policy.metadata.encoder else None
    kinds = policy.agent.kinds if isinstance(policy, ScoringPolicy) else ()
    graphed = {kind.name for kind in kinds if kind.has_graph and nodes}
    return {
        "format": FORMAT,
        "world": policy.world,
        "kinds": [
            {"name": name, "candidate": [], **parts, "graph": name in graphed}
            for name, parts in listed.items()
        ],
        "node": nodes or [],
        "facts": policy.metadata.facts,
    }


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter's remarks are about its own workings, and a failure prints the whole graph."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
            yield
    finally:
        logging.disable(before)
