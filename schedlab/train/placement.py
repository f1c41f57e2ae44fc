"""Where a run trains: on which device, in how many environments, and over how many processes."""

from dataclasses import replace

from schedlab.envs.engine import devices
from schedlab.envs.engine.devices import AUTO, CUDA
from schedlab.errors import SchedlabError
from schedlab.eval.placement import device_for
from schedlab.train.processes import ALONE, Processes
from schedlab.train.recipe import Recipe
from schedlab.train.registry import LEARNERS, spec_of


def placed(recipe: Recipe, processes: Processes = ALONE) -> Recipe:
    options = recipe.options
    if processes.size > 1 and not recipe.learner.supports_torchrun:
        others = ", ".join(name for name in LEARNERS if spec_of(name).supports_torchrun)
        raise SchedlabError(f"{options.agent} trains in one process. Leave out torchrun, or use {others}.")
    devices.require(options.device)
    recipe = replace(recipe, processes=processes)
    if _may_use_gpu(recipe):
        with devices.trying_gpu(options.device):
            return _on_faster_device(recipe)
    return recipe


def _may_use_gpu(recipe: Recipe) -> bool:
    options, learner = recipe.options, recipe.learner
    # A run of given steps must repeat, and timings don't. And another size would change what is learned.
    may_choose = options.device == AUTO and not options.steps and learner.size_setting in recipe.given
    is_wanted = options.device == CUDA or (may_choose and not devices.why_no_gpu())
    return is_wanted and learner.can_use_cuda(options, recipe.settings)


def _on_faster_device(recipe: Recipe) -> Recipe:
    devices.select_gpu(recipe.processes.local_rank)
    if not (name := recipe.learner.size_setting):
        return replace(recipe, device=CUDA)
    task = recipe.task()
    envs_per_unit, more_bytes = recipe.learner.gpu_needs(task)
    if name not in recipe.given:
        from schedlab.envs.engine.cuda.memory import fitting_envs

        size = round(fitting_envs(task.world, task.episode_length, more_bytes) / envs_per_unit)
        return replace(recipe, device=CUDA, fitted={name: max(1, size)})
    envs = round(getattr(recipe.settings, name) * envs_per_unit)
    device = device_for(recipe.options.device, task.world, envs, task.episode_length, task.threads)
    return replace(recipe, device=device)
