"""The evaluation scores of fine-tuning jobs, and EvalStop, which ends a job whose score keeps falling.

A score depends only on how far its job has come. So where a job will be stopped is worked out beforehand,
for any scheduler, and kept from all of them.
"""

import numpy as np
import pandas as pd

from schedlab.envs.engine.streams import derive_rng
from schedlab.traces.gpu.finetune import DPO, LORA, METHODS, RLHF

EVALUATIONS, NOISE = 20, 0.02
PROGRESS = np.arange(1, EVALUATIONS + 1) / EVALUATIONS
DECLINING_SHARE, PEAKS = 0.6, (0.55, 0.75)
# What a declining job would lose by its end, of a best score of 1.
FALLS = (0.2, 0.5)
# How soon a score levels off: it rises as 1 - exp(-rate * progress).
RATES = {LORA: 1.0, DPO: 5.0, RLHF: 2.0}
TRAITS_STREAM, NOISE_STREAM = 10, 11


def outcomes(models: pd.Series, patience: int) -> pd.DataFrame:
    """For each job, the shares of its work that are `done` and that lead to its `peak`, and its `quality`.

    That is the true score of the checkpoint that it leaves. A job of another model has no scores.
    """
    luck, peak, fall = derive_rng(0, TRAITS_STREAM).random((len(models), 3)).T
    declines = (models == RLHF).to_numpy() & (luck < DECLINING_SHARE)
    peak = np.where(declines, np.interp(peak, (0, 1), PEAKS), 1.0)
    rates = models.map(RATES).to_numpy(float)[:, None]
    true = np.expm1(-rates * np.minimum(PROGRESS / peak[:, None], 1)) / np.expm1(-rates)
    past_peak = (PROGRESS - peak[declines, None]).clip(min=0) / (1 - peak[declines, None])
    true[declines] -= np.interp(fall[declines, None], (0, 1), FALLS) * past_peak
    seen = true + derive_rng(0, NOISE_STREAM).normal(0, NOISE, true.shape)
    last = last_evaluations(seen, patience)
    best = np.where(np.arange(EVALUATIONS) <= last[:, None], seen, -np.inf).argmax(1)
    return pd.DataFrame({"done": PROGRESS[last], "peak": peak, "quality": true[np.arange(len(true)), best]})


def last_evaluations(scores: np.ndarray, patience: int) -> np.ndarray:
    """In each row, the first that ends `patience` falls in a row, or else the final one. 0 never stops."""
    last, falls = np.full(len(scores), scores.shape[1] - 1), np.zeros(len(scores), int)
    for at in range(1, scores.shape[1] if patience else 0):
        falls = np.where(scores[:, at] < scores[:, at - 1], falls + 1, 0)
        last = np.where(falls == patience, np.minimum(last, at), last)
    return last


def are_evaluated(models: pd.Series) -> bool:
    return bool(models.isin(list(METHODS)).any())


def measure(schedule: pd.DataFrame) -> dict[str, float]:
    """Jobs with evaluation scores add these. A share of no jobs at all counts as flawless.

    - `stop_precision_pct` is the share of the stopped jobs that peak early.
    - `stop_recall_pct` is the share of those with an early peak that are stopped.
    - `false_stops_pct` is the share of the other jobs that are stopped.
    - `wasted_gpu_s` is, for each job, the GPU time that it held past its peak.
    - `quality_pct` is the true score of the checkpoint that a job leaves, which is the one that seemed best.
    """
    jobs = schedule[schedule.quality.notna()]
    is_stopped, declines = jobs.done < 1, jobs.peak < 1
    wasted = jobs.gpu_seconds * (1 - jobs.peak / jobs.done).clip(lower=0)
    return {
        "stop_precision_pct": 100 - _percent(~declines[is_stopped]),
        "stop_recall_pct": 100 - _percent(~is_stopped[declines]),
        "false_stops_pct": _percent(is_stopped[~declines]),
        "wasted_gpu_s": float(wasted.sum() / len(schedule)),
        "quality_pct": 100 - _percent(1 - jobs.quality),
    }


def _percent(values: pd.Series) -> float:
    return float(100 * values.sum() / max(len(values), 1))
