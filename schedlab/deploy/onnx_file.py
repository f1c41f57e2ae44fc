"""A policy as one ONNX file that declares its own features. docs/deploying.md gives the format."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from typing import Any

import msgspec
import torch
from torch import Tensor, nn
from torch.export import Dim

from schedlab.agents.metadata import GRAPH
from schedlab.deploy.onnx_network import OneDecision, OneState
from schedlab.deploy.portable import PortablePolicy, RlskPolicy, ScoringPolicy
from schedlab.errors import SchedlabError

FORMAT = 1
OPSET = 18
SIZES = {"candidates": "N", "candidate_node": "N", "nodes": "M", "node_part": "M", "edges": "E"}


def as_onnx(policy: PortablePolicy) -> bytes:
    try:
        import onnxscript  # noqa: F401
        from onnx_ir.passes.common import ClearMetadataAndDocStringPass
    except ModuleNotFoundError:
        raise SchedlabError("writing ONNX needs an extra: pip install 'schedlab[onnx]'.") from None
    network, inputs = _traceable(policy)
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


def declaration(policy: PortablePolicy) -> dict[str, Any]:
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


def _traceable(policy: PortablePolicy) -> tuple[nn.Module, dict[str, Tensor]]:
    """With inputs to trace it on. Their sizes differ, and exceed 1, or torch would take them as fixed."""
    if isinstance(policy, RlskPolicy):
        state = policy.features["state"]["context"]
        return OneState(policy.network, state), {"context": torch.ones(len(state), dtype=torch.float64)}
    assert isinstance(policy, ScoringPolicy)
    agent = policy.agent
    nodes = policy.features[GRAPH]["node"] if agent.reader else {}
    inputs = {
        "candidates": torch.zeros(3, max(len(kind.candidate_inputs) for kind in agent.kinds)).double(),
        "context": torch.zeros(max(len(kind.context_inputs) for kind in agent.kinds)).double(),
    }
    if len(agent.kinds) > 1:
        inputs["kind"] = torch.tensor(0)
    if nodes:
        inputs["nodes"] = torch.zeros(5, len(nodes)).double()
        for name, shape in {"edges": (7, 2), "node_part": (5,), "candidate_node": (3,)}.items():
            inputs[name] = torch.zeros(shape, dtype=torch.int64)
    return OneDecision(agent, nodes), inputs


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
