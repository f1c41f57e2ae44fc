"""Its settings, and what it supports."""

from typing import Annotated

from schedlab.settings import Values, about
from schedlab.train.spec import (
    SPREAD,
    WEIGHT,
    Averaging,
    Init,
    LearnerSettings,
    LearnerSpec,
    LearningRate,
    TailWeight,
)


class EsSettings(LearnerSettings):
    init: Init = "best-baseline"
    tail_weight: TailWeight = 0.4
    pairs: Annotated[int, about("mirrored pairs in a generation; a GPU fits its own", ge=1, le=2**20)] = 64
    sigma: Annotated[float, about("the size of perturbations", **SPREAD)] = 0.1
    learning_rate: LearningRate = 0.02
    settling: Annotated[
        int, about("generations until the step size has halved; 0 is never", ge=0, le=10**12)
    ] = 0
    weight_decay: Annotated[float, about("pulls weights towards zero", **WEIGHT)] = 0.0
    averaging: Averaging = 0.2

    @classmethod
    def with_old_defaults(cls, stored: Values) -> Values:
        return {"settling": 0} | super().with_old_defaults(stored)


class EsSpec(LearnerSpec):
    """Evolution strategies over a small network in the compiled loop."""

    Settings = EsSettings
    supports_own_networks = False
    corrects_a_start = True
