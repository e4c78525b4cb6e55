import subprocess
import sys
from urllib.parse import quote, unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamrec.config import CameraSettings, parse_config
from streamrec.errors import StreamrecError
from streamrec.sources import derive_camera_name, redact_url
from streamrec.sources.address import build_authenticated_url

PASSWORD_ALPHABET = "@#/:?&= \\é1a"


def get_credentials(**options):
    parts = urlsplit(build_authenticated_url(CameraSettings(**options)))
    assert (parts.hostname, parts.port, parts.path) == ("camera.example", 554, "/live")
    return unquote(parts.username), unquote(parts.password)


@given(st.text(PASSWORD_ALPHABET + "%4", min_size=1))
def test_password_in_settings_or_percent_encoded_in_url_is_preserved(password):
    url = "rtsp://camera.example:554/live"
    assert get_credentials(url=url, username="a@b", password=password) == ("a@b", password)
    encoded_url = f"rtsp://viewer:{quote(password, safe='')}@camera.example:554/live"
    assert get_credentials(url=encoded_url) == ("viewer", password)


@given(st.text(PASSWORD_ALPHABET, min_size=1))
def test_unescaped_password_in_url_is_parsed_and_redacted(password):
    url = f"rtsp://viewer:{password}@camera.example:554/live"
    assert get_credentials(url=url) == ("viewer", password)
    assert redact_url(url) == "rtsp://camera.example:554/live"
    assert derive_camera_name(url) == "live"


@pytest.mark.parametrize(
    "url",
    [
        "http://camera.example/video.cgi?user=admin&pwd=hunter2",
        "http://camera.example/video.cgi?u=admin&p=hunter2",
        "http://camera.example:81/video.cgi?u=admin&p=my@hunter2",
        "rtsp://camera.example/user=admin_password=hunter2_channel=1.sdp",
        "rtsp://hunter2@camera.example/live",
        "rtsp://admin:hunter2/live",
        "rtsp:/admin:hunter2@camera.example/live",
        "admin:hunter2@camera.example/live",
    ],
)
def test_secret_is_redacted_in_any_url_component(url):
    settings = CameraSettings(url=url)
    outputs = redact_url(url), redact_url(settings.url), derive_camera_name(url), repr(settings)
    assert "hunter2" not in str(outputs)


@pytest.mark.parametrize(
    "url",
    ["http://127.0.0.1:81/cam@1", "http://camera.example:81/v?mail=a@b.c", "rtsp://[::1]:554/a@b"],
)
def test_at_sign_after_host_is_not_parsed_as_credentials(url):
    assert build_authenticated_url(CameraSettings(url=url)) == url


@pytest.mark.parametrize(
    ("url", "expected_name"),
    [
        ("0", "video0"),
        ("/dev/video2", "video2"),
        ("12:30 me@home key=1.mp4", "12:30 me@home key=1"),
        ("rtsp://camera.example", "camera.example"),
    ],
)
def test_camera_name_is_derived_from_url(url, expected_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "12:30 me@home key=1.mp4").touch()
    assert derive_camera_name(url) == expected_name


def test_paths_are_resolved_against_config_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    expected_urls = {
        "clips/a.mp4": tmp_path / "clips/a.mp4",
        "~/a.mp4": tmp_path / "home/a.mp4",
        "~a clip.mp4": tmp_path / "~a clip.mp4",
        "file:///srv/a%20b.mp4": "/srv/a b.mp4",
        0: "/dev/video0",
        " RTSP://camera.example/A ": "rtsp://camera.example/A",
    }
    for url, expected_url in expected_urls.items():
        config = parse_config({"cameras": {"door": {"url": url}}}, tmp_path)
        assert config.cameras["door"].url == str(expected_url)


def test_invalid_scheme_error_names_key_and_omits_password(tmp_path):
    with pytest.raises(StreamrecError, match=r"cameras\.door\.url: .*rtsp, rtsps") as error:
        parse_config({"cameras": {"door": {"url": "rstp://a:hunter2@camera.example"}}}, tmp_path)
    assert "hunter2" not in str(error.value)


def test_package_import_loads_no_decoder():
    code = "import sys, streamrec.sources; sys.exit(bool({'av', 'cv2'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
