"""The options of the commands that judge policies."""

from typing import TYPE_CHECKING, Annotated, Literal

from schedlab.errors import SchedlabError
from schedlab.settings import Compute, about

if TYPE_CHECKING:
    from schedlab.agents.policy import OwnCode


class ReplayOptions(Compute):
    out: Annotated[str | None, about("where to write; by default under runs/")] = None
    network: Annotated[str | list[str] | None, about("FILE.py:NAME of each run's own network")] = None
    encoder: Annotated[str | list[str] | None, about("FILE.py:NAME of each run's own encoder")] = None
    allow_pickle: Annotated[
        bool, about("let a POLICY be a zip of Stable-Baselines3, which runs code as it loads")
    ] = False

    @property
    def own_code(self) -> "OwnCode":
        from schedlab.agents.policy import OwnCode  # It imports Numba, which help shouldn't wait for.

        return OwnCode(self.network, self.encoder, self.allow_pickle)


class CompareOptions(ReplayOptions):
    split: Annotated[
        Literal["test", "validation", "train", "all"], about("the split to compare on; iterate on validation")
    ] = "test"
    against: Annotated[str | None, about("a policy to give gains over, in place of the best baseline")] = None
    pdf: Annotated[bool, about("also write the report's figures as PDF")] = False
    vary: Annotated[
        str | None, about("compare again at other values of an option, as in gpus=+20% or load=0.8,0.9")
    ] = None
    minimise: Annotated[str | None, about("tune and judge by this column of results.csv instead")] = None
    maximise: Annotated[str | None, about("the same, for a column in which higher is better")] = None

    def __post_init__(self) -> None:
        if self.against and self.vary:
            raise SchedlabError("--vary sets each proposal against today, so it takes no --against.")
        if self.minimise and self.maximise:
            raise SchedlabError("a comparison goes by one measure. Give --minimise or --maximise, not both.")
