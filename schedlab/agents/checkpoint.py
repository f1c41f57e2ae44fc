"""From a checkpoint to its agent, and all else that those who train or load one need."""

import os
import textwrap
from collections.abc import Sequence
from functools import partial
from inspect import signature

from torch import Tensor, nn

from schedlab import plugins
from schedlab.agents import fixed
from schedlab.agents.carrying import carried_over, with_features_of
from schedlab.agents.checkpoint_file import Checkpoint as Checkpoint
from schedlab.agents.checkpoint_file import DamagedError as DamagedError
from schedlab.agents.checkpoint_file import load as load
from schedlab.agents.checkpoint_file import save as save
from schedlab.agents.graphs.reader import GraphReader
from schedlab.agents.graphs.registry import find_encoder
from schedlab.agents.layers import Head, ScaledInputs
from schedlab.agents.metadata import ARCHITECTURES, GRAPH, STATE, kinds_in
from schedlab.agents.metadata import VERSION as VERSION
from schedlab.agents.metadata import Metadata as Metadata
from schedlab.agents.metadata import Point as Point
from schedlab.agents.network import Agent
from schedlab.agents.own_code import code_for
from schedlab.agents.policy import OwnCode
from schedlab.agents.provenance import new_metadata as new_metadata
from schedlab.agents.run_folder import checkpoints
from schedlab.agents.scorer import Scorer, add_start
from schedlab.envs.extension.world import showing, shown_in
from schedlab.envs.kinds import Kind
from schedlab.envs.world import World
from schedlab.errors import SchedlabError
from schedlab.files import PathLike


def sole_checkpoint(path: PathLike) -> Checkpoint:
    first, *others = checkpoints(path)
    if others:
        raise SchedlabError(f"{os.fspath(path)} holds several seeds. Name one, such as {first.parent}.")
    return load(first)


def new_agent(world: World, hidden: int, network: str | None, encoder: str | None = None) -> Agent:
    """With the built-in network, or with the user's `FILE.py:NAME`. Without an encoder, it sees no graph."""
    graph = world.rules.graph
    if encoder is not None and graph is None:
        raise SchedlabError(f"the {world.name} world has no graph for the encoder '{encoder}' to read.")
    reader = _new_reader(len(graph.node_inputs), encoder) if graph and encoder is not None else None
    return _new_agent(world.rules.kinds, hidden, network, reader)


def _new_agent(kinds: Sequence[Kind], hidden: int, network: str | None, reader: GraphReader | None) -> Agent:
    if network is None:
        return Agent(kinds, partial(Scorer, hidden=hidden), reader, partial(Head, hidden=hidden))
    make = plugins.load(network)
    with plugins.blaming(network, hint="A network is made as Net(candidate_features, context_features)."):
        agent = Agent(kinds, make, reader)
    with plugins.blaming(network, hint="A network is called as forward(candidates, context, owner)."):
        for each in agent.networks.values():
            signature(each.forward).bind("candidates", "context", "owner")
    return agent


def _new_reader(features: int, encoder: str) -> GraphReader:
    if not plugins.is_reference(encoder):
        return GraphReader(features, find_encoder(encoder))
    make = plugins.load(encoder)
    with plugins.blaming(encoder, hint="An encoder is Net(node_features, width)(nodes, edge_index)."):
        reader = GraphReader(features, make)
        signature(reader.encoder.forward).bind("nodes", "edge_index")
    return reader


def restore_agent(checkpoint: Checkpoint, world: World, own: OwnCode) -> Agent:
    """A checkpoint names the user's code that it was trained with, but can't make it run."""
    checkpoint.require_world(world.name)
    seen = showing(world, shown_in(world).as_trained(checkpoint.metadata.own_features, checkpoint.path))
    checkpoint = carried_over(checkpoint, seen)
    if checkpoint.metadata.changed_inputs(seen):
        raise SchedlabError(f"{checkpoint.path} {_misfit(checkpoint.metadata, seen)}.")
    if seen is not world:
        checkpoint = with_features_of(checkpoint, world, "Give the --extend that it had, or use --imitate.")
    metadata, hidden = checkpoint.metadata, checkpoint.metadata.hidden
    if metadata.architecture:
        with checkpoint.checking():
            agent: Agent = fixed.architecture(metadata.architecture).restored(world, hidden, metadata.facts)
    else:
        agent = new_agent(world, hidden, *code_for(checkpoint.path, metadata, own))
        add_start(agent, metadata.start)
    fill(agent, checkpoint)
    return agent


def restore_from_metadata(checkpoint: Checkpoint, own: OwnCode) -> Agent:
    """Like `restore_agent`, but without a world, and not for a fixed architecture."""
    metadata = checkpoint.metadata
    network, encoder = code_for(checkpoint.path, metadata, own)
    reader = _new_reader(len(metadata.inputs[GRAPH]["node"]), encoder) if encoder else None
    with checkpoint.checking():
        agent = _new_agent(kinds_in(metadata, checkpoint.weights), metadata.hidden, network, reader)
        add_start(agent, metadata.start)
    fill(agent, checkpoint)
    return agent


def fill(network: nn.Module, checkpoint: Checkpoint) -> None:
    """Give it the checkpoint's weights. With a NaN among them, it would always take the first candidate."""
    expected = network.state_dict()
    for name, weights in checkpoint.weights.items():
        if name in expected and weights.dtype != expected[name].dtype:
            raise checkpoint.damaged(f"{name} holds {weights.dtype}, not {expected[name].dtype}")
    try:
        network.load_state_dict(checkpoint.weights)
    except RuntimeError as error:
        reason = str(error).splitlines()[1].strip()
        raise SchedlabError(f"{checkpoint.path} doesn't fit the network. {reason[:200]}") from None
    numbers: dict[str, Tensor] = dict(network.named_parameters())
    for name, module in network.named_modules():
        if isinstance(module, ScaledInputs):
            centre, spread = (f"{name}.{each}".removeprefix(".") for each in ("centre", "spread"))
            numbers |= {centre: module.centre, spread: module.spread}
            if (module.spread <= 0).any():
                raise checkpoint.damaged(f"{spread} must be above 0")
    for name, values in numbers.items():
        if not values.isfinite().all():
            raise checkpoint.damaged(f"{name} holds NaN or infinity")


def _misfit(metadata: Metadata, world: World) -> str:
    if metadata.architecture and ARCHITECTURES[metadata.architecture].world:
        kind = fixed.architecture(metadata.architecture)
        trained, here = len(metadata.inputs.get(STATE, {}).get("context", ())), len(kind.inputs(world))
        if trained != here:
            return (
                f"was trained on {kind.size(trained)}, and {metadata.architecture} fits no other number. "
                f"Train it again for {kind.size(here)}"
            )
    if (scenario := metadata.config.get("scenario")) != (asked := getattr(world.options, "scenario", None)):
        return f"was trained in the scenario {scenario}, whose features aren't those of {asked}"
    changed = textwrap.shorten(", ".join(metadata.changed_inputs(world)), 200, placeholder=" ...")
    return f"was trained on other features than the {world.name} world has. These differ: {changed}"
