"""Which of the networks and encoders that the user has named a checkpoint was trained with.

A checkpoint says what it needs, but only what the user names is ever run.
"""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import permutations, takewhile
from pathlib import Path
from typing import NamedTuple

from schedlab import plugins
from schedlab.agents.metadata import Metadata
from schedlab.agents.policy import OwnCode
from schedlab.errors import SchedlabError


class Needed(NamedTuple):
    """A run's network or encoder, as its metadata describes it."""

    option: str
    stored: str
    digest: str | None
    """Format 1 has none, but the file may still lie where it did."""

    @property
    def name(self) -> str:
        return plugins.short_name(self.stored)

    @property
    def label(self) -> str:
        """After a `=`, it says that other code stands for this."""
        return self.digest or self.name


def needs_of(metadata: Metadata) -> list[Needed]:
    encoder = metadata.encoder if plugins.is_reference(metadata.encoder or "") else None
    return [
        Needed(option, stored, metadata.code[option].digest if option in metadata.code else _if_there(stored))
        for option, stored in {"network": metadata.config.get("network"), "encoder": encoder}.items()
        if stored
    ]


def code_for(run: object, metadata: Metadata, own: OwnCode) -> tuple[str | None, str | None]:
    """Its network and its encoder."""
    chosen = {needed.option: _match(run, needed, own) for needed in needs_of(metadata)}
    return chosen.get("network"), chosen.get("encoder", metadata.encoder or None)


def require_one_each(runs: Mapping[str, Metadata], own: OwnCode) -> None:
    """By name alone, one file can stand for a moved one, but not for two that may have differed."""
    needs = [(run, needed) for run, metadata in runs.items() for needed in needs_of(metadata)]
    for (run, needed), (other, its) in permutations(needs, 2):
        if needed.digest or needed.stored == its.stored:
            continue
        chosen = _match(run, needed, own)
        if chosen == _match(other, its, own) and (chosen, needed.label) not in _named(own, needed.option):
            raise SchedlabError(
                f"{run} was trained with {needed.stored}, and {other} with {its.stored}. Give "
                f"--{needed.option} for each or, if they are the same code, write "
                + shlex.quote(f"{chosen}={needed.label}")
            )


def _match(run: object, needed: Needed, own: OwnCode) -> str:
    named = _named(own, needed.option)
    for reference, label in named:
        if label == needed.label:
            return reference
    digests = {reference: plugins.digest(reference) for reference, _ in named}
    namesakes = [reference for reference in digests if plugins.short_name(reference) == needed.name]
    fitting = _nearest(namesakes, needed.stored)
    if needed.digest:
        fitting = [reference for reference in digests if digests[reference] == needed.digest]
    if len({digests[reference] for reference in fitting}) != 1:
        raise _refusal(run, needed, list(digests), namesakes)
    return fitting[0]


def _refusal(run: object, needed: Needed, named: Sequence[str], namesakes: Sequence[str]) -> SchedlabError:
    option = needed.option
    mend = f"--{option} {shlex.quote(needed.stored)} (in Python, {option}=...)"
    if not named:
        return SchedlabError(
            f"{run} holds weights for a custom {option}, and a checkpoint never runs code by itself. "
            f"To run its file, add {mend}"
        )
    if not namesakes:
        others = " or ".join(dict.fromkeys(map(plugins.short_name, named)))
        return SchedlabError(f"{run} was trained with the {option} {needed.name}, not {others}. Add {mend}")
    same = f"--{option} {shlex.quote(f'{namesakes[0]}={needed.label}')}"
    if needed.digest is None:
        return SchedlabError(
            f"{run} doesn't record which {needed.name} it was trained with. Say so, as in {same}"
        )
    return SchedlabError(
        f"{run} was trained with another {needed.name} than {' or '.join(namesakes)} now is. Name a copy of "
        f"the code as it was or, if your edit changes no score, write {same}"
    )


def _named(own: OwnCode, option: str) -> list[tuple[str, str]]:
    """Each reference, with its label if it has one."""
    given, named = getattr(own, option) or (), []
    for each in [given] if isinstance(given, str) else given:
        file, colon, rest = each.rpartition(":")
        name, _, label = rest.partition("=")
        if option == "network" or plugins.is_reference(each):  # A built-in encoder needs no naming.
            named.append((file + colon + name, label))
    return named


def _if_there(stored: str) -> str | None:
    with suppress(SchedlabError, OSError):
        return plugins.digest(stored) if plugins.is_file_reference(stored) else None
    return None


def _nearest(references: Sequence[str], stored: str) -> list[str]:
    """Those whose path ends most like the stored one."""

    def shared(reference: str) -> int:
        pairs = zip(Path(plugins.absolute(reference)).parts[::-1], Path(stored).parts[::-1], strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

    return [each for each in references if shared(each) == max(map(shared, references))]
