"""Selects the conformance checks for a plugin's kind, and runs them."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from streamrec.api import Plugin
from streamrec.kinds import PLUGIN_KINDS, KindName
from streamrec.registry.discovery import get_base_class
from streamrec.registry.loading import get_option_names
from streamrec.testing.assertions import assert_true

type Check = Callable[[Any], None]


@dataclass(frozen=True)
class Result:
    check: str
    """The check's id."""
    fault: str | None
    """The failure message, or None if the check passed."""

    @property
    def passed(self) -> bool:
        return self.fault is None

    def __str__(self) -> str:
        return self.check if self.passed else f"{self.check}: {self.fault}"


def check_names(plugin: Plugin) -> list[str]:
    """Return the ids of the checks that apply to the plugin's kind."""
    return list(load_checks(_find_kind(plugin)))


def run_check(plugin: Plugin, name: str) -> None:
    """Run one check. It raises AssertionError, or the exception that the plugin raised."""
    load_checks(_find_kind(plugin))[name](plugin)


def run_checks(plugin: Plugin) -> list[Result]:
    """Run every check that applies, continuing after failures."""
    for model_file in plugin.model_files:
        model_file.fetch()
    checks = load_checks(_find_kind(plugin))
    return [Result(name, _capture_failure(check, plugin)) for name, check in checks.items()]


def assert_conforms(plugin: Plugin) -> None:
    failures = [str(result) for result in run_checks(plugin) if not result.passed]
    assert_true(not failures, "\n".join(failures))


def load_checks(kind: KindName) -> dict[str, Check]:
    """Return the checks for `kind` by id. The ids are public, and must not be renamed."""
    kind_checks = import_module(f"streamrec.testing.checks.{kind}").CHECKS
    return {"declares_its_options": _check_option_declarations, **kind_checks}


def _check_option_declarations(plugin: Any) -> None:
    """The plugin is a frozen dataclass, and `execution_options` names only its fields."""
    assert_true(
        dataclasses.is_dataclass(type(plugin)) and plugin.__dataclass_params__.frozen,
        "the plugin must be a @dataclass(frozen=True)",
    )
    unknown_names = set(plugin.execution_options) - get_option_names(type(plugin))
    assert_true(
        not unknown_names,
        f"execution_options has names that are not fields: {sorted(unknown_names)}",
    )


def _find_kind(plugin: Plugin) -> KindName:
    for kind in PLUGIN_KINDS.values():
        if isinstance(plugin, get_base_class(kind)):
            return kind.name
    base_class_names = ", ".join(kind.base_class_name for kind in PLUGIN_KINDS.values())
    raise TypeError(f"{plugin!r} is not an instance of any of {base_class_names}")


def _capture_failure(check: Check, plugin: Plugin) -> str | None:
    try:
        check(plugin)
    except Exception as error:
        prefix = "" if isinstance(error, AssertionError) else f"it raised {type(error).__name__}: "
        return " ".join([f"{prefix}{error}", *getattr(error, "__notes__", ())])
    return None
