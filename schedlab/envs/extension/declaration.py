"""What `--extend` names."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeVar

from schedlab import plugins
from schedlab.envs.checks.outcomes import NO_MEASURES
from schedlab.envs.extension.features import OwnFeature, Shown
from schedlab.envs.extension.jobs import Jobs
from schedlab.envs.world import Objective
from schedlab.errors import SchedlabError

Measure = Callable[[Jobs], float]
T = TypeVar("T")


class Extension:
    """What a user adds to a built-in world.

    A measure is a function of `Jobs`, and its docstring is its label. One may be the objective, to `minimise`
    or `maximise`. Networks aren't shown the features in `without`.
    """

    def __init__(
        self,
        *,
        features: Iterable[OwnFeature] = (),
        without: Iterable[str] = (),
        measures: Iterable[Measure] = (),
        minimise: Measure | None = None,
        maximise: Measure | None = None,
    ) -> None:
        if minimise and maximise:
            raise SchedlabError("an Extension has one objective. Give minimise or maximise, not both.")
        added = tuple(dict.fromkeys(_listed(features)))
        for each in added:
            if not isinstance(each, OwnFeature):
                raise SchedlabError(f"put @feature(unit, scale) above {getattr(each, '__name__', each)}.")
        hidden = without.replace(",", " ").split() if isinstance(without, str) else without
        self.shown = Shown(added, frozenset(name.lower() for name in hidden))
        main = minimise or maximise
        functions = dict.fromkeys(map(_measure, [*([main] if main else []), *_listed(measures)]))
        self.measures = {each.__name__: each for each in functions}
        if len(self.measures) < len(functions):
            raise SchedlabError("two measures have one name. Rename one's function.")
        self.objective = None
        if main:
            name, measure = next(iter(self.measures.items()))
            label = (inspect.getdoc(measure) or name.replace("_", " ")).partition("\n")[0].rstrip(".")
            # It stands inside sentences, as in "its mean wait is".
            self.objective = Objective(name, label.removeprefix("The "), sign=1 if maximise else -1)


def load_extension(reference: str) -> Extension:
    """A feature by itself is one too."""
    found = plugins.load(reference)
    if isinstance(found, OwnFeature):
        found = _of_one(found)
    if not isinstance(found, Extension):
        raise SchedlabError(f"{reference} must be a schedlab.worlds.Extension, or a function under @feature.")
    found.shown.stored()  # Its digests are of the file as it was run, which may be edited while it trains.
    return found


def features_in(reference: str | None) -> Shown:
    return load_extension(reference).shown if reference else Shown()


@cache
def _of_one(feature: OwnFeature) -> Extension:
    return Extension(features=[feature])


def _listed(given: Iterable[T]) -> Iterable[T]:
    return given if isinstance(given, Iterable) else [given]


def _measure(function: Measure) -> Measure:
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function) or len(inspect.signature(function).parameters) != 1:
        raise SchedlabError(f"a measure is a function of one argument, `jobs`, which {function!r:.60} isn't.")
    name = function.__name__
    if not name.isidentifier() or name.startswith("_") or name in (*NO_MEASURES, "score", "elapsed"):
        raise SchedlabError(f"a measure can't be called {name}. Give its function another name.")
    return function
