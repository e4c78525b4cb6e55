"""A config that has been validated as far as is possible without opening a camera."""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

from pydantic import SecretStr

from streamrec.config import CameraSettings, Config, parse_config
from streamrec.daemon.child_process import run_in_child
from streamrec.errors import StreamrecError
from streamrec.kinds import PLUGIN_KINDS
from streamrec.pipeline.spec import PipelineSpec
from streamrec.registry import load_plugins
from streamrec.sources import derive_camera_name, redact_url

# A name, because the module imports decoders, which the supervisor must not load.
PREFLIGHT_PROGRAM = "streamrec.daemon.preflight:run_preflight"


@dataclass(frozen=True)
class ResolvedConfig:
    config: Config
    pipeline_spec: PipelineSpec
    feature_fingerprint: str
    """Identifies the plugins that compute the gallery's features."""
    cameras: dict[str, CameraSettings]
    """With their passwords resolved, because a worker may run on another machine."""

    @classmethod
    def from_config(cls, config: Config) -> Self:
        cameras = {
            name: _resolve_password(name, settings) for name, settings in config.cameras.items()
        }
        for settings in () if config.cluster else cameras.values():
            if is_recording(settings) and not Path(settings.url).exists():
                raise StreamrecError(f"There is no file or directory {redact_url(settings.url)}.")
        pipeline_spec = PipelineSpec.from_config(config)
        feature_fingerprint = load_plugins(pipeline_spec.plugin_specs).cache_key
        return cls(config, pipeline_spec, feature_fingerprint, cameras)

    @property
    def track_retention_seconds(self) -> float:
        return self.config.console.recent_minutes * 60 if self.config.console else 0.0

    @property
    def pinned_machines(self) -> dict[str, str | None]:
        """The machine that each camera requires, if any. Always None without a cluster."""
        return {
            name: settings.machine if self.config.cluster else None
            for name, settings in self.cameras.items()
        }

    def run_preflight(self) -> None:
        """In a child process, load the models and compute the gallery's missing features."""
        run_in_child(PREFLIGHT_PROGRAM, self.build_preflight_request(self.config.state_directory))

    def build_preflight_request(self, state_directory: Path | None) -> bytes:
        plugin_specs = self.pipeline_spec.plugin_specs
        fingerprint = load_plugins(plugin_specs).compute_fingerprint(*PLUGIN_KINDS)
        return pickle.dumps((plugin_specs, fingerprint, state_directory))


def build_camera_settings(sources: Iterable[str]) -> dict[str, CameraSettings]:
    """Create a camera for each command-line source. Duplicate names get a numeric suffix."""
    sections: dict[str, dict[str, str]] = {}
    for source in sources:
        base_name = derive_camera_name(source)
        names = (base_name if number == 1 else f"{base_name}-{number}" for number in count(1))
        sections[next(name for name in names if name not in sections)] = {"url": source}
    return parse_config({"cameras": sections}, Path.cwd()).cameras


def is_recording(settings: CameraSettings) -> bool:
    """Whether the source is a file or directory. Unlike a device, it must exist at the start."""
    return settings.path is not None and not settings.is_device


def _resolve_password(camera_name: str, settings: CameraSettings) -> CameraSettings:
    try:
        password = settings.read_password()
    except StreamrecError as error:
        raise StreamrecError(f"Camera {camera_name}: {error}") from None
    secret = None if password is None else SecretStr(password)
    return settings.model_copy(
        update={"password": secret, "password_file": None, "password_env": None}
    )
