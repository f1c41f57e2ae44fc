"""The error for a user's mistake, as opposed to a fault of ours."""

import difflib
from collections.abc import Iterable


class SchedlabError(ValueError):
    """A mistake that the user can mend. The message names the cause and the mend."""


class TraceWarning(UserWarning):
    """What reading a trace dropped or changed."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> SchedlabError:
    """The error for a name that isn't among `known`, suggesting the nearest."""
    choices = list(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    hint = f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(choices) or 'none'}."
    return SchedlabError(f"unknown {what} '{name}'. {hint}")
