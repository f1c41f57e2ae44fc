"""Gavel's linear program, solved in compiled code by Dantzig-Wolfe decomposition.

It gives each job a share of time on each type of GPU, so as to maximise the level, which is the least of
the jobs' values, plus a little for their mean speed. Only the types' capacities tie jobs together. So at
any prices for GPUs the best allocation is found job by job, and the optimum is a mixture of a few such
allocations. A simplex with one row for each type finds that mixture, and its duals are the next prices.
"""

import math

from schedlab.envs.arrays import Record, Table, record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.cluster import MAX_TYPES

# Among the allocations with the highest level, this weight picks one with a high mean speed.
SURPLUS_WEIGHT = 1e-3
# Eight types have taken up to 165 columns. A simplex that is cut short still gives shares that fit.
MOST_COLUMNS, MOST_PIVOTS = 512, 4096
LEAST_GAIN, LEAST_PIVOT, LEAST_SHARE = 1e-11, 1e-9, 1e-9

# A job's options are the types, and after them to wait.
_BY_OPTION = f"{MAX_TYPES + 1}f8"
# Jobs that are alike, and so get the same shares.
GROUP = record(
    profile="i4",
    asked="i4",
    weight="f8",
    jobs="i8",
    gpus="i8",
    speed=_BY_OPTION,
    share=_BY_OPTION,
    value=_BY_OPTION,  # GPUs * speed / (weight * speed on an equal share).
    surplus=_BY_OPTION,
    profit=_BY_OPTION,  # The surplus less the GPUs' price.
    low="i8",  # It reaches the level by mixing these two options,
    high="i8",
    slope="f8",  # and its profit changes by this as the level rises.
)
# Of the simplex tableau. Its rows are the types, then the sum of the mixture's parts, then the gain.
# The first columns are the rows' slacks, the next is the solution, and the others are allocations.
COLUMN = record(cells=f"{MAX_TYPES + 2}f8", prices=f"{MAX_TYPES}f8", basic_in="i8")
NO_ROW = -1


@rule
def solve(groups: Table, types: Table, columns: Table) -> None:
    """Set each group's `share`, from its `jobs`, `gpus`, `weight` and `speed`."""
    _set_values(groups, types)
    rows = len(types) + 1
    for index in range(rows + 1):
        for row in range(rows + 1):
            columns[index].cells[row] = row < rows and (row == index or index == rows)
        columns[index].basic_in = index if index < rows else NO_ROW
    count = rows + 1
    for _ in range(MOST_PIVOTS):
        best = 0
        for index in range(count):
            if columns[index].cells[rows] > columns[best].cells[rows]:
                best = index
        if columns[best].cells[rows] <= LEAST_GAIN and count < len(columns):
            _add_column(groups, types, columns, columns[count])
            best, count = count, count + 1
        if columns[best].cells[rows] <= LEAST_GAIN:
            break
        _pivot(columns[:count], columns[best], rows)
    for column in columns[rows + 1 : count]:
        if column.basic_in != NO_ROW and columns[rows].cells[column.basic_in] > LEAST_SHARE:
            level = _best_level(groups, column, len(types))
            for group in groups:
                upper, part = _upper_share(group, level), columns[rows].cells[column.basic_in]
                group.share[group.low] += part * (1 - upper)
                group.share[group.high] += part * upper


@rule
def _set_values(groups: Table, types: Table) -> None:
    jobs, least_weight, capacity = 0, math.inf, 0
    for group in groups:
        jobs, least_weight = jobs + group.jobs, min(least_weight, group.weight)
    for gpu_type in types:
        capacity += gpu_type.gpus
    for group in groups:
        equal_speed = 0.0
        for option in range(len(types)):
            equal_speed += group.speed[option] * types[option].gpus / capacity
        for option in range(len(types) + 1):
            relative = group.speed[option] / equal_speed if option < len(types) else 0.0
            group.value[option] = relative * max(group.gpus, 1) * least_weight / group.weight
            group.surplus[option] = relative * SURPLUS_WEIGHT / jobs
            group.share[option] = group.profit[option] = 0.0


@rule
def _add_column(groups: Table, types: Table, slacks: Table, column: Record) -> None:
    """The best allocation at the current prices. The slacks' columns hold the inverse of the basis."""
    rows = len(types) + 1
    for option in range(len(types)):
        column.prices[option] = max(-slacks[option].cells[rows], 0.0) / types[option].gpus
    level = worth = _best_level(groups, column, len(types))
    for row in range(rows + 1):
        column.cells[row] = slacks[len(types)].cells[row]
    for option in range(len(types)):
        used = 0.0
        for group in groups:
            if group.low == option or group.high == option:
                upper = _upper_share(group, level)
                time = group.jobs * (1 - upper if group.low == option else upper)
                used, worth = used + time * group.gpus, worth + time * group.surplus[option]
        for row in range(rows + 1):
            column.cells[row] += slacks[option].cells[row] * used / types[option].gpus
    column.cells[rows] += worth
    column.basic_in = NO_ROW


@rule
def _best_level(groups: Table, column: Record, types: int) -> float:
    """At the column's prices. Groups take what profits them most, and the level rises while it pays."""
    for group in groups:
        group.low = types
        for option in range(types):
            group.profit[option] = group.surplus[option] - group.gpus * column.prices[option]
            if group.profit[option] > group.profit[group.low]:
                group.low = option
        group.high, group.slope = group.low, 0.0
    level = 0.0
    while True:
        slope, next_level = 1.0, math.inf
        for group in groups:
            if group.value[group.high] <= level:
                _climb(group, types)
            slope += group.jobs * group.slope
            next_level = min(next_level, group.value[group.high])
        if slope <= 0:
            return level
        level = next_level


@rule
def _climb(group: Record, types: int) -> None:
    """Toward the option that adds value at the least cost. With none left, the level can't rise."""
    group.low, group.slope = group.high, -math.inf
    for option in range(types):
        rise = group.value[option] - group.value[group.low]
        gain = group.profit[option] - group.profit[group.low]
        if rise > 0 and gain > group.slope * rise:
            group.high, group.slope = option, gain / rise


@rule
def _upper_share(group: Record, level: float) -> float:
    low, high = group.value[group.low], group.value[group.high]
    return float((level - low) / (high - low)) if high > low else 0.0


@rule
def _pivot(columns: Table, entering: Record, rows: int) -> None:
    leaving, least = 0, math.inf
    for row in range(rows):
        if entering.cells[row] > LEAST_PIVOT and columns[rows].cells[row] < least * entering.cells[row]:
            leaving, least = row, columns[rows].cells[row] / entering.cells[row]
    for column in columns:
        if column.basic_in == leaving:
            column.basic_in = NO_ROW
    entering.basic_in = leaving
    for column in columns:
        if column.basic_in == NO_ROW:
            column.cells[leaving] = step = column.cells[leaving] / entering.cells[leaving]
            for row in range(rows + 1):
                if row != leaving:
                    column.cells[row] -= step * entering.cells[row]
    for row in range(rows + 1):
        entering.cells[row] = row == leaving
