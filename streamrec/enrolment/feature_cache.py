"""Computes the gallery's missing features for the current plugins."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from itertools import batched

from streamrec.api import Vector
from streamrec.enrolment.crops import restore_face
from streamrec.enrolment.parameters import DEFAULT_PARAMETERS, EnrolmentParameters
from streamrec.registry import Plugins
from streamrec.store.gallery import Gallery, NotEnrolledError
from streamrec.store.gallery_records import GallerySnapshot

log = logging.getLogger(__name__)


def load_snapshot(
    gallery: Gallery,
    plugins: Plugins,
    person_id: int | None = None,
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> GallerySnapshot:
    """Fill the feature cache, and read the sets of `person_id`, or of everyone if it is None."""
    fingerprint = plugins.cache_key
    uncached_ids = gallery.list_uncached_sample_ids(fingerprint, person_id)
    for sample_ids in batched(uncached_ids, parameters.cache_batch_size, strict=False):
        gallery.cache_features(fingerprint, _compute_vectors(gallery, plugins, sample_ids))
    return gallery.read_snapshot(fingerprint, person_id)


def _compute_vectors(
    gallery: Gallery, plugins: Plugins, sample_ids: Iterable[int]
) -> dict[int, Vector | None]:
    vectors: dict[int, Vector | None] = {}
    for sample_id in sample_ids:
        with suppress(NotEnrolledError):  # another process has removed the sample
            face = restore_face(gallery.get_crop(sample_id), plugins)
            vectors[sample_id] = plugins.features.extract([face])[0] if face else None
            if face is None:
                log.warning("The detector finds no face in sample %d, so it is unused.", sample_id)
    return vectors
