"""Random sample sets and a prepared gallery, for the tests of set models and distances."""

import numpy as np
from hypothesis import strategies as st

from streamrec.registry import PluginSpec, build_plugin, load_class_of_kind

CORE_METHODS = ["pronn", "ahisd", "mmd"]
TRAINED_METHODS = ["dcc", "mda", "cdl", "eigenface", "fisherface", "lle_kmeans"]
BASELINE_METHODS = ["chisd", "sanp", "msm", *TRAINED_METHODS]

rngs = st.integers(0, 2**32).map(np.random.default_rng)


def make_cluster(rng, sample_count, dimensions=40, deviation=0.5):
    """Return Gaussian samples around a random centre. Any two centres have a positive cosine."""
    centre = 2 + rng.normal(size=dimensions)
    return centre + deviation * rng.normal(size=(sample_count, dimensions))


class PreparedGallery:
    """Sets that are fitted and prepared in the same way as by the matcher."""

    def __init__(self, method, sets, labels=None, **options):
        set_model_name = load_class_of_kind("distance", method).default_set_model
        self.set_model = build_plugin("set_model", PluginSpec(set_model_name))
        self.labels = np.arange(len(sets)) if labels is None else np.array(labels)
        self.models = [self.set_model.fit(samples) for samples in sets]
        distance = build_plugin("distance", PluginSpec(method, options))
        self.scorer = distance.prepare(self.models, self.labels)

    def compute_distances(self, samples):
        return self.scorer.distances(self.set_model.fit(samples))

    def search_nearest(self, samples, person_count):
        return self.scorer.nearest(self.set_model.fit(samples), person_count)
