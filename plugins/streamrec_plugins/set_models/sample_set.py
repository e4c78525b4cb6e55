"""A set as its (n, d) samples, for distances that fit their own model."""

from dataclasses import dataclass

from streamrec.api import Matrix, SampleSet, SetModel, hookimpl
from streamrec_plugins.set_models.common import TrimOptions


@dataclass(frozen=True)
class SampleSetModel(TrimOptions, SetModel[SampleSet]):
    """The samples themselves."""

    produces = SampleSet

    def fit(self, samples: Matrix) -> SampleSet:
        return SampleSet(self.trim_outliers(samples).copy())


@hookimpl
def streamrec_set_model() -> type[SampleSetModel]:
    return SampleSetModel
