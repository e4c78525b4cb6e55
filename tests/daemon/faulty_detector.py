"""YuNet, with a failure mode that it reads from `mode_file` on each call."""

import ctypes
import time
from dataclasses import dataclass
from pathlib import Path

from streamrec.api import hookimpl
from streamrec.errors import StreamrecError
from streamrec_plugins.detectors.yunet import YuNet


@dataclass(frozen=True)
class FaultyDetector(YuNet):
    mode_file: str = ""

    def detect(self, image):
        blue, _, red = image.mean(axis=(0, 1))
        is_trigger_frame = blue < 20 and red > 40
        match Path(self.mode_file).read_text():
            case "no device":
                raise StreamrecError("There is no such device.")
            case "slow":
                time.sleep(0.2)
            case "raise" if is_trigger_frame:
                raise ZeroDivisionError("on purpose")
            case "crash" if is_trigger_frame:
                ctypes.string_at(0)
        return super().detect(image)


@hookimpl
def streamrec_detector():
    return FaultyDetector
