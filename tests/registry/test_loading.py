"""Finding and building plugins, through real entry points."""

import json
import sys

import pytest

from streamrec.config import Config
from streamrec.errors import StreamrecError
from streamrec.registry import load_plugins, resolve_plugin_specs
from tests.support import run_cli
from tests.support.packages import write_installed_package

VALID_PLUGIN_SOURCE = """
    from dataclasses import dataclass
    from streamrec.api import PairwiseDistance, SampleSet, hookimpl

    @dataclass(frozen=True)
    class Constant(PairwiseDistance):
        "Always the same."

        value: float = 1.0
        threads: int = 1

        accepts = SampleSet
        default_set_model = "sample_set"
        execution_options = frozenset({"threads"})

        def between(self, probe, enrolled):
            return self.value

    @hookimpl
    def streamrec_distance():
        return Constant
"""


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    def install(package_name, plugin_name, source):
        write_installed_package(tmp_path, package_name, plugin_name, source)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.delitem(sys.modules, package_name, raising=False)

    return install


def load_from_sections(**sections):
    return load_plugins(resolve_plugin_specs(Config.model_validate(sections)))


def test_config_selects_a_third_party_plugin_and_sets_its_options(install_plugin):
    install_plugin("third_party", "constant", VALID_PLUGIN_SOURCE)
    plugins = load_from_sections(distance={"use": "constant", "value": 3})
    assert plugins.distance.between(None, None) == 3
    assert plugins.specs["set_model"].name == "sample_set"


def test_only_options_that_change_results_change_the_fingerprint(install_plugin):
    install_plugin("third_party", "constant", VALID_PLUGIN_SOURCE)

    def compute_fingerprint(**options):
        return load_from_sections(distance={"use": "constant", **options}).compute_fingerprint(
            "distance"
        )

    assert compute_fingerprint() == compute_fingerprint(threads=4) != compute_fingerprint(value=2)


@pytest.mark.parametrize("features", ["sface", "lbp", "pixels"])
@pytest.mark.parametrize("distance", ["pronn", "ahisd", "mmd"])
def test_any_features_and_distance_get_a_compatible_set_model(features, distance):
    plugins = load_from_sections(features={"use": features}, distance={"use": distance})
    assert issubclass(plugins.set_model.produces, plugins.distance.accepts)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"distance": {"use": "pron"}}, "'pron'.*Did you mean 'pronn'"),
        ({"distance": {"use": "mmd", "alhpa": 1}}, "'mmd'.*'alhpa'.*Did you mean 'alpha'"),
        ({"distance": {"use": "mmd", "alpha": "much"}}, "'mmd'.*alpha.*number"),
        ({"detector": {"min_score": 2}}, "'yunet'.*min_score must lie between 0 and 1"),
        ({"detector": {"device": "gpu"}}, "'yunet'.*device.*'cpu' or 'cuda'"),
        ({"distance": {"use": "haar"}}, r"'haar' belongs under \[detector\]"),
        ({"detector": {"use": "haar"}}, "'sface' need landmarks.*'haar'.*yunet"),
        ({"set_model": {"use": "manifold"}}, "'pronn'.*'manifold'.*affine_hull"),
    ],
)
def test_invalid_section_is_reported_with_a_fix(sections, message):
    with pytest.raises(StreamrecError, match=message):
        load_from_sections(**sections)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("def broken(:", "SyntaxError"),
        ("", "none of the hooks"),
        (
            VALID_PLUGIN_SOURCE.replace("streamrec_distance", "streamrec_distnace"),
            "streamrec_distnace",
        ),
        (
            VALID_PLUGIN_SOURCE.replace("streamrec_distance", "streamrec_detector"),
            "extends Detector",
        ),
        (VALID_PLUGIN_SOURCE.replace("@dataclass(frozen=True)", ""), "dataclass"),
    ],
    ids=["import", "syntax", "no hook", "misspelt hook", "wrong hook", "no dataclass"],
)
def test_broken_plugin_is_reported_and_does_not_affect_others(install_plugin, source, cause):
    install_plugin("third_party", "broken", source)
    load_from_sections()
    assert "third_party" not in sys.modules
    with pytest.raises(StreamrecError, match=f"'broken' failed to load.*{cause}.*third_party"):
        load_from_sections(distance={"use": "broken"})


def test_duplicate_plugin_name_is_rejected(install_plugin):
    install_plugin("third_party", "pronn", VALID_PLUGIN_SOURCE)
    with pytest.raises(StreamrecError, match="third_party and streamrec each provide 'pronn'"):
        load_from_sections()


def test_the_listing_shows_kind_origin_options_and_failures(install_plugin):
    install_plugin("third_party", "constant", VALID_PLUGIN_SOURCE)
    install_plugin("broken_package", "broken", "raise RuntimeError('no licence')")
    listings = {
        listing["name"]: listing for listing in json.loads(run_cli("plugins", "--json").stdout)
    }
    assert listings["constant"] == {
        "name": "constant",
        "kind": "distance",
        "origin": "third_party",
        "summary": "Always the same.",
        "options": {"value": 1.0, "threads": 1},
        "error": None,
    }
    assert [name for name, listing in listings.items() if listing["error"]] == ["broken"]
    table = run_cli("plugins").stdout
    assert "value=1.0 threads=1" in table
    assert "no licence" in table


def test_check_command_reports_the_failed_checks(install_plugin):
    install_plugin("third_party", "constant", VALID_PLUGIN_SOURCE)
    process = run_cli("plugins", "check", "constant", check=False)
    assert process.returncode == 1
    assert "FAIL  ranks_the_right_person_first" in process.stdout
    assert "pass  is_repeatable" in process.stdout
