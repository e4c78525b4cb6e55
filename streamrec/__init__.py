"""Names enrolled people on camera streams, by set-to-set face matching."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamrec.recognition.set_distance import set_distance

__all__ = ["set_distance"]


def __getattr__(name: str) -> Any:
    # Imported lazily, so that subscribers and `--help` do not load NumPy.
    if name == "set_distance":
        from streamrec.recognition.set_distance import set_distance

        return set_distance
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
