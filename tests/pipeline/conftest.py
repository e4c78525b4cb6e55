import pytest

from streamrec.config import CameraSettings, Config
from streamrec.detection.photos import crop_photo_faces
from streamrec.imaging.frame import FrameTimestamp, ImageFrame
from streamrec.pipeline.batch_runner import run_task
from streamrec.pipeline.camera_pipeline import CameraPipeline
from streamrec.pipeline.spec import PipelineSpec
from streamrec.store.gallery_records import EnrolledSet
from tests.support import orl, render_frames

FPS = 10


@pytest.fixture(scope="session")
def enrolled_sets(neural_plugins):
    """ORL 5, 10 and 12, from five photos each."""

    def extract_vectors(subject_id):
        photos = (orl.load_photo(subject_id, number) for number in range(1, 6))
        faces = [crop_photo_faces(neural_plugins.detector, photo)[0] for photo in photos]
        return neural_plugins.features.extract(faces)

    return tuple(
        EnrolledSet(str(subject_id), subject_id, f"ORL {subject_id}", extract_vectors(subject_id))
        for subject_id in (5, 10, 12)
    )


class PipelineHarness:
    """Feeds images to a pipeline, with no video codec, and collects its events."""

    def __init__(self, plugins, gallery, **settings):
        _, matcher = PipelineSpec.from_config(Config()).build_components()
        self.index = matcher.index
        self.index.update_gallery(gallery)
        self.pipeline = CameraPipeline(
            "door", CameraSettings(url="0", **settings), plugins, matcher
        )
        self.events = []
        self._plugins = plugins
        self._stream_time = 0.0

    def create_task(self, image, step_seconds=1 / FPS):
        timestamp = FrameTimestamp(self._stream_time, self._stream_time, self._stream_time)
        self._stream_time += step_seconds
        return self.pipeline.process_frame(ImageFrame(image, timestamp))

    def feed_images(self, images, step_seconds=1 / FPS):
        for image in images:
            self.events += run_task(self._plugins, self.create_task(image, step_seconds))
        return self

    def feed_scene(self, people, seconds, size=(640, 360)):
        return self.feed_images(render_frames(people, seconds, size, FPS))

    def end_tracks(self):
        self.events += self.pipeline.end_tracks()
        return self

    def filter_events(self, event_type):
        return [event for event in self.events if event.type == event_type]

    @property
    def activity(self):
        return self.pipeline.get_activity()

    @property
    def names(self):
        return [event.name for event in self.filter_events("identified")]

    @property
    def outcomes(self):
        return sorted(event.name or event.outcome for event in self.filter_events("track_ended"))


@pytest.fixture
def create_harness(neural_plugins, enrolled_sets):
    def create(gallery=enrolled_sets, **settings):
        return PipelineHarness(neural_plugins, gallery, **settings)

    return create
