"""A job's accuracy rises quickly at first and then slowly, and counts as it stands at the job's deadline."""

from schedlab.envs.arrays import Record
from schedlab.envs.engine.jit import rule


@rule
def accuracy_at(job: Record, done: float) -> float:
    """In percent. It is about half of the best after a `half_life`, which is a share of the work."""
    share = min(done / job.work, 1.0)
    return float(job.best_accuracy * (1 + job.half_life) * share / (share + job.half_life))


@rule
def believed_work(job: Record) -> float:
    return float(job.guess if job.guess > 0 else job.work)


@rule
def learning(job: Record) -> float:
    """How fast its accuracy rises with work, as a share of how fast it did at first."""
    slowed = job.half_life / (job.done / believed_work(job) + job.half_life)
    return float(slowed * slowed)


@rule
def done_by(job: Record, now: int, later: int) -> float:
    """At its present speed, once it has restarted."""
    return float(job.done + job.speed * max(0, later - max(now, job.resumed)))


@rule
def note_deadline(job: Record, now: int, later: int) -> None:
    """Before the job's work is brought forward to `later`."""
    if now < job.deadline <= later:
        job.accuracy = accuracy_at(job, done_by(job, now, job.deadline))
