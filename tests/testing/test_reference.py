"""Fails when a hook, a public name, a check or a built-in plugin's option is undocumented."""

import inspect
import re
from pathlib import Path

import pytest

from streamrec import api, testing
from streamrec.kinds import PLUGIN_KINDS
from streamrec.registry.catalogue import list_plugins
from streamrec.testing.suite import load_checks

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def find_code_identifiers(markdown):
    spans = re.findall(r"`([^`\n]+)`", markdown)
    return {identifier for span in spans for identifier in re.findall(r"\w+", span)}


def get_public_members(value):
    if not (inspect.isclass(value) and value.__module__.startswith("streamrec")):
        return set()
    names = {*vars(value), *inspect.get_annotations(value)}
    return {name for name in names if not name.startswith("_")}


def test_reference_documents_every_hook_name_member_and_check():
    exports = {name: getattr(module, name) for module in (api, testing) for name in module.__all__}
    expected = {
        *exports,
        *(member for value in exports.values() for member in get_public_members(value)),
        *(kind.hook_name for kind in PLUGIN_KINDS.values()),
        *(check_id for kind in PLUGIN_KINDS for check_id in load_checks(kind)),
    }
    documented = find_code_identifiers((DOCS_DIRECTORY / "plugin-api.md").read_text())
    assert expected - documented == set()


@pytest.mark.parametrize("listing", list_plugins(), ids=lambda listing: listing.name)
def test_every_built_in_is_documented_with_its_options(listing):
    rows = [line.split("|") for line in (DOCS_DIRECTORY / "plugins.md").read_text().splitlines()]
    plugin_rows = [
        " ".join(row)
        for row in rows
        if len(row) > 2 and listing.name in find_code_identifiers(row[1])
    ]
    assert plugin_rows
    assert listing.options.keys() <= find_code_identifiers("\n".join(plugin_rows))
