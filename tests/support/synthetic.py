"""Synthetic people: unit vectors scattered around one direction per person, like SFace's."""

import numpy as np

from streamrec.config import Config
from streamrec.evaluation.dataset import LabelledSet
from streamrec.registry import load_plugins, resolve_plugin_specs

DIMENSIONS = 128


def make_samples(person_id, sample_count=5, noise=0.5, seed=0):
    centre = np.random.default_rng(person_id).normal(size=DIMENSIONS)
    rng = np.random.default_rng([person_id, seed, 1])
    samples = centre + noise * rng.normal(size=(sample_count, DIMENSIONS))
    return samples / np.linalg.norm(samples, axis=1, keepdims=True)


def make_labelled_sets(person_ids, sets_per_person=1, **options):
    return [
        LabelledSet(f"P{person_id}", make_samples(person_id, seed=seed, **options))
        for person_id in person_ids
        for seed in range(sets_per_person)
    ]


def build_plugins(**config_sections):
    return load_plugins(resolve_plugin_specs(Config(**config_sections)))
