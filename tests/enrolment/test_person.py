import cv2
import numpy as np
import pytest

from streamrec.demo import orl
from streamrec.demo.synthetic_video import SyntheticPerson, render_video
from streamrec.detection.photos import crop_photo_faces
from streamrec.enrolment import media_files
from streamrec.enrolment.feature_cache import load_snapshot
from streamrec.enrolment.media_files import collect_media_files
from streamrec.enrolment.parameters import EnrolmentParameters
from streamrec.enrolment.person import enrol_person, enrol_track, prepare_enrolment
from streamrec.errors import StreamrecError
from streamrec.imaging.image_io import read_image
from tests.support.gallery import compute_cosine_similarities, concatenate_photos, save_image

MIN_MATCH_SIMILARITY = 0.6
LEFT_TRAJECTORY = {"start": (0.25, 0.4), "end": (0.3, 0.4)}
RIGHT_TRAJECTORY = {"start": (0.75, 0.4), "end": (0.7, 0.4)}


@pytest.fixture
def has_only_samples_of(gallery, neural_plugins):
    """A predicate: whether all the samples enrolled as "A" match the given ORL person."""
    return lambda orl_id: (
        compute_cosine_similarities(gallery, neural_plugins, "A", orl_id).min()
        > MIN_MATCH_SIMILARITY
    )


def test_directory_is_walked_and_hidden_or_other_files_are_skipped(
    gallery, neural_plugins, tmp_path
):
    save_image(tmp_path / "ONE.JPG", orl.load_photo(5, 1))
    save_image(tmp_path / "holiday" / "two.webp", orl.load_photo(5, 2))
    save_image(tmp_path / ".thumbnails" / "other.png", orl.load_photo(6, 1))
    for file_name in ["._ONE.JPG", ".DS_Store", "Thumbs.db", "notes.txt"]:
        (tmp_path / file_name).write_text("text")
    enrolment = enrol_person(gallery, neural_plugins, "A", [tmp_path])
    assert (enrolment.added_sample_count, enrolment.rejected_files) == (2, [])


def test_48_megapixel_photo_is_enrolled(gallery, neural_plugins, tmp_path, has_only_samples_of):
    photo = save_image(tmp_path / "a.jpg", cv2.resize(orl.load_photo(5, 1), (6500, 7400)))
    enrol_person(gallery, neural_plugins, "A", [photo])
    assert has_only_samples_of(5)


def test_small_face_in_large_photo_keeps_its_resolution(
    gallery, neural_plugins, tmp_path, has_only_samples_of
):
    image = np.full((6000, 8000, 3), 48, np.uint8)
    image[3000:3112, 5000:5092] = orl.load_head_image(5, 1)
    enrol_person(gallery, neural_plugins, "A", [save_image(tmp_path / "a.jpg", image)])
    assert gallery.get_crop(1).box.width > 60
    assert has_only_samples_of(5)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_rotation_without_exif_is_corrected(
    gallery, neural_plugins, tmp_path, has_only_samples_of, quarter_turns
):
    photo = save_image(tmp_path / "a.png", np.rot90(orl.load_photo(5, 1), quarter_turns))
    enrol_person(gallery, neural_plugins, "A", [photo])
    assert has_only_samples_of(5)


def test_repeated_photo_is_skipped_in_any_format(gallery, neural_plugins, tmp_path):
    copies = [
        save_image(tmp_path / name, orl.load_photo(5, 1)) for name in ["a.png", "b.bmp", "c.tiff"]
    ]
    assert enrol_person(gallery, neural_plugins, "A", copies[:2]).added_sample_count == 1
    revision = gallery.get_revision()
    repeated = enrol_person(gallery, neural_plugins, "A", copies[2:])
    assert repeated.added_sample_count == 0
    assert repeated.repeated_files == [str(copies[2])]
    assert gallery.get_revision() == revision


def test_outlier_is_rejected_unless_keep_outliers_is_set(
    gallery, neural_plugins, tmp_path, has_only_samples_of
):
    orl.save_photos(tmp_path, 5, [2, 3, 4])
    [outlier] = orl.save_photos(tmp_path, 6, [1])
    [rejected_file] = enrol_person(gallery, neural_plugins, "A", [tmp_path]).rejected_files
    assert rejected_file == (str(outlier), "it does not look like this person's other pictures")
    assert has_only_samples_of(5)
    with pytest.raises(StreamrecError, match="does not look like"):
        enrol_person(gallery, neural_plugins, "A", [outlier])
    files = collect_media_files([outlier])
    enrolment = prepare_enrolment(gallery, neural_plugins, "A", files, keep_outliers=True)
    assert enrolment.added_sample_count == 1


def test_two_photos_of_two_people_are_ambiguous(gallery, neural_plugins, tmp_path):
    photos = orl.save_photos(tmp_path, 5, [1]) + orl.save_photos(tmp_path, 6, [2])
    with pytest.raises(StreamrecError, match="show different people"):
        enrol_person(gallery, neural_plugins, "A", photos)


@pytest.mark.parametrize("preset", ["neural", "classic"])
@pytest.mark.parametrize("orl_ids", [(5, 6), (6, 5, 10)])
def test_single_group_photo_is_ambiguous(gallery, request, tmp_path, preset, orl_ids):
    group = save_image(tmp_path / "a.png", concatenate_photos(*((orl_id, 1) for orl_id in orl_ids)))
    with pytest.raises(StreamrecError, match="ambiguous: it shows several faces"):
        enrol_person(gallery, request.getfixturevalue(f"{preset}_plugins"), "A", [group])
    assert gallery.list_people() == []


@pytest.mark.parametrize("preset", ["neural", "classic"])
def test_photos_of_same_pair_are_ambiguous_without_solo_photo(gallery, request, tmp_path, preset):
    plugins = request.getfixturevalue(f"{preset}_plugins")
    save_image(tmp_path / "a.png", concatenate_photos((6, 1), (5, 1)))
    save_image(tmp_path / "b.png", concatenate_photos((5, 2), (6, 2)))
    with pytest.raises(StreamrecError, match="ambiguous"):
        enrol_person(gallery, plugins, "A", [tmp_path])
    orl.save_photos(tmp_path, 5, [3])
    assert enrol_person(gallery, plugins, "A", [tmp_path]).added_sample_count == 3
    assert (
        compute_cosine_similarities(gallery, plugins, "A", 5)
        > compute_cosine_similarities(gallery, plugins, "A", 6)
    ).all()


def test_subject_is_the_face_common_to_group_photos(
    gallery, neural_plugins, tmp_path, has_only_samples_of
):
    save_image(tmp_path / "a.png", concatenate_photos((6, 1), (5, 1)))
    save_image(tmp_path / "b.png", concatenate_photos((5, 2), (10, 1), (11, 1)))
    assert enrol_person(gallery, neural_plugins, "A", [tmp_path]).added_sample_count == 2
    assert has_only_samples_of(5)


def test_dominant_face_is_selected_unless_enrolled_samples_match_another(
    gallery, neural_plugins, tmp_path, has_only_samples_of
):
    image = cv2.resize(orl.load_photo(6, 1), None, fx=3, fy=3)
    image[:112, :92] = orl.load_head_image(5, 1)
    photo = save_image(tmp_path / "a.png", image)
    enrol_person(gallery, neural_plugins, "B", [photo])
    assert compute_cosine_similarities(gallery, neural_plugins, "B", 6) > MIN_MATCH_SIMILARITY
    enrol_person(gallery, neural_plugins, "A", orl.save_photos(tmp_path, 5, [2]))
    assert enrol_person(gallery, neural_plugins, "A", [photo]).added_sample_count == 1
    assert has_only_samples_of(5)


def test_bystander_is_not_selected_when_dominant_face_is_blurred(gallery, neural_plugins, tmp_path):
    image = cv2.GaussianBlur(cv2.resize(orl.load_photo(6, 1), None, fx=3, fy=3), (0, 0), 18)
    image[:112, :92] = orl.load_head_image(5, 1)
    with pytest.raises(StreamrecError, match="the face is"):
        enrol_person(gallery, neural_plugins, "A", [save_image(tmp_path / "a.png", image)])


@pytest.mark.parametrize("source", ["photo", "track"])
def test_bystander_in_crop_margin_is_masked(gallery, neural_plugins, tmp_path, source):
    image = cv2.resize(orl.load_photo(5, 1), None, fx=3, fy=3)
    image[200:312, 390:482] = orl.load_head_image(6, 1)
    subject = crop_photo_faces(neural_plugins.detector, image)[0]
    assert len(crop_photo_faces(neural_plugins.detector, subject.image)) == 2
    if source == "photo":
        enrol_person(gallery, neural_plugins, "A", [save_image(tmp_path / "a.png", image)])
    else:
        enrol_track(gallery, neural_plugins, "A", "t", [subject])
    assert len(crop_photo_faces(neural_plugins.detector, read_image(gallery.get_crop(1).jpeg))) == 1


def test_single_small_dark_photo_is_enrolled(
    gallery, neural_plugins, tmp_path, has_only_samples_of
):
    small_image = cv2.resize(
        orl.load_photo(5, 1), None, fx=0.45, fy=0.45, interpolation=cv2.INTER_AREA
    )
    enrol_person(gallery, neural_plugins, "A", [save_image(tmp_path / "a.jpg", small_image // 2)])
    assert has_only_samples_of(5)


def test_invalid_files_are_reported_and_valid_file_is_enrolled(gallery, neural_plugins, tmp_path):
    orl.save_photos(tmp_path, 5, [1])
    save_image(tmp_path / "blank.png", np.zeros((99, 99, 3), np.uint8))
    (tmp_path / "text.jpg").write_text("text")
    (tmp_path / "text.mp4").write_text("text")
    enrolment = enrol_person(gallery, neural_plugins, "A", [tmp_path])
    assert enrolment.added_sample_count == 1
    assert dict(enrolment.rejected_files) == {
        str(tmp_path / "blank.png"): "no face was found",
        str(tmp_path / "text.jpg"): "it is not an image in a known format",
        str(tmp_path / "text.mp4"): "it is not video, or is damaged",
    }


def test_file_count_limit_is_checked_before_reading(tmp_path):
    (tmp_path / "a.jpg").touch()
    with pytest.raises(StreamrecError, match="at most 5000 files"):
        collect_media_files([tmp_path / "a.jpg"] * (media_files.MAX_FILES_PER_ENROLMENT + 1))


def test_video_over_duration_limit_is_rejected(gallery, neural_plugins, tmp_path):
    video = render_video(tmp_path / "a.mp4", [], seconds=31 * 60, size=(32, 18), fps=1)
    with pytest.raises(StreamrecError, match="longer than 30 minutes"):
        enrol_person(gallery, neural_plugins, "A", [video])


def test_video_enrols_all_subject_tracks_and_no_bystander(
    gallery, neural_plugins, tmp_path, has_only_samples_of
):
    people = [
        SyntheticPerson(5, 0, 1.5, photo_numbers=[1, 2, 3], **LEFT_TRAJECTORY),
        SyntheticPerson(6, 2, 2.8, head_width=60),
        SyntheticPerson(5, 5, 6.5, photo_numbers=[4, 5, 6], **RIGHT_TRAJECTORY),
    ]
    video = render_video(tmp_path / "a.mp4", people, seconds=6.5, fps=10)
    person = enrol_person(gallery, neural_plugins, "A", [video]).person
    assert person.set_count == 1
    assert person.sample_count >= 6
    assert has_only_samples_of(5)
    assert enrol_person(gallery, neural_plugins, "A", [video]).added_sample_count == 0


def test_video_of_two_people_is_ambiguous_without_photo(
    gallery, neural_plugins, tmp_path, has_only_samples_of
):
    video = render_video(
        tmp_path / "a.mp4",
        [SyntheticPerson(6, **LEFT_TRAJECTORY), SyntheticPerson(5, **RIGHT_TRAJECTORY)],
        seconds=1.5,
        fps=10,
    )
    with pytest.raises(StreamrecError, match="ambiguous"):
        enrol_person(gallery, neural_plugins, "A", [video])
    [photo] = orl.save_photos(tmp_path, 5, [1])
    assert enrol_person(gallery, neural_plugins, "A", [video, photo]).person.set_count == 2
    assert has_only_samples_of(5)


def test_classic_features_do_not_merge_consecutive_tracks_of_two_people(
    gallery, classic_plugins, tmp_path
):
    people = [
        SyntheticPerson(5, 0, 1.5, **LEFT_TRAJECTORY),
        SyntheticPerson(18, 5, 6.5, **RIGHT_TRAJECTORY),
    ]
    video = render_video(tmp_path / "a.mp4", people, seconds=6.5, fps=10)
    with pytest.raises(StreamrecError, match="ambiguous"):
        enrol_person(gallery, classic_plugins, "A", [video])


def test_parameters_limit_samples_per_video(gallery, neural_plugins, tmp_path):
    video = render_video(tmp_path / "a.mp4", [SyntheticPerson(5)], seconds=1.5, fps=10)
    parameters = EnrolmentParameters(max_samples_per_video=2)
    assert enrol_person(gallery, neural_plugins, "A", [video], parameters).added_sample_count == 2


@pytest.mark.parametrize(
    ("old_preset", "new_preset"), [("neural", "classic"), ("classic", "neural")]
)
def test_features_are_recomputed_after_plugin_change(
    gallery, request, tmp_path, old_preset, new_preset
):
    old_plugins = request.getfixturevalue(f"{old_preset}_plugins")
    new_plugins = request.getfixturevalue(f"{new_preset}_plugins")
    photos = orl.save_photos(tmp_path, 5, [1, 2, 3])
    enrol_person(gallery, old_plugins, "A", photos)
    enrol_person(gallery, new_plugins, "B", photos)
    assert gallery.has_uncached_samples(new_plugins.cache_key)
    recomputed_set, direct_set = load_snapshot(gallery, new_plugins)
    assert np.diag(recomputed_set.samples @ direct_set.samples.T).min() > 0.85
    assert not gallery.has_uncached_samples(new_plugins.cache_key)
