"""The verdict: a paragraph on each of the user's policies."""

from schedlab.agents.catalogue import without_oracles
from schedlab.eval.standings import Standings
from schedlab.eval.statistics import percent_gain
from schedlab.eval.trial import Trial

ALL_ORACLES = (
    "Every policy here is an oracle: it is told what no real scheduler can know, so these results don't "
    "carry over to a real cluster."
)
ONE_SEED = "It has one seed, so the spread across seeds is unknown, and the interval leaves it out."


def verdict_on(standings: Standings) -> str:
    """A line for each."""
    lines = [_on(standings, subject, rival) for subject, rival in standings.duels]
    return "\n".join([ALL_ORACLES, *lines] if standings.world.reveals_future else lines)


def _on(standings: Standings, subject: Trial, rival: Trial | None) -> str:
    label, overlap = standings.world.objective.label, standings.overlaps[subject]
    if overlap.jobs:
        return _withheld(standings, subject, overlap.jobs)
    if unfinished := int((~subject.episodes.finished).sum()):
        return f"{subject.name} loses: it leaves {unfinished} episodes unfinished."
    if rival is None:
        return f"{subject.name} has a {label} of {subject.windows.mean():.4g}, and no rival."
    gain = standings.gain(subject, rival)
    outcome = "beats" if gain.low > 0 else "loses to" if gain.high < 0 else "can't be told apart from"
    sentences = [
        f"{subject.name} {outcome} {_role(standings, rival)}, {rival.name}: its {label} is "
        f"{_in_words(gain.value)} in windows "
        f"(a gain of {_percent(gain.low, '+')} to {_percent(gain.high, '+')}, at 95%), "
        f"and {_in_full_replay(standings, subject, rival)}."
    ]
    if subject.contender.kind == "learned" and len(subject.contender.members) == 1:
        sentences.append(ONE_SEED)
    if not overlap.is_known:
        sentences.append(
            "Whether it was trained on these jobs is unknown: its checkpoint has format 1, which doesn't "
            "record them, and its log has moved or changed."
        )
    return " ".join(sentences)


def _withheld(standings: Standings, subject: Trial, seen: int) -> str:
    split, splits = standings.split, standings.world.splits
    how = "trained or chosen" if split == "test" else "trained"
    jobs = len(splits.span("all" if splits.share_jobs else split))  # A plain pool's splits draw from all.
    return (
        f"No verdict on {subject.name}: it was {how} on {seen:,} of these {jobs:,} jobs. "
        "Compare it on later jobs, such as the test split of the whole log that it was trained on."
    )


def _role(standings: Standings, rival: Trial) -> str:
    world, rank = standings.world, "best" if rival is standings.best_baseline else "next best"
    all_joined = without_oracles(world).keys() <= {trial.name for trial in standings.baselines}
    return f"the {rank} baseline" if all_joined else f"the {rank} of the baselines named"


def _in_full_replay(standings: Standings, subject: Trial, rival: Trial) -> str:
    """Against the rival, and against the baseline that does best in the full replay, if that is another."""
    measure, _, sign, *_ = standings.world.objective
    own = subject.continuous[measure].mean()
    gains = {
        trial: percent_gain(own, trial.continuous[measure].mean(), sign)
        for trial in standings.baselines
        if trial is rival or (trial is not subject and trial.continuous.finished.all())
    }
    hardest = min(gains, key=gains.__getitem__)
    words = f"{_in_words(gains[rival])} in the full replay"
    if gains[hardest] < gains[rival]:
        words += f" ({_in_words(gains[hardest])} against {hardest.name}, the best baseline there)"
    return words


def _in_words(gain: float) -> str:
    return "the same" if gain == 0 else f"{_percent(abs(gain))} {'better' if gain > 0 else 'worse'}"


def _percent(gain: float, sign: str = "") -> str:
    """A small gain keeps its first digit, since "loses by 0.0%" would read as a tie."""
    return f"{gain:{sign}.1g}%" if 0 < abs(gain) < 0.05 else f"{gain:{sign}.1f}%"
