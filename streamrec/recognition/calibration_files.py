"""Reads and writes calibration files, and selects the one that matches the plugins."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from streamrec.config import Config
from streamrec.errors import StreamrecError
from streamrec.kinds import PLUGIN_KINDS
from streamrec.recognition.thresholds import ImpostorTailModel, ThresholdModel
from streamrec.registry import Plugins

SHIPPED_CALIBRATION_DIRECTORY = Path(__file__).with_name("calibrations")

type MethodDescription = dict[str, Any]
"""The identities of the plugins that affect distances, with keys such as `[distance] use`."""


@dataclass(frozen=True)
class Calibration:
    """The impostor tail models that were fitted for one method."""

    method: MethodDescription
    tails: tuple[ImpostorTailModel, ...]

    def save_file(self, directory: Path) -> Path:
        """Replace the method's file in `directory` atomically, and return its path."""
        path = get_calibration_path(directory, self.method)
        directory.mkdir(parents=True, exist_ok=True)
        temporary_path = path.with_suffix(".draft")
        temporary_path.write_text(_serialise_calibration(self), encoding="utf-8")
        return temporary_path.replace(path)


def load_threshold_model(config: Config, plugins: Plugins) -> ThresholdModel:
    """Use the config's fixed threshold, or else the site's calibration, or else the shipped one."""
    if config.decision.threshold is not None:
        return ThresholdModel(fixed_threshold=config.decision.threshold)
    method = describe_method(plugins)
    calibrations = [
        calibration
        for directory in (get_site_calibration_directory(config), SHIPPED_CALIBRATION_DIRECTORY)
        if (calibration := read_calibration(directory, method))
    ]
    for calibration in calibrations:
        if calibration.method == method:
            return ThresholdModel(calibration.tails, config.decision.false_name_rate)
    raise StreamrecError(_format_uncalibrated_error(method, calibrations))


def describe_method(plugins: Plugins) -> MethodDescription:
    calibrated_kinds = [kind.name for kind in PLUGIN_KINDS.values() if kind.is_calibrated]
    return {
        key: value
        for identity in plugins.get_identities(*calibrated_kinds)
        for key, value in identity.to_calibration_entries().items()
    }


def get_site_calibration_directory(config: Config) -> Path:
    return config.state_directory / "calibrations"


def get_calibration_path(directory: Path, method: MethodDescription) -> Path:
    return directory / f"{method['[features] use']}-{method['[distance] use']}.json"


def read_calibration(directory: Path, method: MethodDescription) -> Calibration | None:
    """Read the file for the features and distance of `method`. Its other entries may differ."""
    path = get_calibration_path(directory, method)
    try:
        return _parse_calibration(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise StreamrecError(
            f"The calibration {path} is damaged. Delete it, or run `streamrec calibrate` again."
        ) from None


def _format_uncalibrated_error(method: MethodDescription, mismatches: list[Calibration]) -> str:
    pairing = f"{method['[features] use']!r} with {method['[distance] use']!r}"
    fix = "Run `streamrec calibrate`, or set [decision] threshold"
    if not mismatches:
        return f"There is no calibration for {pairing}, so no threshold is known. {fix}."
    stored_method = mismatches[0].method
    keys = sorted(method.keys() | stored_method.keys())
    changed_keys = ", ".join(key for key in keys if method.get(key) != stored_method.get(key))
    return (
        f"The calibration for {pairing} was made with another {changed_keys}. "
        f"{fix}, or undo that change."
    )


class _StoredTail(BaseModel):
    population: str
    power: float
    centre: float
    slope: float
    shrink: float
    origin: float = 0.0


class _StoredCalibration(BaseModel):
    """The JSON file's format. Its keys are stored data, and must not be renamed."""

    method: dict[str, Any]
    tails: list[_StoredTail] = Field(min_length=1)


def _serialise_calibration(calibration: Calibration) -> str:
    tails = [
        _StoredTail(
            population=tail.population,
            power=tail.power,
            centre=tail.intercept,
            slope=tail.slope,
            shrink=tail.dispersion_decay,
            origin=tail.self_distance,
        )
        for tail in calibration.tails
    ]
    stored = _StoredCalibration(method=calibration.method, tails=tails)
    return stored.model_dump_json(indent=1) + "\n"


def _parse_calibration(content: bytes) -> Calibration:
    stored = _StoredCalibration.model_validate_json(content)
    tails = tuple(
        ImpostorTailModel(
            population=tail.population,
            power=tail.power,
            intercept=tail.centre,
            slope=tail.slope,
            dispersion_decay=tail.shrink,
            self_distance=tail.origin,
        )
        for tail in stored.tails
    )
    return Calibration(stored.method, tails)
