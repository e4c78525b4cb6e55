"""What identifies a plugin's results: its name, its revision and its non-execution options.

Galleries store the identity as a fingerprint, and calibration files as readable entries. Both
encodings are stored data: changing one invalidates every feature cache or calibration.
"""

import dataclasses
import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

FINGERPRINT_LENGTH = 16


@dataclass(frozen=True)
class PluginIdentity:
    section_name: str
    plugin_name: str
    plugin: Any

    def to_fingerprint_input(self) -> tuple[str, dict[str, Any]]:
        """Encode it with all options, including those at their default value."""
        options = self._drop_execution_options(dataclasses.asdict(self.plugin))
        return self.plugin_name, {"revision": self.plugin.revision, "options": options}

    def to_calibration_entries(self) -> dict[str, Any]:
        """Encode it with keys such as `[distance] alpha`, omitting options at their default."""
        options = self._drop_execution_options(
            TypeAdapter(type(self.plugin)).dump_python(
                self.plugin, mode="json", exclude_defaults=True
            )
        )
        entries = {"use": self.plugin_name, "revision": self.plugin.revision, **options}
        return {f"[{self.section_name}] {key}": value for key, value in entries.items()}

    def _drop_execution_options(self, options: dict[str, Any]) -> dict[str, Any]:
        return {key: options[key] for key in sorted(options.keys() - self.plugin.execution_options)}


def hash_identities(identities: Iterable[PluginIdentity]) -> str:
    inputs = [identity.to_fingerprint_input() for identity in identities]
    text = json.dumps(inputs, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:FINGERPRINT_LENGTH]
