"""The options of training and of each built-in learner. They import no torch, so that help is quick."""

from typing import Annotated, NamedTuple

from schedlab.settings import Compute, Settings, about

DEFAULT_MINUTES = 3.0
# Limits far beyond any use. Past them, 32-bit arithmetic overflows, or a perturbation rounds to nothing.
RATE, SPREAD = {"gt": 0, "le": 1000}, {"ge": 1e-12, "le": 1000}
WEIGHT, COUNT = {"ge": 0, "le": 10**6}, {"ge": 1, "le": 10**12}

Encoder = Annotated[
    str | None, about("what reads a world's graph: decima, kais, gatv2, gin, edgeless, none or FILE.py:NAME")
]


class BenchOptions(Compute):
    seconds: Annotated[float, about("how long to time each figure", gt=0, le=3600)] = 3.0
    baseline: Annotated[str | None, about("who plays whole episodes; by default, what sites run today")] = (
        None
    )
    agent: Annotated[str | None, about("the learner whose training is timed; each world has a default")] = (
        None
    )


class TrainOptions(Compute):
    out: Annotated[str | None, about("the run folder; by default under runs/")] = None
    resume: Annotated[bool, about("go on with the run in --out")] = False
    agent: Annotated[str | None, about("a learner's name, or FILE.py:NAME; each world has a default")] = None
    minutes: Annotated[float, about("how long to train; 3 unless --steps is given", gt=0, le=1e6)] | None = (
        None
    )
    steps: (
        Annotated[int, about("how many decisions to train on; such a run repeats exactly", ge=1, le=10**18)]
        | None
    ) = None
    seed: Annotated[int, about("the run's seed", ge=0, le=2**32)] = 0
    seeds: (
        Annotated[int, about("train this many seeds in turn, each for the whole budget", ge=1, le=1000)]
        | None
    ) = None
    network: Annotated[str | None, about("FILE.py:NAME of a torch network of your own")] = None
    reward: Annotated[str | None, about("FILE.py:NAME of a reward of your own")] = None
    validations: Annotated[int, about("how often to validate and save, in the whole run", ge=1, le=10**4)] = (
        20
    )


class LearnerSettings(Settings):
    hidden: Annotated[int, about("units of the built-in network", ge=1, le=1024)] = 16
    imitate: Annotated[str, about("a policy to imitate first, 'best-baseline' or 'none'")] = "none"
    imitation_updates: Annotated[int, about("gradient steps spent on imitating it", ge=1, le=10**7)] = 300
    load_spread: Annotated[float, about("training scales arrival rates by up to e^±this", ge=0, le=3)] = 0.15
    episode_windows: Annotated[float, about("a training episode's length, in windows", gt=0, le=1000)] = 1.0


class EsSettings(LearnerSettings):
    pairs: Annotated[int, about("mirrored pairs in a generation; a card fits its own", ge=1, le=2**20)] = 64
    sigma: Annotated[float, about("the size of perturbations", **SPREAD)] = 0.1
    learning_rate: Annotated[float, about("Adam's step size", **RATE)] = 0.02
    weight_decay: Annotated[float, about("pulls weights towards zero", **WEIGHT)] = 0.0
    averaging: Annotated[
        float, about("the share of generations that saved weights average over", ge=0, le=1)
    ] = 0.2


class MixtureSettings(EsSettings):
    experts: Annotated[
        str | None, about("the baselines to choose from, with commas; else four are picked")
    ] = None
    pairs: Annotated[int, about("mirrored pairs in a generation", ge=1, le=2**20)] = 16
    sigma: Annotated[float, about("the size of perturbations", **SPREAD)] = 0.3
    learning_rate: Annotated[float, about("Adam's step size", **RATE)] = 0.1


class GradientSettings(LearnerSettings):
    envs: Annotated[int, about("environments that step together", ge=1, le=2**17)] = 256
    horizon: Annotated[int, about("steps of each between updates", ge=2, le=4096)] = 64
    epochs: Annotated[int, about("passes over each rollout", **COUNT)] = 2
    minibatches: Annotated[int, about("updates in a pass", **COUNT)] = 4
    learning_rate: Annotated[float, about("Adam's step size", **RATE)] = 0.003
    gamma: Annotated[float, about("the discount over a typical step", gt=0, le=1)] = 0.99
    gae_lambda: Annotated[float, about("how far advantages trust rewards over the critic", ge=0, le=1)] = 0.95
    clip: Annotated[float, about("how far an update may move an action's probability", ge=1e-12, le=1e30)] = (
        0.2
    )
    entropy: Annotated[float, about("the weight of the entropy bonus", **WEIGHT)] = 0.0


class PpoSettings(GradientSettings):
    encoder: Encoder = None
    averaging: Annotated[float, about("the share of updates that saved weights average over", ge=0, le=1)] = (
        0.2
    )
    anchor: Annotated[float, about("after --imitate, the penalty on drifting from its result", **WEIGHT)] = (
        0.02
    )
    critic_head_start: Annotated[
        int, about("after --imitate, rollouts that only the critic learns from", ge=0, le=10**12)
    ] = 5


class DecimaSettings(LearnerSettings):
    encoder: Encoder = "decima"
    sequences: Annotated[int, about("job sequences in an iteration", ge=1, le=1024)] = 16
    rollouts: Annotated[int, about("rollouts of each sequence", ge=2, le=256)] = 8
    minibatches: Annotated[int, about("updates in a pass", **COUNT)] = 16
    learning_rate: Annotated[float, about("Adam's step size", **RATE)] = 0.003
    clip: Annotated[float, about("how far an update may move an action's probability", ge=1e-12, le=1e30)] = (
        0.2
    )
    entropy: Annotated[float, about("the weight of the entropy bonus", **WEIGHT)] = 0.0
    lookahead_seconds: Annotated[
        float, about("simulated time that discounts by e; 0 for none", ge=0, le=1e30)
    ] = 30.0
    first_horizon: Annotated[
        float, about("the mean horizon at the start, in episodes", ge=1e-12, le=1e30)
    ] = 0.4
    curriculum: Annotated[float, about("the share of training in which horizons grow", ge=0, le=1)] = 0.3
    averaging: Annotated[float, about("the share of updates that saved weights average over", ge=0, le=1)] = (
        0.1
    )


class Dl2Settings(LearnerSettings):
    envs: Annotated[int, about("environments that step together", ge=1, le=16384)] = 64
    horizon: Annotated[int, about("steps of each between updates", ge=2, le=4096)] = 32
    minibatches: Annotated[int, about("updates in a pass", **COUNT)] = 16
    learning_rate: Annotated[float, about("Adam's step size", **RATE)] = 0.003
    gamma: Annotated[float, about("the discount for each later grant of a round", gt=0, le=1)] = 0.9
    entropy: Annotated[float, about("the weight of the entropy bonus", **WEIGHT)] = 0.01
    averaging: Annotated[float, about("the share of updates that saved weights average over", ge=0, le=1)] = (
        0.1
    )
    no_critic: Annotated[bool, about("take the mean return as the baseline")] = False
    no_replay: Annotated[bool, about("learn from the latest decisions only")] = False
    no_exploration: Annotated[bool, about("never override a choice to mend a job's size")] = False


class KaisSettings(LearnerSettings):
    encoder: Encoder = "kais"
    cost_weight: Annotated[float, about("the requests on time that one MB of traffic is worth", **WEIGHT)] = (
        0.03
    )
    paper_reward: Annotated[bool, about("learn from the paper's rewards for balance and short queues")] = (
        False
    )
    sequences: Annotated[int, about("sequences of requests in an iteration", ge=1, le=1024)] = 16
    rollouts: Annotated[int, about("rollouts of each sequence", ge=2, le=256)] = 4
    minibatches: Annotated[int, about("updates of dispatch in a frame", **COUNT)] = 6
    learning_rate: Annotated[float, about("Adam's step size for dispatch", **RATE)] = 0.006
    gamma: Annotated[float, about("the discount for each later request", gt=0, le=1)] = 0.993
    gae_lambda: Annotated[float, about("how far advantages trust rewards over the critic", ge=0, le=1)] = 1.0
    frame_learning_rate: Annotated[float, about("Adam's step size for orchestration", **RATE)] = 0.002
    frame_gamma: Annotated[float, about("the discount for each later frame", ge=0, le=1)] = 0.8
    clip: Annotated[float, about("how far an update may move an action's probability", ge=1e-12, le=1e30)] = (
        0.2
    )
    entropy: Annotated[float, about("the weight of the entropy bonus", **WEIGHT)] = 0.0
    averaging: Annotated[float, about("the share of updates that saved weights average over", ge=0, le=1)] = (
        0.05
    )


class SharedRlskSettings(LearnerSettings):
    envs: Annotated[int, about("environments that step together", ge=1, le=16384)] = 128
    learning_rate: Annotated[float, about("Adam's step size", **RATE)] = 0.001
    gamma: Annotated[float, about("the discount over a typical step", gt=0, le=1)] = 0.95
    averaging: Annotated[float, about("the share of updates that saved weights average over", ge=0, le=1)] = (
        0.1
    )


class RlskSettings(SharedRlskSettings):
    batch: Annotated[int, about("replayed decisions in an update", ge=1, le=10**5)] = 512
    replay_size: Annotated[int, about("decisions kept for replay", ge=16384, le=10**7)] = 500_000
    target_interval: Annotated[int, about("updates between copies to the target network", **COUNT)] = 200
    epsilon: Annotated[float, about("the share of random choices, once it has fallen", ge=0, le=1)] = 0.05


class RlskAcSettings(SharedRlskSettings):
    horizon: Annotated[int, about("steps of each between updates", ge=2, le=4096)] = 16
    gae_lambda: Annotated[float, about("how far advantages trust rewards over the critic", ge=0, le=1)] = 0.9
    entropy: Annotated[float, about("the weight of the entropy bonus", **WEIGHT)] = 0.01


class LearnToScoreSettings(LearnerSettings):
    sequences: Annotated[int, about("sequences of pods in an iteration", ge=1, le=1024)] = 8
    trials: Annotated[int, about("settings tried on each sequence", ge=2, le=256)] = 8
    sigma: Annotated[float, about("how widely settings are tried at first", **SPREAD)] = 0.6
    learning_rate: Annotated[float, about("Adam's step size", **RATE)] = 0.03


GraphSettings = PpoSettings | DecimaSettings | KaisSettings


class LearnerSpec(NamedTuple):
    summary: str
    settings: type[LearnerSettings]
    learner: str
    needs_graph: bool = False
    world: str | None = None
    """The only one that it works in."""
    spreads: bool = False
    """Whether it trains in several processes."""
    not_in: tuple[str, ...] = ()
    """Scenarios of its world that lack what it reads."""


LEARNERS = {
    "es": LearnerSpec(
        "Evolution strategies over a small network in the compiled loop.",
        EsSettings,
        "schedlab.train.es:Es",
        spreads=True,
    ),
    "ppo": LearnerSpec(
        "A masked actor-critic, without padding.", PpoSettings, "schedlab.train.ppo.learner:Ppo", spreads=True
    ),
    "sb3-ppo": LearnerSpec(
        "MaskablePPO from Stable-Baselines3.", GradientSettings, "schedlab.train.sb3_ppo:Sb3Ppo"
    ),
    "mixture": LearnerSpec(
        "Learns which baseline to follow as the workload changes.",
        MixtureSettings,
        "schedlab.train.mixture:MixtureLearner",
    ),
    "decima": LearnerSpec(
        "Decima: a graph network, with rollouts of the same arrivals as its baseline.",
        DecimaSettings,
        "schedlab.train.decima:Decima",
        spreads=True,
        needs_graph=True,
    ),
    "dl2": LearnerSpec(
        "DL2: imitates DRF, then an actor-critic with replay and job-aware exploration.",
        Dl2Settings,
        "schedlab.train.dl2:Dl2",
        spreads=True,
        world="gpu",
        not_in=("shared",),
    ),
    "kais": LearnerSpec(
        "KaiS: a multi-agent actor-critic dispatches, and a graph network orchestrates.",
        KaisSettings,
        "schedlab.train.kais.learner:Kais",
        spreads=True,
        world="edge",
    ),
    "rlsk": LearnerSpec(
        "RLSK: Stable-Baselines3's DQN, rewarded for utilisation and balance.",
        RlskSettings,
        "schedlab.train.rlsk:Rlsk",
        world="federation",
    ),
    "rlsk-ac": LearnerSpec(
        "RLSK's state and reward with Stable-Baselines3's A2C.",
        RlskAcSettings,
        "schedlab.train.rlsk:RlskAc",
        world="federation",
    ),
    "learn-to-score": LearnerSpec(
        "Tunes kube-scheduler's own scoring plug-ins, by policy gradient.",
        LearnToScoreSettings,
        "schedlab.train.learn_to_score:LearnToScore",
        world="pods",
    ),
}
