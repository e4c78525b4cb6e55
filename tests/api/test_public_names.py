"""Pins the names, members and parameters that plugin authors use."""

import inspect

import pytest

import streamrec
from streamrec import api, testing
from streamrec.api.hooks import ENTRY_POINT_GROUP
from streamrec.kinds import PLUGIN_KINDS

# A class has its own members, in order. A function has its parameters. A type alias has None.
EXPECTED_API = {
    "AffineHull": ["mean", "basis", "variances", "rank", "of(samples, energy, max_rank)"],
    "Box": ["x", "y", "width", "height", "centre"],
    "Detections": ["boxes", "scores", "landmarks", "none()"],
    "Detector": [
        "gives_landmarks",
        "smallest_face",
        "best_face",
        "detect(image)",
        "detect_each(images)",
    ],
    "Distance": ["accepts", "default_set_model", "learns_from_gallery", "prepare(gallery, labels)"],
    "Face": ["image", "box", "landmarks", "score"],
    "Features": [
        "needs_landmarks",
        "smallest_face",
        "same_face",
        "same_person",
        "same_view",
        "extract(faces)",
    ],
    "Image": None,
    "Labels": None,
    "Manifold": ["patches"],
    "Matrix": None,
    "ModelFile": [
        "repository",
        "name",
        "sha256",
        "licence",
        "url",
        "path",
        "is_intact()",
        "fetch()",
    ],
    "PairwiseDistance": ["between(probe, enrolled)", "prepare(gallery, labels)"],
    "Plugin": ["model_files", "revision", "execution_options"],
    "SampleSet": ["samples", "directions()", "agreeing(cosine)"],
    "Scorer": ["distances(probe)", "nearest(probe, people)"],
    "SetModel": ["produces", "fit(samples)"],
    "StreamrecError": [],
    "Vector": None,
    "hookimpl": None,
}
EXPECTED_TESTING = {
    "Result": ["check", "fault", "passed"],
    "assert_conforms": "(plugin)",
    "check_names": "(plugin)",
    "run_check": "(plugin, name)",
    "run_checks": "(plugin)",
}


def format_parameters(function):
    return (
        f"({', '.join(name for name in inspect.signature(function).parameters if name != 'self')})"
    )


def describe_member(cls, name):
    member = getattr(cls, name, None)
    return name + format_parameters(member) if inspect.isroutine(member) else name


def describe_export(value):
    if inspect.isclass(value):
        names = dict.fromkeys([*inspect.get_annotations(value), *vars(value)])
        return [describe_member(value, name) for name in names if not name.startswith("_")]
    return format_parameters(value) if inspect.isfunction(value) else None


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        (api, EXPECTED_API),
        (testing, EXPECTED_TESTING),
        (streamrec, {"set_distance": "(a, b, name, options)"}),
    ],
    ids=["api", "testing", "streamrec"],
)
def test_public_names_are_stable(module, expected):
    assert {name: describe_export(getattr(module, name)) for name in module.__all__} == expected


def test_plugin_registration_names_are_stable():
    assert ENTRY_POINT_GROUP == "streamrec.plugins.v1"
    assert api.hookimpl.project_name == "streamrec"
    assert [kind.hook_name for kind in PLUGIN_KINDS.values()] == [
        "streamrec_detector",
        "streamrec_features",
        "streamrec_set_model",
        "streamrec_distance",
    ]
