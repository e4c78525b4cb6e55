"""Every built-in passes every check, and each check detects the defect that it targets."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from streamrec.api import (
    Detections,
    Detector,
    Distance,
    Features,
    SampleSet,
    Scorer,
    SetModel,
)
from streamrec.registry import PluginSpec, build_plugin, find_entry_points, load_plugin_class
from streamrec.testing import assert_conforms, check_names, run_checks
from streamrec.testing.samples import FACE_BOX

SHARED_RNG = np.random.default_rng(0)


@dataclass(frozen=True)
class Defective:
    """Each plugin below conforms, except that it fails the check named in `failing_check`."""

    failing_check: str | None = None

    @property
    def execution_options(self):
        return {"no_such_option"} if self.failing_check == "declares_its_options" else set()

    def inject_input_defect(self, array, is_degenerate):
        if self.failing_check == "accepts_read_only_input":
            array += 0
        if self.failing_check == "handles_degenerate_input" and is_degenerate:
            raise ZeroDivisionError

    def draw_jitter(self):
        return SHARED_RNG.random() / 10 if self.failing_check == "is_repeatable" else 0


class DefectiveDetector(Defective, Detector):
    def detect(self, image):
        self.inject_input_defect(image, is_degenerate=len(image) == 1)
        box = np.array([FACE_BOX])
        if self.failing_check == "uses_the_pictures_pixels":
            box = box / image.shape[1]
        score = 90 if self.failing_check == "gives_valid_detections" else 0.9
        return Detections(box * (1 + self.draw_jitter()), np.array([score]))

    def detect_each(self, images):
        if self.failing_check == "batch_matches_single":
            return [Detections.none() for _ in images]
        return super().detect_each(images)


class DefectiveFeatures(Defective, Features):
    def extract(self, faces):
        for face in faces:
            self.inject_input_defect(face.image, is_degenerate=face.landmarks is None)
        rows = np.array([[face.image.mean(), face.image.std()] for face in faces])
        if self.failing_check == "batch_matches_single":
            rows -= rows.mean(axis=0)
        if self.failing_check == "gives_a_row_for_each_face":
            rows = rows[:1]
        return rows * (1 + self.draw_jitter())


class DefectiveSetModel(Defective, SetModel):
    produces = SampleSet

    def fit(self, samples):
        self.inject_input_defect(samples, is_degenerate=len(samples) == 1)
        if self.failing_check == "produces_what_it_declares":
            return samples
        return SampleSet(samples + self.draw_jitter())


class DefectiveDistance(Defective, Distance):
    default_set_model = "sample_set"

    @property
    def accepts(self):
        return dict if self.failing_check == "fits_its_set_model" else SampleSet

    def prepare(self, gallery, labels):
        if self.failing_check == "handles_small_galleries" and len(gallery) == 1:
            raise IndexError
        return DefectiveScorer(
            self.failing_check, np.array([model.samples.mean(axis=0) for model in gallery])
        )


@dataclass(frozen=True)
class DefectiveScorer(Defective, Scorer):
    means: np.ndarray = None

    def distances(self, probe):
        self.inject_input_defect(probe.samples, is_degenerate=len(probe.samples) == 1)
        distances = np.linalg.norm(self.means - probe.samples.mean(axis=0), axis=1)
        return {
            "ranks_the_right_person_first": -distances,
            "ignores_the_gallerys_order": distances + np.arange(len(distances)) / 100,
            "batch_matches_single": distances / (1 + distances.sum()),
        }.get(self.failing_check, distances + self.draw_jitter())

    def nearest(self, probe, people):
        distances = self.distances(probe)
        if self.failing_check == "nearest_matches_full_search":  # it counts sets, not people
            distances[distances.argsort()[people:]] = np.inf
        return distances


CONFORMING_PLUGINS = (
    DefectiveDetector(),
    DefectiveFeatures(),
    DefectiveSetModel(),
    DefectiveDistance(),
)


def find_failed_checks(plugin):
    return [result.check for result in run_checks(plugin) if not result.passed]


@pytest.mark.parametrize("name", sorted(find_entry_points()))
def test_every_built_in_conforms(name):
    assert_conforms(build_plugin(load_plugin_class(name)[0], PluginSpec(name)))


@pytest.mark.parametrize(
    ("plugin", "check"),
    [
        pytest.param(plugin, check, id=f"{type(plugin).__name__}-{check}")
        for plugin in CONFORMING_PLUGINS
        for check in check_names(plugin)
    ],
)
def test_each_check_detects_its_defect(plugin, check):
    assert find_failed_checks(plugin) == []
    assert check in find_failed_checks(replace(plugin, failing_check=check))


def test_a_distance_that_learns_may_depend_on_the_whole_gallery():
    class LearningDistance(DefectiveDistance):
        learns_from_gallery = True

    assert find_failed_checks(LearningDistance("batch_matches_single")) == []


def test_a_failure_names_the_check_the_error_and_the_input():
    message = "handles_degenerate_input: it raised ZeroDivisionError.*a set of one sample"
    with pytest.raises(AssertionError, match=message):
        assert_conforms(DefectiveSetModel("handles_degenerate_input"))
