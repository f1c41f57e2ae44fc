"""Which features drive choices, found by changing them and asking again."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from schedlab.eval.explain.asking import Ask
from schedlab.eval.explain.choices import Choices, features_of

# The columns of features that are changed together.
Group = list[int]

# Random orders in which two candidates trade their features.
ORDERS = 24
# A feature has a direction if so many more of the changes go one way than the other.
CLEAR_LEANING = 0.3
LEAST_SHOWN = 0.001


def groups_of(ask: Ask, choices: Choices, rng: np.random.Generator) -> list[Group]:
    """A candidate's features that rank alike, as two units of one size do, go together if both are read.

    Changed apart, two whose weights cancel would each seem to matter.
    """
    before, order = ask(choices), _among_candidates(choices, rng)
    steps = _rise(choices.values[:-1], choices.values[1:])[np.diff(choices.owner) == 0]
    groups: dict[object, Group] = {}
    for column, own in enumerate(steps.T):
        is_read = own.any() and (ask(_shuffled(choices, [column], order)) != before).any()
        ranking = (own * own[np.flatnonzero(own)[0]]).tobytes() if is_read else column
        groups.setdefault(ranking, []).append(column)
    return list(groups.values())


def drivers_of(ask: Ask, choices: Choices, rng: np.random.Generator) -> pd.DataFrame:
    """A row a feature: the share of choices that `changes` when it is shuffled, and what it `prefers`.

    A candidate's feature is shuffled among the decision's candidates, and the context's among decisions.
    """
    before, features, rows = ask(choices), features_of(choices.kind), []
    orders = _among_candidates(choices, rng), rng.permutation(choices.firsts)[choices.owner]
    for group in groups_of(ask, choices, rng):
        column, is_context = group[0], group[0] >= choices.width
        shuffled = _shuffled(choices, group, orders[is_context])
        after = ask(shuffled)
        rise = _rise(choices.values[:, column], shuffled.values[:, column])
        # What became the choice had its value moved towards what is liked, and what ceased to be, away.
        moves = [_of_taken(rise, choices, taken)[before != after] for taken in (after, before)]
        leaning = (moves[0] - moves[1]).sum() / max(1, np.abs(moves).sum())
        prefers = "" if is_context or abs(leaning) < CLEAR_LEANING else "high" if leaning > 0 else "low"
        name, part = _named([features[at][0] for at in group]), "context" if is_context else "candidate"
        rows.append(
            (choices.kind.name, part, name, np.mean(before != after), prefers, features[column][1].meaning)
        )
    table = pd.DataFrame(rows, columns=["decision", "of", "feature", "changes", "prefers", "meaning"])
    return table.sort_values("changes", ascending=False, kind="stable")


def strongest(drivers: pd.DataFrame, most: int) -> dict[str, pd.DataFrame]:
    """By kind of decision, without the features that change next to nothing."""
    by_kind = drivers.groupby("decision", sort=False)
    return {str(kind): rows[rows.changes >= LEAST_SHOWN].head(most) for kind, rows in by_kind}


def blame(ask: Ask, duels: Choices, groups: Sequence[Group], rng: np.random.Generator) -> np.ndarray:
    """[duels, groups]: each group's share in the win of the one taken, of two candidates.

    These are Shapley values. The two trade their features one by one, in random orders, and a trade that
    turns the choice gets the credit. A duel's shares add up to 1, or to 0 if it is a tie.
    """
    count, pairs = len(duels), duels.values.reshape(len(duels), 1, 2, -1)
    turns = rng.permuted(np.tile(np.arange(len(groups)), (count, ORDERS, 1)), axis=-1)
    by_column = np.full((count, ORDERS, 1, pairs.shape[-1]), len(groups))
    for at, group in enumerate(groups):
        by_column[..., group] = turns[:, :, at, None, None]
    twos, never = np.full(count * ORDERS, 2), np.zeros(count * ORDERS, bool)
    is_turned = []
    for traded in range(len(groups) + 1):
        values = np.where(by_column < traded, pairs[:, :, ::-1], pairs).reshape(-1, pairs.shape[-1])
        taken = ask(Choices(duels.kind, values, twos, never, twos))
        is_turned.append(taken.reshape(count, ORDERS) != duels.taken[:, None])
    credit = np.diff(np.stack(is_turned, -1).astype(int))
    return np.asarray(np.take_along_axis(credit, turns, -1).mean(1))


def _named(names: Sequence[str]) -> str:
    return " & ".join(names) if len(names) <= 2 else f"{names[0]} & {len(names) - 1} more"


def _rise(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """1, 0 or -1. A feature may be infinite."""
    return np.asarray((after > before).astype(np.int8) - (after < before))


def _among_candidates(choices: Choices, rng: np.random.Generator) -> np.ndarray:
    return np.lexsort((rng.random(len(choices.values)), choices.owner))


def _shuffled(choices: Choices, group: Group, order: np.ndarray) -> Choices:
    values = choices.values.copy()
    values[:, group] = values[:, group][order]
    return choices.with_values(values)


def _of_taken(by_row: np.ndarray, choices: Choices, taken: np.ndarray) -> np.ndarray:
    """0 for Stop."""
    return np.where(taken < choices.counts, by_row[choices.firsts + taken % choices.counts], 0)
