"""The extender's two answers."""

from schedlab.deploy.kubernetes.view import ClusterView, Placement
from schedlab.deploy.kubernetes.wire import FilterResult, HostPriority, Question

TOP_SCORE = 10
NO_ROOM = "schedlab sees no room for the pod"
NO_ROOM_YET = "schedlab sees no room yet on the nodes that the scheduler offers"


def filter_nodes(view: ClusterView, question: Question) -> FilterResult:
    """A node that the view doesn't know passes, on the scheduler's word."""
    with view.deciding(question.uid) as ranker:
        fits = zip(question.names, ranker.fitting(question.request, question.names), strict=True)
        failed = {name: NO_ROOM for name, fit in fits if not fit and view.knows(name)}
        passed = [name for name in question.names if name not in failed]
        if len(passed) == 1:  # The scheduler takes it without asking for priorities.
            view.assume(question.uid, Placement(passed[0], question.request))
    result = question.passing(passed)
    result.failed_nodes = failed
    if failed and not passed:
        # The scheduler has found room, so the view lags. An error is retried in seconds. A plain refusal
        # would park the pod until the cluster next changes, and might preempt others for nothing.
        result.error = NO_ROOM_YET
    return result


def prioritize(view: ClusterView, question: Question) -> list[HostPriority]:
    """Scores are ranks, so that the first node has no equal and the pod can be assumed there."""
    with view.deciding(question.uid) as ranker:
        best = ranker.best(question.request, question.names, TOP_SCORE)
        if best:
            view.assume(question.uid, Placement(best[0], question.request))
    scores = {name: TOP_SCORE - rank for rank, name in enumerate(best)}
    return [HostPriority(name, scores.get(name, 0)) for name in question.names]
