import re
import stat
import subprocess
import sys
import tomllib
import typing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec import paths
from streamrec.config import Config, load_config, parse_config
from streamrec.config.base import ConfigSection
from streamrec.errors import StreamrecError
from tests.support import run_cli
from tests.support.commands import get_unprivileged_launcher

REPOSITORY_ROOT = Path(__file__).parents[2]
CAMERA_CONFIG = '[cameras."Tür"]\nurl = "clips/door.mp4"\npassword_file = "~/secret"\n'


def write_config(tmp_path, text, **write_options):
    path = tmp_path / "streamrec.toml"
    path.write_text(text, **{"encoding": "utf-8"} | write_options)
    return path


@pytest.mark.parametrize("write_options", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_paths_resolve_against_the_config_directory_with_bom_or_crlf(tmp_path, write_options):
    door = load_config(write_config(tmp_path, CAMERA_CONFIG, **write_options)).cameras["Tür"]
    assert door.path == tmp_path / "clips" / "door.mp4"
    assert door.password_file == Path.home() / "secret"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_non_utf8_encoding_is_reported(tmp_path, encoding):
    with pytest.raises(StreamrecError, match="Save it as UTF-8"):
        load_config(write_config(tmp_path, CAMERA_CONFIG, encoding=encoding))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('presett = "neural"', "'presett'. Did you mean 'preset'"),
        ('distance = "mmd"', r"distance: it must be a table. Write \[distance\]"),
        ('preset = "nueral"', "preset: .*'neural'"),
        ('[cameras.door]\nurl = "0"\npasword = "hunter2"', "cameras.door: .*mean 'password'"),
        ('[cameras.door]\npassword = "hunter2"', "cameras.door.url"),
        ('[cameras.door]\nurl = "0"\npassword = hunter2', "line 3"),
        ('[cameras.door]\nurl = "ftp://a:hunter2@b"', "cameras.door.url"),
        ('[cameras.a]\nurl = "0"\npassword = "hunter2"\npassword_env = "X"', "only one of"),
        ("[decision]\nfalse_name_rate = 2", "decision.false_name_rate"),
        pytest.param("a = " + "[" * 5000 + "]" * 5000, "nested at most", id="deep arrays"),
        pytest.param("a = " + "{a = " * 5000, "nested at most", id="deep tables"),
        pytest.param("[distance]\n" + "a." * 900 + "a = 1", "nested at most", id="deep keys"),
        pytest.param("a = " + "9" * 5000, "digits", id="long number"),
        pytest.param("#" * 10**6 + "\n", "at most 1,000,000 characters", id="long file"),
    ],
)
def test_error_names_the_key_and_omits_passwords(tmp_path, text, expected):
    with pytest.raises(StreamrecError, match=expected) as raised:
        load_config(write_config(tmp_path, text))
    assert "hunter2" not in str(raised.value)
    assert "\n" not in str(raised.value)


def find_section_models(model):
    for name, field in model.model_fields.items():
        for candidate in (field.annotation, *typing.get_args(field.annotation)):
            if isinstance(candidate, type) and issubclass(candidate, ConfigSection):
                yield name, candidate


CONFIG_KEYS = sorted(
    {
        *Config.model_fields,
        *(key for _, model in find_section_models(Config) for key in model.model_fields),
    }
)
TOML_VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.sampled_from(CONFIG_KEYS), children)
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(list(Config.model_fields)), TOML_VALUES, max_size=2))
def test_any_toml_gives_a_config_or_a_one_line_error(sections):
    try:
        outcome = parse_config(sections, REPOSITORY_ROOT)
    except StreamrecError as error:
        outcome = str(error)
    assert isinstance(outcome, Config) or "\n" not in outcome


def test_init_writes_a_private_config_and_never_overwrites(tmp_path):
    run_cli("init", "--preset", "classic")
    assert load_config(paths.get_user_config_path()).preset == "classic"
    assert stat.S_IMODE(paths.get_user_config_path().stat().st_mode) == 0o600
    assert "exists already" in run_cli("init", check=False).stderr


def test_an_unreadable_system_config_is_not_skipped(tmp_path):
    directory = tmp_path / "etc"
    directory.mkdir(0o600)
    code = f"""if True:
        from streamrec import paths
        from streamrec.cli.main import main
        paths.SYSTEM_CONFIG_PATH = paths.Path({str(directory)!r}, "config.toml")
        main(["people"])
    """
    command = [*get_unprivileged_launcher(), sys.executable, "-c", code]
    assert "Permission denied" in subprocess.run(command, capture_output=True, text=True).stderr


def test_every_setting_of_the_example_is_valid():
    text = paths.get_shipped_path("config/streamrec.toml").read_text()
    config = parse_config(tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", text)), REPOSITORY_ROOT)
    assert list(config.cameras["door"].zones) == ["porch"]


def test_every_key_is_documented():
    rows = (REPOSITORY_ROOT / "docs" / "configuration.md").read_text().splitlines()
    for name, model in find_section_models(Config):
        (row,) = (row for row in rows if row.startswith(f"| `[{name}"))
        keys = model.model_fields.keys() - {"password_file", "password_env"}
        assert set(re.findall(r"`(\w+)`", row)) == keys


@pytest.mark.parametrize(
    ("bind", "host", "is_loopback"),
    [("LocalHost:80", "localhost", True), ("[::1]:80", "::1", True), ("[::]:80", "::", False)],
)
def test_console_bind_is_split_into_host_and_port(tmp_path, bind, host, is_loopback):
    console = parse_config(
        {"console": {"bind": bind, "url": "https://a.example"}}, tmp_path
    ).console
    assert (console.host, console.port, console.is_loopback) == (host, 80, is_loopback)


@pytest.mark.parametrize("address", ["8750", "host:0", "host:65536", "ipc:///socket"])
@pytest.mark.parametrize(
    ("section", "key"), [("console", "bind"), ("metrics", "bind"), ("cluster", "scheduler")]
)
def test_invalid_tcp_address_is_reported_with_its_key(tmp_path, section, key, address):
    with pytest.raises(StreamrecError, match=f"{section}.{key}: it must be"):
        parse_config({section: {key: address}}, tmp_path)


def test_importing_the_config_loads_no_numpy():
    code = "import sys, streamrec.config; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
