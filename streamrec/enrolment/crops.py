"""Converts between a face and the crop that the gallery stores."""

from collections.abc import Iterable
from dataclasses import replace

from streamrec.api import Box, Face, Image
from streamrec.detection.detections import SAME_FACE_OVERLAP, crop_face
from streamrec.detection.photos import detect_photo_faces, find_same_face
from streamrec.enrolment.parameters import DEFAULT_PARAMETERS, EnrolmentParameters
from streamrec.imaging.frame import ImageFrame
from streamrec.imaging.geometry import Rect, compute_overlap
from streamrec.imaging.image_io import encode_jpeg, read_image
from streamrec.registry import Plugins
from streamrec.store.gallery_records import Crop, NewSample

MASK_GRAY_LEVEL = 128


def create_sample(
    face: Face,
    plugins: Plugins,
    source_digest: str,
    bystander_boxes: Iterable[Box] | None = None,
    parameters: EnrolmentParameters = DEFAULT_PARAMETERS,
) -> NewSample:
    """Mask the other faces in the crop, encode it, and extract its features.

    `bystander_boxes` are in the pixels of `face.image`. If None, the detector finds them.
    """
    if bystander_boxes is None:
        bystander_boxes = [
            detection.box
            for detection in detect_photo_faces(plugins.detector, ImageFrame(face.image))
            if compute_overlap(detection.box, face.box) < SAME_FACE_OVERLAP
        ]
    jpeg = encode_jpeg(_mask_bystanders(face, bystander_boxes, parameters.bystander_mask_margin))
    box = Box(*map(float, face.box))
    crop = Crop(jpeg, box, face.landmarks, face.score, plugins.compute_fingerprint("detector"))
    # Extract from the decoded JPEG, so that the vector equals what the feature cache computes.
    stored_face = replace(face, image=read_image(jpeg))
    return NewSample(crop, plugins.features.extract([stored_face])[0], source_digest)


def restore_face(crop: Crop, plugins: Plugins) -> Face | None:
    """Decode `crop`. Return None if the current detector finds no face in it.

    Boxes and landmarks differ between detectors, so a crop from another one is detected again.
    """
    image = read_image(crop.jpeg)
    if crop.detector_fingerprint == plugins.compute_fingerprint("detector"):
        return Face(image, crop.box, crop.landmarks, crop.score)
    frame = ImageFrame(image)
    detection = find_same_face(crop.box, detect_photo_faces(plugins.detector, frame))
    return crop_face(frame, detection) if detection else None


def _mask_bystanders(face: Face, bystander_boxes: Iterable[Box], margin: float) -> Image:
    image = face.image.copy()
    for box in bystander_boxes:
        image[_compute_slices(image, box, margin)] = MASK_GRAY_LEVEL
    face_slices = _compute_slices(image, face.box, 0.0)
    image[face_slices] = face.image[face_slices]
    return image


def _compute_slices(image: Image, box: Box, margin: float) -> tuple[slice, slice]:
    """Return the rows and columns of `box`, grown on each side by the fraction `margin`."""
    left, top = box.x - margin * box.width, box.y - margin * box.height
    right, bottom = left + (1 + 2 * margin) * box.width, top + (1 + 2 * margin) * box.height
    bounds = Rect(0, 0, image.shape[1], image.shape[0])
    rect = Rect(round(left), round(top), round(right), round(bottom)).intersect(bounds)
    return slice(rect.top, rect.bottom), slice(rect.left, rect.right)
