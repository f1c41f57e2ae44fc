"""The fixed architectures by name. Entries are import strings, so that reading them needs no torch."""

from typing import NamedTuple


class Architecture(NamedTuple):
    world: str | None
    """The only one that it plays in."""
    agent: str


# A checkpoint names one of these, so it can't make other code run.
ARCHITECTURES = {
    "mixture": Architecture(None, "schedlab.agents.mixture:Mixture"),
    "rlsk": Architecture("federation", "schedlab.agents.federation.rlsk:RlskAgent"),
    "stock-settings": Architecture("pods", "schedlab.agents.pods.stock_settings:StockSettings"),
}
