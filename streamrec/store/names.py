"""Validates and normalises person names, which may use any script and any punctuation."""

import unicodedata

from streamrec.errors import StreamrecError

MAX_NAME_LENGTH = 200
_BIDI_CONTROL_CLASSES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
_INVISIBLE_PADDING = " \ufeff\u200b\u200e\u200f"  # common at either end of pasted text


def normalise_name(raw_name: str) -> str:
    """Return the stored form: NFC, with whitespace collapsed and stripped."""
    name = " ".join(unicodedata.normalize("NFC", raw_name).split()).strip(_INVISIBLE_PADDING)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise StreamrecError(f"A name must have 1 to {MAX_NAME_LENGTH} characters.")
    for character in name:
        category = unicodedata.category(character)
        if category == "Cs":
            raise StreamrecError(f"The name {name!r} is not UTF-8 text.")
        if category == "Cc" or unicodedata.bidirectional(character) in _BIDI_CONTROL_CLASSES:
            raise StreamrecError(f"The name {name!r} contains a control character.")
    return name


def casefold_name(name: str) -> str:
    """Return the key by which names are compared, searched and sorted. The gallery stores it."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())
