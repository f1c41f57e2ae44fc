"""`schedlab train`"""

import shlex
from collections import defaultdict
from typing import Any

import schedlab
from schedlab import settings
from schedlab.cli.parsing import add_command, add_config, add_options, add_world
from schedlab.envs.registry import WORLDS, world_options
from schedlab.train.options import LEARNERS, LearnerSettings, TrainOptions
from schedlab.train.presets import preset


def add_to(commands: Any) -> None:
    parser = add_command(commands, "train", "train an agent", run)
    add_options(parser, TrainOptions)
    add_config(parser)
    add_world(parser)
    defaults = _defaults_by_learner()
    add_options(parser.add_argument_group("every agent"), LearnerSettings, defaults)
    learners = parser.add_argument_group("some agents")
    for spec in LEARNERS.values():
        add_options(learners, spec.settings, defaults)


def _defaults_by_learner() -> dict[str, str]:
    """As "0.1 for es, 0.3 for ppo", with the first world's preset."""
    tuned = preset(next(iter(WORLDS)))
    owners: dict[str, dict[Any, list[str]]] = defaultdict(lambda: defaultdict(list))
    for learner, spec in LEARNERS.items():
        for name, value in settings.as_dict(settings.build(spec.settings, tuned.get(learner, {}))).items():
            owners[name][value].append(learner)
    return {
        name: ", ".join(
            f"{value}" if len(learners) == len(LEARNERS) else f"{value} for {' and '.join(learners)}"
            for value, learners in values.items()
        )
        for name, values in owners.items()
    }


def run(world: str, **options: Any) -> None:
    training = schedlab.train_agent(world, **options)
    usual = settings.as_dict(world_options(world)())
    command = ["schedlab", "compare", world, str(training.out)]
    for name in (*world_options(world).__struct_fields__, "network"):
        if training.config.get(name) != usual.get(name):
            command += [settings.flag(name), str(options.get(name, training.config[name]))]
    print(f"Compare it:   {shlex.join(command)}")
    print(f"TensorBoard:  tensorboard --logdir {shlex.quote(str(training.out))}")
