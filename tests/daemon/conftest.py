"""Videos and galleries for the daemon's tests."""

import av
import pytest

from streamrec.enrolment.person import enrol_person
from streamrec.store.gallery import Gallery
from tests.daemon.helpers import (
    ENROLLED_NAME,
    ENROLLED_SUBJECT,
    IMPOSTOR_SUBJECT,
    VIDEO_SIZE,
    FaultyDetectorPackage,
)
from tests.support import SyntheticPerson, orl, render_frames, render_video

TWO_PEOPLE = [
    SyntheticPerson(ENROLLED_SUBJECT, start=(0.2, 0.45), end=(0.3, 0.45)),
    SyntheticPerson(IMPOSTOR_SUBJECT, start=(0.7, 0.45), end=(0.8, 0.45)),
]
ONE_PERSON = [SyntheticPerson(ENROLLED_SUBJECT, start=(0.48, 0.45), end=(0.52, 0.45))]


@pytest.fixture(scope="session")
def video_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("videos")


@pytest.fixture(scope="session")
def two_person_video(video_directory):
    """The enrolled subject on the left and the impostor on the right, in every frame."""
    return render_video(video_directory / "pair.mp4", TWO_PEOPLE, 3, VIDEO_SIZE, 10)


@pytest.fixture(scope="session")
def one_person_video(video_directory):
    """The enrolled subject alone. In a loop it gives one track that never ends."""
    return render_video(video_directory / "single.mp4", ONE_PERSON, 2, VIDEO_SIZE, 10)


@pytest.fixture(scope="session")
def empty_video(video_directory):
    return render_video(video_directory / "empty.mp4", [], 2, VIDEO_SIZE, 10)


@pytest.fixture(scope="session")
def failure_trigger_video(video_directory):
    """The enrolled subject with a zero blue channel, which triggers the faulty detector."""
    path = video_directory / "trigger.mp4"
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, {"preset": "ultrafast", "g": "10"})
        stream.codec_context.width, stream.codec_context.height = VIDEO_SIZE
        for image in render_frames(ONE_PERSON, 2, VIDEO_SIZE, 10):
            image[..., 0] = 0
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())
    return path


@pytest.fixture
def enrol_subject(state_directory, neural_plugins, tmp_path):
    def enrol_photos():
        photos = orl.save_photos(tmp_path / "photos", ENROLLED_SUBJECT, range(1, 6))
        with Gallery(state_directory) as gallery:
            enrol_person(gallery, neural_plugins, ENROLLED_NAME, photos)

    return enrol_photos


@pytest.fixture
def enrolled_gallery(enrol_subject):
    enrol_subject()


@pytest.fixture
def faulty_detector(tmp_path):
    return FaultyDetectorPackage(tmp_path / "site")
