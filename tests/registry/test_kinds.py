"""Every user of the table of kinds follows a new row, whether it is optional or repeated."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from streamrec.config import Config
from streamrec.config.presets import PRESETS
from streamrec.config.recognition import create_plugin_sections_model
from streamrec.errors import StreamrecError
from streamrec.kinds import PLUGIN_KINDS
from streamrec.recognition.calibration_files import describe_method
from streamrec.registry import load_plugins, resolve_plugin_specs
from streamrec.testing import scaffold
from tests.registry.extra_kinds import Exporter, Filter, register_extra_kinds
from tests.support.packages import write_installed_package

REPOSITORY_ROOT = Path(__file__).parents[2]
PLUGIN_SOURCE = """
    from dataclasses import dataclass
    from streamrec.api import {base_class}, hookimpl

    @dataclass(frozen=True)
    class Example({base_class}):
        level: int = 1

    @hookimpl
    def streamrec_{kind}():
        return Example
"""
# The config and the CLI read the table on import, so it is extended first.
CLI_PROGRAM = """
import pytest
from tests.registry.extra_kinds import register_extra_kinds
register_extra_kinds(pytest.MonkeyPatch())
from streamrec.cli.main import main
main()
"""


@pytest.fixture
def extra_kinds(tmp_path, monkeypatch):
    """Register both kinds, and install the filter `blur` and the exporter `csv`."""
    register_extra_kinds(monkeypatch)
    for kind, name in {"filter": "blur", "exporter": "csv"}.items():
        source = PLUGIN_SOURCE.format(kind=kind, base_class=kind.title())
        write_installed_package(tmp_path, f"example_{kind}", name, source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


pytestmark = pytest.mark.usefixtures("extra_kinds")


def load_from_sections(**sections):
    class ExtendedConfig(create_plugin_sections_model(), Config):
        pass

    return load_plugins(resolve_plugin_specs(ExtendedConfig(**sections)))


def run_extended_cli(*arguments):
    command = [sys.executable, "-c", CLI_PROGRAM, *arguments]
    return subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, text=True)


def test_optional_and_repeated_kinds_are_absent_by_default():
    assert list(load_from_sections().instances) == ["detector", "features", "set_model", "distance"]


def test_optional_kind_is_selected_in_its_section():
    plugin = load_from_sections(filter={"use": "blur", "level": 3}).instances["filter"]
    assert isinstance(plugin, Filter)
    assert plugin.level == 3


def test_preset_default_of_optional_kind_can_be_disabled(monkeypatch):
    monkeypatch.setitem(PRESETS["neural"], "filter", "blur")
    assert load_from_sections(filter={"level": 2}).instances["filter"].level == 2
    assert "filter" not in load_from_sections(filter={"use": "none"}).instances
    assert "filter" not in load_from_sections(preset="classic").instances


def test_repeated_kind_builds_one_instance_per_section():
    plugins = load_from_sections(exporters={"a": {"use": "csv"}, "b.c": {"use": "csv", "level": 2}})
    levels = {
        section_name: plugin.level
        for section_name, plugin in plugins.instances.items()
        if isinstance(plugin, Exporter)
    }
    assert levels == {"exporters.a": 1, "exporters.b.c": 2}


def test_uncalibrated_kinds_keep_feature_caches_and_calibrations_valid():
    default = load_from_sections()
    extended = load_from_sections(filter={"use": "blur"}, exporters={"a": {"use": "csv"}})
    assert extended.cache_key == default.cache_key
    assert describe_method(extended) == describe_method(default)
    assert extended.compute_fingerprint(*PLUGIN_KINDS) != default.compute_fingerprint(*PLUGIN_KINDS)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"filter": {"level": 2}}, r"\[filter\] names no plugin"),
        ({"exporters": {"a": {}}}, r"\[exporters.a\] names no plugin"),
        ({"exporters": {"a": {"use": "csv", "levl": 2}}}, r"\[exporters.a\] 'csv'.*mean 'level'"),
        ({"filter": {"use": "csv"}}, r"belongs under \[exporters.NAME\], not \[filter\]"),
        ({"detector": {"use": "none"}}, "No plugin is called 'none'"),
    ],
)
def test_errors_name_the_section(sections, message):
    with pytest.raises(StreamrecError, match=message):
        load_from_sections(**sections)


def test_scaffold_uses_the_template_and_section_of_the_kind(tmp_path, monkeypatch):
    template_directory = shutil.copytree(scaffold.TEMPLATE_DIRECTORY, tmp_path / "templates")
    (template_directory / "exporter.txt").write_text("class $Class: ...")
    monkeypatch.setattr(scaffold, "TEMPLATE_DIRECTORY", template_directory)
    module_path = scaffold.write_package("exporter", "xml", tmp_path / "package")
    assert module_path.read_text() == "class XmlPlugin: ..."
    assert '[exporters.xml]\nuse = "xml"' in module_path.with_name("README.md").read_text()


def test_cli_lists_offers_and_checks_the_new_kinds(tmp_path):
    listings = json.loads(run_extended_cli("plugins", "--json").stdout)
    assert [listing["kind"] for listing in listings[-2:]] == ["filter", "exporter"]
    assert "exporter" in run_extended_cli("plugins", "new", "--help").stdout

    config_path = tmp_path / "config.toml"
    config_path.write_text('[exporters.a]\nuse = "csv"\nlevel = 0\n')
    process = run_extended_cli("plugins", "check", "csv", "--json", "--config", config_path)
    assert [(result["check"], result["fault"]) for result in json.loads(process.stdout)] == [
        ("declares_its_options", None),
        ("has_positive_level", "level must be positive"),
    ]
