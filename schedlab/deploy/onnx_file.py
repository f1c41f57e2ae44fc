"""A policy as one ONNX file that declares its own features, and makes one decision a call.

It uses only standard operators of opset 18. Features go in as they are, in their units. These are its inputs,
in which N, M and E are dynamic:

- `candidates`, float64 [N, F], has a row a candidate. The first column is 1 for Stop, and else 0.
- `context` is float64 [G]. F and G are those of the widest kind, so fill a narrower kind's with zeros.
- `kind`, an int64, is an index into the metadata's `kinds`. It is there only if there are several.
- A graph agent also takes `nodes` (float64 [M, D]), `edges` (int64 [E, 2]), `node_part` (int64 [M], each from
  0 to M - 1) and `candidate_node` (int64 [N], a node or -1). For a kind that reads no graph, M and E are 0.

It gives `scores`, float32 [N], and `choice`, the first candidate with the highest score. If a feature isn't
finite, every score is NaN and `choice` is -1. RLSK has only `context`, and scores every cluster.

The metadata holds JSON under the key `schedlab`. Its `format` is 1, and a reader should refuse a higher one.
It has the `world`, the checkpoint's `facts`, the columns of a `node`, and `kinds`: for each a `name`, its
`candidate` and `context` columns, and whether it reads the `graph`. A column has a `name`, a `unit`, a
`meaning`, and the `scale` that the file itself applies.
"""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from io import StringIO

import msgspec
import torch
from torch import Tensor, nn
from torch.export import Dim

from schedlab.agents.decisions import MASKED
from schedlab.agents.metadata import GRAPH
from schedlab.agents.network import Agent
from schedlab.agents.start.lags import Lags
from schedlab.deploy.portable import FlatPolicy, PortablePolicy, ScoringPolicy
from schedlab.envs.kinds import Feature, Kind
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


def traceable(policy: PortablePolicy) -> tuple[nn.Module, dict[str, Tensor]]:
    """The policy as one function of one decision in natural units, with inputs to trace it on.

    Their sizes differ, and exceed 1, or torch would take them as fixed.
    """
    if isinstance(policy, FlatPolicy):
        return OneState(policy), {"context": torch.ones(len(policy.state.features)).double()}
    assert isinstance(policy, ScoringPolicy)
    agent = policy.agent
    nodes = policy.features[GRAPH]["node"] if agent.reader else {}
    declared = [policy.features[kind.name] for kind in agent.kinds]
    inputs = {
        "candidates": torch.zeros(3, max(len(each["candidate"]) for each in declared)).double(),
        "context": torch.zeros(max(len(each["context"]) for each in declared)).double(),
    }
    if len(agent.kinds) > 1:
        inputs["kind"] = torch.tensor(0)
    if nodes:
        inputs["nodes"] = torch.zeros(5, len(nodes)).double()
        for name, shape in {"edges": (7, 2), "node_part": (5,), "candidate_node": (3,)}.items():
            inputs[name] = torch.zeros(shape, dtype=torch.int64)
    return OneDecision(agent, nodes, policy.lags), inputs


class Squash(nn.Module):
    """In float64, so that equal features give equal inputs wherever a runtime's SIMD loop ends."""

    scales: Tensor

    def __init__(self, features: Mapping[str, Feature]) -> None:
        super().__init__()
        scales = [feature.scale or 1 for feature in features.values()]
        self.register_buffer("scales", torch.tensor(scales, dtype=torch.float64))

    def forward(self, values: Tensor) -> Tensor:
        """Columns past its features are passed over."""
        scaled = values[..., : len(self.scales)] / self.scales
        return (scaled.sign() * (1 + scaled.abs()).log2()).float()


class OneKind(nn.Module):
    def __init__(self, kind: Kind, network: nn.Module, lags: Lags | None) -> None:
        super().__init__()
        self.network, self.has_graph, self.lags = network, kind.has_graph, lags
        self.candidates, self.context = Squash(kind.candidate_inputs), Squash(kind.context_inputs)

    def forward(self, candidates: Tensor, context: Tensor, embedded: tuple[Tensor, Tensor] | None) -> Tensor:
        lags, is_barred = self.lags(candidates, context) if self.lags else (None, None)
        candidates, context = self.candidates(candidates), self.context(context[None])
        if embedded and self.has_graph:
            candidates = torch.cat([candidates, embedded[0]], 1)
            context = torch.cat([context, embedded[1]], 1)
        if lags is not None:
            candidates = torch.cat([candidates, (1 + lags[:, None]).log2().float()], 1)
        owner = torch.zeros_like(candidates[:, 0], dtype=torch.int64)
        scores = torch.reshape(self.network(candidates, context, owner), (-1,))
        return scores if is_barred is None else torch.where(is_barred, MASKED, scores)


class OneDecision(nn.Module):
    """Every kind's network is run, and `kind` picks among their scores."""

    def __init__(self, agent: Agent, node_features: Mapping[str, Feature], lags: Mapping[str, Lags]) -> None:
        super().__init__()
        self.reader, self.nodes = agent.reader, Squash(node_features)
        # By number: the exporter pastes modules' names into Python source, and a kind's comes from the file.
        self.kinds = nn.ModuleList(
            OneKind(kind, agent.networks[kind.name], lags.get(kind.name)) for kind in agent.kinds
        )

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        stop, features = inputs["candidates"][:, :1], inputs["candidates"][:, 1:]
        candidates, embedded = torch.cat([stop, torch.where(stop == 0, features, 0)], 1), None
        if self.reader:
            graph = inputs["edges"].T, inputs["node_part"], inputs["candidate_node"]
            embedded = self.reader.read_one(self.nodes(inputs["nodes"]), *graph)
        scores, *others = [kind(candidates, inputs["context"], embedded) for kind in self.kinds]
        if others:
            scores = torch.stack([scores, *others]).index_select(0, inputs["kind"][None])[0]
        return _outputs(scores, candidates, inputs["context"], *([inputs["nodes"]] if self.reader else []))


class OneState(nn.Module):
    """It scores every action, whether that is offered or not."""

    def __init__(self, policy: FlatPolicy) -> None:
        super().__init__()
        self.network, self.context = policy.network, Squash(policy.state.features)

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        scores = self.network(self.context(inputs["context"][None]))[0]
        return _outputs(scores, inputs["context"])


def _outputs(scores: Tensor, *features: Tensor) -> tuple[Tensor, Tensor]:
    """A feature that isn't finite makes every score NaN and the choice -1, since a file can't raise."""
    zero_or_nan = torch.stack([(each - each).sum() for each in features]).sum().float()
    return scores + zero_or_nan, torch.where(zero_or_nan == 0, scores.argmax(0), -1)
