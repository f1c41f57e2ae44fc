"""The table of results as text, for the terminal and the report."""

import math

import pandas as pd

# The same for every policy, so a note gives it.
LOWER_BOUND = "lower_bound_s"
SPELLED = {"pct": "%", "jct": "JCT", "slo": "SLO", "mb": "MB", "mbps": "Mbit/s", "wh": "Wh", "usd": "$"}
DURATIONS = (("d", 86400, 10), ("h", 3600, 1), ("min", 60, 1), ("s", 1, 0))


def readable(results: pd.DataFrame) -> pd.DataFrame:
    """The first six columns are always the same. The world's other measures follow."""
    table = pd.DataFrame(
        {
            "policy": results.policy.where(
                results.seeds == 1, results.policy + " (" + results.seeds.astype(str) + " seeds)"
            ),
            "kind": results.kind,
            "windows": results["mean"].map(number),
            "gain": results.gain.map(_percent),
            "95% interval": results.gain_low.map(_percent) + " to " + results.gain_high.map(_percent),
            "full replay": results.continuous.map(number),
        }
    )
    table.loc[results.gain.isna() | ((results.gain_low == 0) & (results.gain_high == 0)), "95% interval"] = ""
    for name in results.loc[:, "continuous":"seeds"].columns[1:-1].drop(LOWER_BOUND, errors="ignore"):
        label = " ".join(SPELLED.get(word, word) for word in name.removesuffix("_s").split("_"))
        table[label] = results[name].map(duration if name.endswith("_s") else number)
    if results.unfinished.any():
        table["unfinished"] = results.unfinished.astype(str)
    if "seen_jobs" in results:
        table["seen jobs"] = results.seen_jobs.map("{:,}".format)
    return table


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    value += 0.0  # A negated score of 0 would be shown as -0.
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.3f}"


def duration(seconds: float) -> str:
    for unit, size, least in DURATIONS:
        if seconds >= least * size:
            return f"{seconds / size:.1f} {unit}"
    return "-"


def _percent(gain: float) -> str:
    return "-" if math.isnan(gain) else f"{gain:+.1f}%" if abs(gain) < 100 else f"{gain:+,.0f}%"
