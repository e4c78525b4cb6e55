import os
import subprocess
import sys

import pytest

from streamrec.errors import StreamrecError
from streamrec.kinds import PLUGIN_KINDS
from streamrec.testing.scaffold import write_package
from tests.support import SyntheticPerson, orl, render_video, run_cli
from tests.support.packages import install_projects


@pytest.fixture(scope="module")
def scaffolds(tmp_path_factory):
    """A directory with a new package of each kind, and the variables that make them importable."""
    directory = tmp_path_factory.mktemp("scaffolds")
    projects = [
        write_package(kind, f"my-{kind}", directory / f"streamrec-{kind}").parent
        for kind in PLUGIN_KINDS
    ]
    return directory, install_projects(directory / "site", *projects)


def test_new_packages_pass_the_checks_and_their_own_tests(scaffolds):
    directory, environment = scaffolds
    assert "passes all" in run_cli("plugins", "check", "my-distance", env=environment).stderr
    command = [sys.executable, "-m", "pytest", "-q", *directory.glob("streamrec-*")]
    process = subprocess.run(
        command, cwd=directory, env=os.environ | environment, capture_output=True
    )
    assert process.returncode == 0, process.stdout.decode()


@pytest.mark.parametrize(
    "kinds", [("detector", "set_model"), ("features", "distance")], ids=" and ".join
)
def test_unmodified_scaffolds_identify_a_person(scaffolds, tmp_path, kinds):
    config_path = tmp_path / "config.toml"
    sections = [f'[{kind}]\nuse = "my-{kind}"\n' for kind in kinds]
    config_path.write_text("".join(sections) + "[decision]\nthreshold = 0.8\n")
    environment = scaffolds[1] | {"STREAMREC_CONFIG": config_path}
    run_cli("enroll", "ORL 5", *orl.save_photos(tmp_path, 5, range(1, 6)), env=environment)
    video = render_video(tmp_path / "visit.mp4", [SyntheticPerson(5)], seconds=2)
    assert '"name": "ORL 5"' in run_cli("identify", video, "--json", env=environment).stdout


@pytest.mark.parametrize("name", ["", "My Plugin", "../up", "2fast", "dash-", "pronn", "plugins"])
def test_invalid_or_duplicate_name_writes_nothing(tmp_path, name):
    with pytest.raises(StreamrecError, match=r"cannot name a plugin|is taken"):
        write_package("distance", name, tmp_path / "new")
    assert list(tmp_path.iterdir()) == []


def test_existing_files_are_not_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(StreamrecError, match="not empty"):
        write_package("distance", "mine", tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"
