"""`--partition`: which of a log's clusters and partitions to read."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from schedlab.errors import SchedlabError, unknown_name


def counts(names: pd.Series) -> dict[str, int]:
    return {name: int(count) for name, count in names.value_counts().items() if name and count}


def not_chosen(rows: Mapping[str, pd.Series], option: str | None, source: str) -> np.ndarray:
    """`option` lists names of partitions, of clusters, and pairs like `north/gpu`."""
    if option is None:
        return np.zeros(len(rows["submit"]), bool)
    blank = pd.Series("", rows["submit"].index, "category")
    places = pd.DataFrame({field: rows.get(field, blank) for field in ("cluster", "partition")})
    groups = places.groupby(["cluster", "partition"], observed=True)
    clusters = {cluster.lower() for cluster, _ in groups.size().index}
    names = [_names_of(cluster, listed, clusters) for cluster, listed in groups.size().index]
    if not (known := set().union(*names)):
        raise SchedlabError(f"{source} names no partitions, so --partition can't pick one. Leave it out.")
    chosen = _listed(option)
    for name in sorted(chosen - known):
        raise SchedlabError(f"{source}: {unknown_name('partition', name, sorted(known)[:50])}")
    is_left_out = np.array([chosen.isdisjoint(each) for each in names])
    return np.asarray(is_left_out[groups.ngroup().to_numpy()])


def require_one_machine(clusters: Mapping[str, int], source: str) -> None:
    if len(clusters) > 1:
        first, *_ = names = list(clusters)[:10]
        raise SchedlabError(
            f"{source} holds the jobs of {len(clusters):,} clusters: {', '.join(names)}. "
            f"Pick one, as in --partition {first}.\nIf they are one machine, add --columns cluster=none."
        )


def _names_of(cluster: str, partitions: str, clusters: set[str]) -> set[str]:
    """A pending job may list several partitions. Among several `clusters`, their names mean them alone."""
    cluster, listed = cluster.lower(), _listed(partitions)
    bare = listed - clusters if len(clusters) > 1 else listed
    return ({cluster} | bare | {f"{cluster}/{name}" for name in listed if cluster}) - {""}


def _listed(names: str) -> set[str]:
    return {name.strip().lower() for name in names.split(",")} - {""}
