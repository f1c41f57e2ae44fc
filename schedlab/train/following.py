"""Under `torchrun` the first process leads: it alone validates and writes. The others learn as it orders.

Its messages are JSON, and weights travel as safetensors, so reading one runs nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from signal import SIGINT, SIGTERM
from typing import Any

import msgspec
import safetensors.torch
import torch

from schedlab import settings
from schedlab.agents.checkpoint import Metadata, new_agent, new_metadata
from schedlab.agents.checkpoint_file import storable
from schedlab.envs.engine import devices
from schedlab.errors import SchedlabError
from schedlab.stopping import Stop, deferred_stop, stopped_by
from schedlab.train.learner import Learner
from schedlab.train.peers import Peers
from schedlab.train.recipe import Recipe, make_recipe
from schedlab.train.surroundings import torch_set_up

# Gives the value that a process's own command has for an option, if any.
Named = Callable[[str], Any]


class Start(msgspec.Struct, tag=True):
    """All that a follower needs of a run, so that it never reads the run's folder."""

    metadata: Metadata
    device: str
    fitted: dict[str, int]
    weights: bytes
    state: bytes


class Order(msgspec.Struct, tag=True):
    iteration: int
    progress: float


class End(msgspec.Struct, tag=True):
    out: str
    config: dict[str, Any]
    steps: int


Message = Start | Order | End


def send(peers: Peers, message: Message) -> None:
    if peers.size > 1:
        peers.from_first(msgspec.json.encode(message))


def send_start(recipe: Recipe, metadata: Metadata, learner: Learner) -> None:
    if recipe.peers.size > 1:
        states = learner.agent.state_dict(), learner.state()
        tensors = (safetensors.torch.save(storable(each)) for each in states)
        send(recipe.peers, Start(metadata, recipe.device, recipe.fitted, *tensors))


def improve_together(learner: Learner, order: Order, stop: Stop) -> tuple[int, dict[str, float]]:
    """The steps of all processes, and this one's figures. A signal to any process reaches every `stop`."""
    steps, figures = learner.improve(order.iteration, order.progress)
    counts = torch.tensor([int(steps), stop.signal == SIGTERM, stop.signal == SIGINT])
    steps, terminated, interrupted = learner.task.peers.total(counts).tolist()
    if terminated or interrupted:
        stop.signal = stop.signal or (SIGTERM if terminated else SIGINT)
    return steps, figures


def follow(peers: Peers, world: str, named: Named) -> End:
    """On a signal it goes on until the first process has saved and gone."""
    with deferred_stop() as stop:
        try:
            message = _receive(peers)
            while isinstance(message, Start):
                message = _learn_along(message, _recipe(message, peers, world, named), stop)
        except SchedlabError:
            if stop.signal:
                raise stopped_by(stop.signal) from None
            raise
    assert isinstance(message, End)
    return message


def _receive(peers: Peers) -> Message:
    try:
        message: Message = msgspec.json.decode(peers.from_first(b""), type=Message)
    except msgspec.DecodeError as error:
        raise _differs(peers, f"can't read what the first sends ({error})", "version of schedlab") from None
    return message


def _learn_along(start: Start, recipe: Recipe, stop: Stop) -> Message:
    """It returns the message that ends the run."""
    task = recipe.task()
    with torch_set_up(task):
        agent = new_agent(recipe.world, recipe.settings.hidden, recipe.options.network, recipe.encoder)
        agent.load_state_dict(safetensors.torch.load(start.weights))
        learner = recipe.learner(task, agent)
        learner.restore(safetensors.torch.load(start.state))
        while isinstance(message := _receive(task.peers), Order):
            improve_together(learner, message, stop)
    return message


def _recipe(start: Start, peers: Peers, world: str, named: Named) -> Recipe:
    """It runs the files that its own command names, not those that it is told of, and no teacher."""
    first = start.metadata
    code = {option: named(option) for option in settings.code_in(first.config) if option != "imitate"}
    recipe = make_recipe(world, first.config | code)
    own = new_metadata(recipe.world, recipe.config | {"imitate": "none"}, recipe.encoder)
    if own.version != first.version:
        raise _differs(peers, f"has schedlab {own.version}, and the first {first.version}", "version")
    if own.changed_code(first):
        raise _differs(peers, "has other code than the first", "command and files")
    if not first.is_of(recipe.world):
        raise _differs(peers, "reads other jobs than the first", "files")
    devices.require(start.device)
    if start.device == devices.CUDA:
        devices.select_gpu(peers.local_rank)
    return replace(recipe, peers=peers, device=start.device, fitted=start.fitted)


def _differs(peers: Peers, how: str, what: str) -> SchedlabError:
    return SchedlabError(f"process {peers.rank} {how}. Give all the same {what}.")
