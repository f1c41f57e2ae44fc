"""Under `torchrun` rank 0 alone validates and writes. The worker ranks learn as it orders.

The messages are JSON, and weights travel as safetensors, so reading one runs nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from signal import SIGINT, SIGTERM

import msgspec
import safetensors.torch
import torch
from torch.nn.utils import parameters_to_vector

from schedlab import settings
from schedlab.agents.checkpoint import Metadata, new_metadata
from schedlab.agents.checkpoint_file import storable
from schedlab.agents.metadata import BEGINNINGS
from schedlab.agents.scorer import add_start
from schedlab.envs.engine import devices
from schedlab.errors import SchedlabError
from schedlab.stopping import Stop, deferred_stop, stopped_by
from schedlab.train.learner import Learner, torch_set_up
from schedlab.train.processes import Processes
from schedlab.train.recipe import NONE, Recipe, make_recipe

# Processors of different makes may round differently.
WEIGHT_TOLERANCE = 1e-3
# Gives the value that a process's own command has for an option, if any.
Named = Callable[[str], object]


class Start(msgspec.Struct, tag=True):
    """All that a worker needs of a run, so that it never reads the run's folder."""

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
    config: settings.Values
    steps: int


Message = Start | Order | End


def send(processes: Processes, message: Message) -> None:
    if processes.size > 1:
        processes.broadcast(msgspec.json.encode(message))


def send_start(recipe: Recipe, metadata: Metadata, learner: Learner) -> None:
    if recipe.processes.size > 1:
        states = learner.agent.state_dict(), learner.state()
        tensors = (safetensors.torch.save(storable(each)) for each in states)
        send(recipe.processes, Start(metadata, recipe.device, recipe.fitted, *tensors))
        _share_gradients(learner)


def _share_gradients(learner: Learner) -> None:
    if learner.averages_gradients:
        learner.task.gradients.share(learner.named_optimisers().values())


def improve_together(learner: Learner, order: Order, stop: Stop) -> tuple[int, dict[str, float]]:
    """The steps of all processes, and this one's metrics. A signal to any process reaches every `stop`."""
    steps, metrics = learner.improve(order.iteration, order.progress)
    if learner.task.processes.size == 1:
        return int(steps), metrics
    learner.task.gradients.finish()
    _require_equal_weights(learner)
    counts = torch.tensor([int(steps), stop.signal == SIGTERM, stop.signal == SIGINT])
    steps, terminated, interrupted = learner.task.processes.total(counts).tolist()
    if terminated or interrupted:
        stop.signal = stop.signal or (SIGTERM if terminated else SIGINT)
    return steps, metrics


def _require_equal_weights(learner: Learner) -> None:
    """Otherwise the workers' steps would be counted, and what they learn thrown away."""
    own, processes = parameters_to_vector(learner.agent.parameters()).detach(), learner.task.processes
    mean = processes.total(own) / processes.size
    if ((own - mean).abs() > WEIGHT_TOLERANCE * (1 + mean.abs())).any():
        raise SchedlabError(
            f"{type(learner).__name__} gives each process other weights. Under torchrun, change them only "
            "by the optimisers that are its attributes, or keep them equal through task.processes."
        )


def work(processes: Processes, world: str, named: Named) -> End:
    """On a signal it goes on until the first process has saved and gone."""
    with deferred_stop() as stop:
        try:
            message = _receive(processes)
            while isinstance(message, Start):
                message = _learn_along(message, _recipe(message, processes, world, named), stop)
        except SchedlabError:
            if stop.signal:
                raise stopped_by(stop.signal) from None
            raise
    assert isinstance(message, End)
    return message


def _receive(processes: Processes) -> Message:
    try:
        message: Message = msgspec.json.decode(processes.broadcast(b""), type=Message)
    except msgspec.DecodeError as error:
        raise _differs(
            processes, f"can't read what the first sends ({error})", "version of schedlab"
        ) from None
    return message


def _learn_along(start: Start, recipe: Recipe, stop: Stop) -> Message:
    """It returns the message that ends the run."""
    task = recipe.task()
    with torch_set_up(task):
        agent = recipe.untrained_agent(task)
        add_start(agent, start.metadata.start)
        agent.load_state_dict(safetensors.torch.load(start.weights))
        learner = recipe.learner_of(task, agent)
        learner.restore(safetensors.torch.load(start.state))
        _share_gradients(learner)
        # Otherwise a learner that samples with torch would explore alike in every worker.
        torch.manual_seed(int(task.rng(start.metadata.iterations).spawn(1)[0].integers(2**62)))
        while isinstance(message := _receive(task.processes), Order):
            improve_together(learner, message, stop)
    return message


def _recipe(start: Start, processes: Processes, world: str, named: Named) -> Recipe:
    """It runs the files that its own command names, not those that it is told of, and no teacher."""
    first = start.metadata
    code = {option: named(option) for option in settings.code_in(first.config) if option not in BEGINNINGS}
    recipe = make_recipe(world, first.config | code)
    config = recipe.config | dict.fromkeys(BEGINNINGS, NONE)
    own = new_metadata(recipe.world, config, recipe.encoder, traces=recipe.worlds)
    if own.version != first.version:
        raise _differs(processes, f"has schedlab {own.version}, and the first {first.version}", "version")
    if own.changed_code(first):
        raise _differs(processes, "has other code than the first", "command and files")
    if not first.is_of(recipe.world) or first.traces != own.traces:
        raise _differs(processes, "reads other jobs than the first", "files")
    devices.require(start.device)
    if start.device == devices.CUDA:
        devices.select_gpu(processes.local_rank)
    return replace(recipe, processes=processes, device=start.device, fitted=start.fitted)


def _differs(processes: Processes, how: str, what: str) -> SchedlabError:
    return SchedlabError(f"process {processes.rank} {how}. Give all the same {what}.")
