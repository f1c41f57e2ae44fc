"""The policy picks which pod is placed next, among the first of each queue that have somewhere to go."""

from typing import Annotated, NamedTuple

from schedlab.envs.engine.jit import rule
from schedlab.envs.kinds import Feature, Kind
from schedlab.envs.pods.composed.features import Cluster, estimate, survey_cluster
from schedlab.envs.pods.composed.placing import comes_first
from schedlab.envs.pods.composed.state import RESTING, SECOND, State
from schedlab.envs.pods.mechanisms.quotas import dominant
from schedlab.envs.pods.state import MIB


class Waiting(NamedTuple):
    """The first candidate is the pod that kube-scheduler would take: by priority, and then by arrival."""

    waited: Annotated[float, Feature("s", 60, "since it arrived")]
    cpu: Annotated[float, Feature("millicores", 1000, "what it asks for")]
    memory: Annotated[float, Feature("MiB", 2048, "the same")]
    gpu: Annotated[float, Feature("thousandths", 500, "the same, over all its GPUs")]
    is_service: Annotated[float, Feature("flag", 1, "whether it is a service")]
    estimate: Annotated[float, Feature("s", 300, "what its application's pods take, less what it has run")]
    held: Annotated[float, Feature("of all", 0.1, "its tenant's dominant share")]
    wanted: Annotated[float, Feature("of all", 0.1, "the same, with the tenant's pods that wait")]
    quota_used: Annotated[float, Feature("of the quota", 0.5, "`held`, over what the tenant is promised")]


@rule
def offer_pods(state: State) -> bool:
    state.turn.choices = 0
    for index in range(len(state.apps)):
        if state.apps[index].status != RESTING:
            pod, place = state.pods[state.apps[index].first], state.turn.choices
            while place > 0 and comes_first(pod, state.pods[state.legal[place - 1]]):
                state.legal[place], place = state.legal[place - 1], place - 1
            state.legal[place], state.turn.choices = pod.number, state.turn.choices + 1
    return bool(state.turn.choices > 0)


@rule
def decide(state: State, candidate: int) -> None:
    state.cluster.pod = candidate


@rule
def describe_waiting(state: State, candidate: int) -> Waiting:
    cluster, pod = state.cluster, state.pods[candidate]
    tenant = state.apps[pod.app].tenant
    held = dominant(cluster, cluster.held, tenant)
    return Waiting(
        (cluster.now - pod.submit) / SECOND,
        float(pod.cpu),
        pod.memory / MIB,
        float(pod.gpus * pod.share),
        float(pod.is_service),
        estimate(state, pod) / SECOND,
        held,
        dominant(cluster, cluster.wanted, tenant),
        held / cluster.quota[tenant],
    )


NEEDS = ["quotas"]
KIND = Kind("pod", Waiting, Cluster, describe_waiting, survey_cluster, follow_up=True)
