"""A comparison's tables and TensorBoard runs.

- `results.csv` has a row a policy, and `results.tex` and `results.md` are its table for a paper.
- `episodes.csv` has a row for each policy, seed and replay, with its `lead_in` and `shake`.
- `waits.csv` has the mean and the longest wait, and the dropped share, for each policy and group of jobs.
- `fidelity.csv` is there if the log recorded waits. It has each baseline's `mean_wait_s`, its relative
  `error`, and its `misfit` and `correlation` by week.
- `aggregates.csv` is there with several traces. It has each policy's interquartile mean (`iqm`) and
  probability of `improvement`, with their intervals.
- `tensorboard/` has a run for each policy.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from schedlab.eval.overall import Overall, by_trace
from schedlab.eval.paper import PaperTable, table_of, table_of_suite
from schedlab.eval.result_boards import log_several, log_suite, log_workload
from schedlab.eval.standings import Standings
from schedlab.files import as_csv, write_new

# Makes one table of several, which it is given by name.
Join = Callable[[Mapping[str, pd.DataFrame]], pd.DataFrame]


def write_workload(standings: Standings, out: Path) -> None:
    _write_tables(_tables(standings), out)
    _write_for_papers(table_of(standings), out)
    log_workload(standings, out)


def write_suite(overall: Overall, aggregates: pd.DataFrame, out: Path) -> None:
    _write_tables({"aggregates": aggregates}, out)
    _write_for_papers(table_of_suite(overall, aggregates), out)
    _write_joined(overall.standings, by_trace, overall.results, out)
    log_suite(overall, out)


def write_several(several: Mapping[str, Standings], join: Join, results: pd.DataFrame, out: Path) -> None:
    _write_joined(several, join, results, out)
    log_several(several, out)


def _write_joined(several: Mapping[str, Standings], join: Join, results: pd.DataFrame, out: Path) -> None:
    tables = {key: _tables(standings) for key, standings in several.items()}
    names = {name for each in tables.values() for name in each}
    joined = {name: join({key: each[name] for key, each in tables.items() if name in each}) for name in names}
    _write_tables(joined | {"results": results}, out)


def _tables(standings: Standings) -> dict[str, pd.DataFrame]:
    episodes = pd.concat([trial.episodes for trial in standings.trials]).astype({"seed": "Int64"})
    waits = standings.waits
    tables = {"results": standings.results, "episodes": episodes} | (
        {} if waits is None else {"waits": waits}
    )
    if fidelity := standings.fidelity:
        tables["fidelity"] = fidelity.table.drop(columns="gap_s").reset_index(names="policy")
    return tables


def _write_tables(tables: Mapping[str, pd.DataFrame], out: Path) -> None:
    for name, table in tables.items():
        write_new(out / f"{name}.csv", as_csv(table))


def _write_for_papers(table: PaperTable, out: Path) -> None:
    write_new(out / "results.tex", table.as_latex().encode())
    write_new(out / "results.md", table.as_markdown().encode())
