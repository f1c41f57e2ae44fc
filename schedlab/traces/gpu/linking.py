"""Giving each job the model that it names."""

import difflib
from dataclasses import replace

import pandas as pd

from schedlab.errors import SchedlabError
from schedlab.traces.cleaning import Rows
from schedlab.traces.gpu import pollux, pollux_speeds
from schedlab.traces.gpu.model import NO_MODEL, GpuLog
from schedlab.traces.gpu.rows import clean, require_elastic_for_servers
from schedlab.traces.gpu.speeds import BUILT_IN, EXPECTED, Speeds
from schedlab.traces.io.slips import folded

FITTED = "no measured speeds, so a built-in fit stands in"


def link(rows: Rows, speeds: Speeds, source: str, *, need_speeds: bool = True) -> GpuLog:
    """Without `need_speeds`, jobs of an unknown model stay."""
    known = {folded(name): name for name in (*BUILT_IN, *speeds.models)}
    names = rows.table.model.map({name: known.get(folded(name), name) for name in rows.table.model.unique()})
    table = rows.table.assign(model=names)
    measured = names.isin(list(speeds.models))
    if speeds.source and (names == NO_MODEL).all():
        raise SchedlabError(f"the jobs of {source} have durations, not models. Leave out --speeds.")
    if rows.format == pollux.FORMAT:
        table["work"] = names.map(pollux_speeds.FITTED_WORK | dict(speeds.work)).astype(float)
        _require_known(names[table.work.isna()], {*pollux_speeds.FITTED, *speeds.work}, speeds, source)
    if need_speeds or speeds.source:
        _require_known(names[~names.isin([NO_MODEL, *known.values()])], set(known.values()), speeds, source)
    if speeds.source and not measured.any():
        raise SchedlabError(
            f"{speeds.source} has speeds for none of the models of {source}, such as '{names.max()}'. "
            "Give other --speeds, or none."
        )
    models = {
        name: speeds.models.get(name) or BUILT_IN[name](name)
        for name in names.unique()
        if folded(name) in known
    }
    require_elastic_for_servers(table, models, source)
    log = clean(replace(rows, table=table), models, source)
    # Unlike the generators' models, Pollux's come from a trace whose reader expects the measurements.
    stand_ins = set(BUILT_IN if speeds.source else pollux_speeds.FITTED) - set(speeds.models)
    fitted = int(log.jobs.model.isin(stand_ins).sum())
    return replace(log, adjusted=log.adjusted | {FITTED: fitted}) if fitted else log


def _require_known(unknown: pd.Series, known: set[str], speeds: Speeds, source: str) -> None:
    if unknown.empty:
        return
    name = unknown.iloc[0][:60].replace("\n", " ")
    nearest = difflib.get_close_matches(name, sorted(known), n=1, cutoff=0.7)
    hint = f"Did you mean '{nearest[0]}'? If not, give" if nearest else "Give"
    raise SchedlabError(
        f"{source}, line {unknown.index[0]}: the model '{name}' is not built in"
        f"{speeds.source and f' or in {speeds.source}'}.\n{hint} its speeds with --speeds: {EXPECTED}."
    )
