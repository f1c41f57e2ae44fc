"""What a learner takes and supports. It imports no torch, so that help and `schedlab list` are quick."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from schedlab.agents.graphs.registry import ENCODERS
from schedlab.agents.start.formula import LEAST_MARGIN, MARGIN, MOST_MARGIN
from schedlab.errors import SchedlabError
from schedlab.plugins import world_name
from schedlab.settings import Settings, Values, about

# Limits far beyond any use. Past them, 32-bit arithmetic overflows, or a perturbation rounds to nothing.
RATE, SPREAD = {"gt": 0, "le": 1000}, {"ge": 1e-12, "le": 1000}
WEIGHT, COUNT, SHARE = {"ge": 0, "le": 10**6}, {"ge": 1, "le": 10**12}, {"ge": 0, "le": 1}

# Settings that mean the same to several learners.
Averaging = Annotated[float, about("the share of iterations that saved weights average over", **SHARE)]
Clip = Annotated[float, about("how far an update may move an action's probability", ge=1e-12, le=1e30)]
Encoder = Annotated[
    str | None, about(f"what reads a world's graph: {', '.join(ENCODERS)}, none or FILE.py:NAME")
]
Entropy = Annotated[float, about("the weight of the entropy bonus", **WEIGHT)]
Envs = Annotated[int, about("environments that step together", ge=1, le=2**17)]
GaeLambda = Annotated[float, about("how far advantages trust rewards over the critic", **SHARE)]
Gamma = Annotated[float, about("the discount over a typical step", gt=0, le=1)]
Horizon = Annotated[int, about("steps of each environment between updates", ge=2, le=4096)]
Init = Annotated[
    str, about("a run whose weights to start from, a scoring rule to start as, 'best-baseline' or 'none'")
]
LearningRate = Annotated[float, about("Adam's step size", **RATE)]
Margin = Annotated[
    float,
    about("how firmly it keeps to the rule that it starts as, in near ties", ge=LEAST_MARGIN, le=MOST_MARGIN),
]
Minibatches = Annotated[int, about("updates in a pass", **COUNT)]
Rollouts = Annotated[int, about("rollouts of each sequence", ge=2, le=256)]
Sequences = Annotated[int, about("sequences of arrivals in an iteration", ge=1, le=1024)]
Straying = Annotated[
    float, about("the share of sampled choices that differ at first from its start's", ge=1e-4, le=0.5)
]
TailWeight = Annotated[
    float, about("the weight of the root-mean-square wait beside the objective; 0 with --reward", ge=0, le=10)
]


class LearnerSettings(Settings):
    hidden: Annotated[int, about("units of the built-in network", ge=1, le=1024)] = 16
    init: Init = "none"
    margin: Margin = MARGIN
    imitate: Annotated[str, about("a policy to imitate first, 'best-baseline' or 'none'")] = "none"
    imitation_updates: Annotated[int, about("gradient steps spent on imitating it", ge=1, le=10**7)] = 300
    without: Annotated[str, about("features that the network isn't shown, with commas, or 'none'")] = "none"
    load_spread: Annotated[float, about("training scales arrival rates by up to e^±this", ge=0, le=3)] = 0.15
    episode_windows: Annotated[float, about("a training episode's length, in windows", gt=0, le=1000)] = 1.0

    @classmethod
    def with_old_defaults(cls, stored: Values) -> Values:
        stored = {"without": "none"} | stored
        return {"tail_weight": 0.0} | stored if "tail_weight" in cls.__struct_fields__ else stored


class LearnerSpec:
    """Every `Learner` is one. A subclass's docstring is its line in `schedlab list`."""

    Settings: ClassVar[type[LearnerSettings]] = LearnerSettings
    """Each field becomes a flag, and is found in `task.settings`."""
    presets: ClassVar[Mapping[str, Values]] = {}
    """Settings that `--preset NAME` puts in place of the world's."""
    worlds: ClassVar[tuple[str, ...]] = ()
    """The only worlds or rule sets that it works in, as in "edge" or "gpu.exclusive"."""
    architecture: ClassVar[str | None] = None
    """The fixed architecture that it trains, in place of networks that score candidates."""
    supports_graphs: ClassVar[bool] = False
    """If so, its `Settings` have an `encoder`."""
    supports_own_networks: ClassVar[bool] = True
    """Whether it takes `--network`."""
    corrects_a_start: ClassVar[bool] = False
    """Whether it can start as a scoring rule. In torch it must then observe through the agent's `sight`."""
    samples_its_choices: ClassVar[bool] = False
    """While it trains. Its start's scores are then sharpened, to its `straying` if it has that setting."""
    supports_cuda: ClassVar[bool] = True
    """Whether `task.simulator` and `task.endless` may put its environments on a GPU."""
    learns_on_device: ClassVar[bool] = False
    """If so, a GPU's observations stay there, for a network from `task.learning_copy`."""
    supports_torchrun: ClassVar[bool] = True
    """Whether several processes can share one run."""

    @classmethod
    def works_in(cls, world: str) -> bool:
        """In any of its rule sets."""
        return not cls.worlds or any(each.partition(".")[0] == world_name(world) for each in cls.worlds)

    @classmethod
    def require_world(cls, name: str, world: str) -> None:
        if not cls.works_in(world):
            homes = " or ".join(dict.fromkeys(each.partition(".")[0] for each in cls.worlds))
            raise SchedlabError(f"--agent {name} is for the {homes} world, not for {world}.")

    @classmethod
    def needs_graph(cls) -> bool:
        """With its default settings."""
        return cls.supports_graphs and cls.encoder_in(cls.Settings()) is not None

    @classmethod
    def refused_options(cls) -> tuple[str, ...]:
        """Those of every learner's that this one has no use for."""
        if cls.architecture:
            return "network", "imitate", "without"
        return () if cls.supports_own_networks else ("network",)

    @classmethod
    def encoder_in(cls, settings: LearnerSettings) -> str | None:
        chosen: str | None = getattr(settings, "encoder", None) if cls.supports_graphs else None
        return None if chosen == "none" else chosen
