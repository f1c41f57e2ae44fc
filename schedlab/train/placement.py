"""Where a run trains: on which device, in how many environments, and over how many processes."""

from dataclasses import replace

import torch

from schedlab.envs.engine import devices
from schedlab.envs.engine.devices import AUTO, CPU, CUDA
from schedlab.errors import SchedlabError
from schedlab.eval.placement import device_for
from schedlab.train.options import LEARNERS
from schedlab.train.peers import ALONE, Peers
from schedlab.train.ppo.taped import bytes_per_env
from schedlab.train.recipe import Recipe


def placed(recipe: Recipe, peers: Peers = ALONE) -> Recipe:
    options, spreading = recipe.options, [name for name, spec in LEARNERS.items() if spec.spreads]
    if peers.size > 1 and options.agent not in spreading:
        raise SchedlabError(
            f"{options.agent} trains in one process. Leave out torchrun, or use {', '.join(spreading)}."
        )
    devices.require(options.device)
    recipe = replace(recipe, peers=peers)
    if _may_use_gpu(recipe):
        with devices.trying_gpu(options.device):
            return _on_faster_device(recipe)
    return recipe


def _on_faster_device(recipe: Recipe) -> Recipe:
    options, peers = recipe.options, recipe.peers
    devices.select_gpu(peers.local_rank)
    task, (name, size), is_es = recipe.task(), _size(recipe), options.agent == "es"
    # A population is shared among the processes, and each has its own `--envs`.
    units_per_env = peers.size / 2 if is_es else 1
    if name not in recipe.given:
        from schedlab.envs.engine.cuda.memory import fitting_envs

        fitting = fitting_envs(task.world, task.episode_length, 0 if is_es else bytes_per_env(task))
        size = int(fitting * units_per_env)
    envs = int(size / units_per_env)
    if device_for(options.device, task.world, envs, task.episode_length, task.threads) == CPU:
        return recipe
    return replace(recipe, device=CUDA, fitted={} if name in recipe.given else {name: size})


def _size(recipe: Recipe) -> tuple[str, int]:
    name = "pairs" if recipe.options.agent == "es" else "envs"
    return name, getattr(recipe.settings, name)


def _may_use_gpu(recipe: Recipe) -> bool:
    options = recipe.options
    if options.agent not in ("es", "ppo") or any(recipe.own_code):
        return False
    # A run of given steps must repeat, and timings don't. And another size would change what is learned.
    if options.device == AUTO and not options.steps and _size(recipe)[0] in recipe.given:
        return (options.agent == "es" or torch.cuda.is_available()) and not devices.why_no_gpu()
    return options.device == CUDA
