import pytest

from schedlab import load_policy
from schedlab.errors import SchedlabError


@pytest.fixture
def observer(small_run):
    return load_policy(small_run / "seed-0").observer(processors=8)


def job(name, **others):
    return {"id": name, "processors": 2, "estimate": 900, "user": "ann"} | others


def test_it_keeps_a_users_history(observer):
    for name, submit, end in [("a", 0, 100), ("b", 200.2, 600)]:
        observer.submitted(job(name), submit)
        observer.started(name, submit)
        observer.finished(name, end)
    observer.submitted(job("c", processors=6), 1000)
    decision = observer.decision(1030, free=4, reserved_until=1100)
    seen, stop = decision.candidates
    assert (seen["wait"], seen["last2"], seen["user_idle"], seen["lacks"]) == (30, 250, 430, 0.25)
    assert (decision.context["until_reserved"], stop["stop"], decision.options) == (70, 1, ["c", None])


def test_a_job_may_be_cancelled_end_at_once_or_outlive_its_estimate(observer):
    for name in "abcd":
        observer.submitted(job(name), 0)
    observer.cancelled("a", 0)
    observer.started("b", 0)
    observer.finished("b", 0)
    observer.started("c", 0)
    observer.finished("c", 5000)
    decision = observer.decision(5000, free=8, may_stop=False)
    (seen,) = decision.candidates
    assert (seen["user_waiting"], seen["user_running"], seen["last2"]) == (1, 0, (1 + 900) // 2)
    assert decision.context["backlog"] == 900 * 2 / 8


def test_a_job_without_an_estimate_gets_the_worlds_guess(observer):
    observer.submitted(job("a", estimate=None), 0)
    assert observer.prediction("a", 0) == 3600
    observer.started("a", 0)
    assert observer.prediction("a", 4000) == 7200
    observer.finished("a", 5000)
    observer.submitted(job("b", estimate=None), 5000)
    assert observer.prediction("b", 5000) == 5000


def first(decision):
    return 0


def test_a_round_backfills_only_what_cannot_delay_the_reservation(observer):
    queue = {
        "runs": (4, 900),
        "blocked": (7, 60),
        "long": (2, 901),
        "narrow": (1, 5000),
        "again": (1, 5000),
        "short": (2, 900),
    }
    for name, (processors, estimate) in queue.items():
        observer.submitted(job(name, processors=processors, estimate=estimate), 0)
    assert observer.round(0, first, free=8) == ["runs", "narrow", "short"]
    assert observer.decision(0, free=1).options == ["blocked", "long", "again", None]


def test_a_round_expects_a_job_past_its_limit_to_end_at_once(observer):
    observer.submitted(job("late", processors=4), 0)
    assert observer.round(0, first, free=8) == ["late"]
    for name, processors in {"blocked": 7, "wide": 2, "narrow": 1}.items():
        observer.submitted(job(name, processors=processors), 1000)
    assert observer.round(1000, first, free=4) == ["narrow"]


@pytest.mark.parametrize(("given", "hours"), [({}, 72), ({"guard_hours": 2}, 2)])
def test_a_policy_that_always_stops_is_overruled_by_the_guard(small_run, given, hours):
    observer = load_policy(small_run / "seed-0").observer(processors=8, **given)
    observer.submitted(job("a"), 0)
    rounds = [
        observer.round(now, lambda decision: decision.options.index(None), free=8, expects_jobs=True)
        for now in (hours * 3600 - 1, hours * 3600)
    ]
    assert rounds == [[], ["a"]]


def test_it_makes_room_for_any_number_of_jobs(observer):
    for index in range(2500):
        observer.submitted(job(index, user=index), index)
    candidates = observer.decision(2500, free=8, may_stop=False).candidates
    assert [each["wait"] for each in candidates] == list(range(2500, 0, -1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda observer: observer.submitted(job("a"), 10), "another waiting job with the id 'a'"),
        (lambda observer: observer.submitted(job("b", processors=9), 10), "needs 9 processors, of 8"),
        (lambda observer: observer.submitted(job("b", processors=None), 10), "job 'b' has no 'processors'"),
        (lambda observer: observer.submitted(job("b"), 5), "now can't be 5"),
        (lambda observer: observer.finished("a", 10), "knows no running job 'a'"),
        (lambda observer: observer.decision(10, free=9), "there are 8 processors"),
        (lambda observer: observer.round(10, lambda _: 2, 8, expects_jobs=True), "the 2 candidates, not 2"),
        (lambda observer: observer.decision(10, free=8, jobs=["z"]), "knows no waiting job 'z'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(observer, call, message):
    observer.submitted(job("a"), 10)
    before = observer.decision(10, free=8)
    with pytest.raises(SchedlabError, match=message):
        call(observer)
    assert observer.decision(10, free=8) == before
