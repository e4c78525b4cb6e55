"""The pipeline state that the decode gate needs, as an immutable snapshot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamrec.imaging.frame import Frame


@dataclass(frozen=True)
class SceneActivity:
    """The capture thread reads this without a lock. The defaults never suspend decoding."""

    is_idle: bool = False
    """Whether the pipeline needs no further frames until the image changes."""
    has_no_tracks: bool = False
    has_changed: Callable[[Frame, Frame], bool] = lambda before, after: True
    """Return whether two frames differ significantly. It must read no mutable state."""


type ActivityGetter = Callable[[], SceneActivity]
