"""Pins every config key."""

import typing

from pydantic import BaseModel

from streamrec.config import Config

CREDENTIAL_KEYS = "username password password_file password_env"
EXPECTED_KEYS = {
    "preset": "",
    "state_dir": "",
    "models_dir": "",
    "cameras": f"{CREDENTIAL_KEYS} url ca_file fps rotate loop doze hardware_decoder min_face "
    "zones masks machine",
    "detector": "use",
    "features": "use",
    "set_model": "use",
    "distance": "use",
    "decision": "false_name_rate threshold",
    "publish": "bind replay_port curve",
    "journal": "keep_days",
    "daemon": "workers hang_seconds",
    "metrics": "bind",
    "console": "bind url token token_file certificate key recent_minutes",
    "mqtt": f"{CREDENTIAL_KEYS} host port tls ca_file cert_file key_file protocol prefix "
    "discovery_prefix",
    "cluster": "scheduler ca_file certificate key",
}


def get_section_keys(annotation):
    return {
        key
        for candidate in (annotation, *typing.get_args(annotation))
        if isinstance(candidate, type) and issubclass(candidate, BaseModel)
        for key in candidate.model_fields
    }


def test_config_keys_are_stable():
    actual = {
        name: get_section_keys(field.annotation) for name, field in Config.model_fields.items()
    }
    assert actual == {name: set(keys.split()) for name, keys in EXPECTED_KEYS.items()}
