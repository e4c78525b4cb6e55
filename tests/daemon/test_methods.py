"""The papers' other methods identify people in the daemon, once they are calibrated."""

import shutil

import pytest

from streamrec.enrolment.person import enrol_person
from streamrec.store.gallery import Gallery
from tests.daemon.helpers import ENROLLED_SUBJECT, IMPOSTOR_SUBJECT
from tests.support import orl, run_cli
from tests.support.daemon import Daemon

METHODS = "chisd", "sanp", "msm", "dcc", "mda", "cdl", "eigenface", "fisherface", "lle_kmeans"


@pytest.fixture(scope="module")
def gallery_file(tmp_path_factory, neural_plugins):
    directory = tmp_path_factory.mktemp("gallery")
    with Gallery(directory) as gallery:
        for subject_id in set(orl.SUBJECT_IDS) - {IMPOSTOR_SUBJECT}:
            photos = orl.save_photos(directory / str(subject_id), subject_id, range(1, 6))
            enrol_person(gallery, neural_plugins, str(subject_id), photos)
    return directory / Gallery.file_name


@pytest.mark.parametrize("method", METHODS)
def test_only_the_enrolled_subject_is_identified(
    method, gallery_file, two_person_video, state_directory
):
    state_directory.mkdir(exist_ok=True)
    shutil.copy(gallery_file, state_directory)
    daemon = Daemon({"distance": {"use": method}, "cameras": {"door": {"url": two_person_video}}})
    run_cli("calibrate", "--config", daemon.config_file)
    run_cli("run", "--config", daemon.config_file)
    assert [event.name for event in daemon.list_events("identified")] == [str(ENROLLED_SUBJECT)]
    assert len(daemon.list_events("track_ended")) == 2
