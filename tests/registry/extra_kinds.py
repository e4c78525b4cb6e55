"""An optional and a repeated plugin kind that exist only in tests."""

import sys
from types import SimpleNamespace

from streamrec import api
from streamrec.kinds import PLUGIN_KINDS, Cardinality, PluginKind


class Filter(api.Plugin):
    pass


class Exporter(api.Plugin):
    pass


EXTRA_KINDS = {
    Filter: PluginKind("filter", "Filter", Cardinality.OPTIONAL),
    Exporter: PluginKind("exporter", "Exporter", Cardinality.REPEATED),
}


def check_level(plugin):
    assert plugin.level > 0, "level must be positive"


def register_extra_kinds(monkeypatch):
    """Add what a new kind consists of: a row in the table, a base class and its checks."""
    checks = SimpleNamespace(CHECKS={"has_positive_level": check_level})
    for base_class, kind in EXTRA_KINDS.items():
        monkeypatch.setitem(PLUGIN_KINDS, kind.name, kind)
        monkeypatch.setattr(api, kind.base_class_name, base_class, raising=False)
        monkeypatch.setitem(sys.modules, f"streamrec.testing.checks.{kind.name}", checks)
