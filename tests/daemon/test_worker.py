"""When a worker resumes the decoding of an idle camera. The tests step its loop themselves."""

import gc
from multiprocessing import Pipe

import pytest

from streamrec.config import CameraSettings, Config
from streamrec.daemon import messages
from streamrec.daemon.worker.main import Worker
from streamrec.pipeline.spec import PipelineSpec
from tests.support import render_video, wait_until


@pytest.fixture
def worker_with_idle_runner(tmp_path):
    video_path = render_video(tmp_path / "empty.mp4", [], seconds=3)
    assignment = messages.Assignment(0, "door", CameraSettings(url=str(video_path), loop=True))
    supervisor_channel, worker_channel = Pipe()
    worker = Worker(worker_channel, PipelineSpec.from_config(Config(preset="classic")))
    gc.unfreeze()  # the worker froze the test process's objects
    worker._handle_messages([messages.GalleryUpdate(()), messages.SetAssignments((assignment,), 0)])
    runner = worker._runners[assignment.id]
    wait_until(lambda: worker._process_cameras() and runner.get_activity().is_idle)
    yield worker, runner
    runner.stop_capture()
    supervisor_channel.close()


@pytest.mark.parametrize(
    "message",
    [messages.GalleryUpdate(()), messages.Request(1, messages.PreviewRequest("door", 160))],
    ids=["gallery update", "preview"],
)
def test_a_message_publishes_a_new_snapshot_that_is_not_idle(worker_with_idle_runner, message):
    worker, runner = worker_with_idle_runner
    earlier_activity = runner.get_activity()
    worker._handle_messages([message])
    assert earlier_activity.is_idle
    assert not runner.get_activity().is_idle
