"""The learners that train RLSK's network."""

from torch import Tensor
from torch.optim import Optimizer

from schedlab.agents.federation.rlsk import RlskAgent
from schedlab.agents.network import Agent
from schedlab.envs.world import World
from schedlab.train.learner import Learner, Task
from schedlab.train.rlsk.imitation import imitate
from schedlab.train.rlsk.paired import PairedValues
from schedlab.train.rlsk.paper import ActorCritic, Dqn, utilisation_and_balance
from schedlab.train.rlsk.spec import RlskAcSpec, RlskSpec

METHODS = {"paired": PairedValues, "dqn": Dqn}


class Rlsk(RlskSpec, Learner):
    own_reward, per_trace = utilisation_and_balance, Dqn.per_trace

    @classmethod
    def own_agent(cls, world: World, task: Task) -> Agent:
        agent = RlskAgent(world, task.settings.hidden)
        if task.settings.imitate != "none":
            imitate(task.on_cpu, agent)
        return agent

    def __init__(self, task: Task, agent: RlskAgent) -> None:
        super().__init__(task, agent)
        self.method: Learner = METHODS[task.settings.method](task, agent)

    def improve(self, iteration: int, progress: float) -> tuple[int, dict[str, float]]:
        return self.method.improve(iteration, progress)

    def named_optimisers(self) -> dict[str, Optimizer]:
        return self.method.named_optimisers()

    def state(self) -> dict[str, Tensor]:
        return self.method.state()

    def restore(self, state: dict[str, Tensor]) -> None:
        self.method.restore(state)


class RlskAc(RlskAcSpec, ActorCritic):
    pass
