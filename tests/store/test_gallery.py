import sqlite3
import subprocess
import sys
import unicodedata
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from streamrec.errors import StreamrecError
from streamrec.store.gallery import Gallery
from streamrec.store.names import normalise_name
from tests.support.gallery import FINGERPRINT, add_person, make_random_set

UNUSUAL_NAMES = [
    "Zoë d'Arc",
    "李 小龍",
    "می\u200cخواهم",
    "AC/DC",
    '"; DROP TABLE people; --',
    "=1+1",
    "%",
]


def test_photos_share_one_set_and_each_video_has_its_own(gallery):
    add_person(gallery, "A", make_random_set(1, 2), make_random_set(2, 4, "video"))
    person = add_person(gallery, "A", make_random_set(3, 1), make_random_set(4, 5, "video"))
    assert (person.set_count, person.sample_count) == (3, 12)
    assert [len(enrolled_set.samples) for enrolled_set in gallery.read_snapshot(FINGERPRINT)] == [
        3,
        4,
        5,
    ]


def test_a_known_source_digest_adds_nothing(gallery):
    add_person(gallery, "A", make_random_set(1, 2, "video"))
    person = add_person(gallery, "A", make_random_set(1, 2, "video"))
    assert (person.set_count, person.sample_count) == (1, 2)


def test_a_cache_key_changes_only_with_its_own_samples(gallery):
    def list_cache_keys():
        return [enrolled_set.cache_key for enrolled_set in gallery.read_snapshot(FINGERPRINT)]

    person_a, person_b = (
        add_person(gallery, "A", make_random_set(1, 2)),
        add_person(gallery, "B", make_random_set(2, 2)),
    )
    original_keys = list_cache_keys()
    gallery.rename_person(person_a.id, "C")
    assert list_cache_keys() == original_keys
    gallery.remove_sample(person_b.id, gallery.list_samples(person_b.id)[-1].id)
    add_person(gallery, "B", make_random_set(3))
    assert list_cache_keys()[0] == original_keys[0]
    assert list_cache_keys()[1] != original_keys[1]


def test_another_connection_sees_the_revision_increase_with_every_change(gallery, state_directory):
    with Gallery(state_directory) as other_gallery:
        revisions = [other_gallery.get_revision()]
        for apply_change in [
            lambda: add_person(gallery, "A", make_random_set(1, 2)),
            lambda: gallery.rename_person(1, "B"),
            lambda: gallery.remove_sample(1, 1),
            lambda: gallery.remove_person(1),
        ]:
            apply_change()
            revisions.append(other_gallery.get_revision())
    assert revisions == sorted(set(revisions))


def test_removing_the_last_sample_or_another_persons_is_rejected(gallery):
    person_a, _ = add_person(gallery, "A"), add_person(gallery, "B", make_random_set(1, 2))
    with pytest.raises(StreamrecError, match="last sample"):
        gallery.remove_sample(person_a.id, 1)
    with pytest.raises(StreamrecError, match="not in the gallery"):
        gallery.remove_sample(person_a.id, 2)


def test_features_of_a_removed_sample_are_not_cached(gallery):
    gallery.remove_person(add_person(gallery, "A").id)
    gallery.cache_features("other", {1: np.ones(4)})
    assert gallery.read_snapshot("other") == ()


@pytest.mark.parametrize("name", UNUSUAL_NAMES)
def test_a_name_is_stored_verbatim(gallery, name):
    add_person(gallery, "Someone else")
    add_person(gallery, name)
    assert gallery.get_person_by_name(name).name == name
    assert [person.name for person in gallery.list_people(name_substring=name)] == [name]


def test_a_search_sorts_an_exact_match_first(gallery):
    for name in ["Alan", "Zoë", "Lan", "Lana"]:
        add_person(gallery, name)
    assert [person.name for person in gallery.list_people("lan")] == ["Lan", "Alan", "Lana"]


def test_unicode_form_and_extra_whitespace_do_not_create_another_person(gallery):
    person = add_person(gallery, " Zoe\u0308\u00a0 Hale\n")
    assert add_person(gallery, "Zo\u00eb Hale", make_random_set(1)).id == person.id
    assert person.name == "Zo\u00eb Hale"


def test_a_name_that_differs_only_by_case_is_ambiguous(gallery):
    person = add_person(gallery, "émile")
    with pytest.raises(StreamrecError, match="differs only by case from 'émile'"):
        add_person(gallery, "Émile")
    assert gallery.rename_person(person.id, "Émile").name == "Émile"


def test_renaming_never_merges_two_people(gallery):
    add_person(gallery, "A")
    with pytest.raises(StreamrecError, match="already enrolled as 'A'"):
        gallery.rename_person(add_person(gallery, "B").id, "A")


@pytest.mark.parametrize("name", ["", " \t", "x" * 201, "a\x1b[2J", "a\0", "a\u202eb", "\udce9"])
def test_an_invalid_name_is_rejected(name):
    with pytest.raises(StreamrecError):
        normalise_name(name)


@given(st.text(max_size=12))
def test_normalisation_is_idempotent_and_independent_of_the_unicode_form(text):
    try:
        name = normalise_name(text)
    except StreamrecError:
        assume(False)
    assert normalise_name(name) == name == normalise_name(unicodedata.normalize("NFD", text))


def test_opens_a_version_1_store(state_directory):
    state_directory.mkdir()
    with closing(sqlite3.connect(state_directory / Gallery.file_name)) as connection:
        connection.executescript(
            Path(__file__).with_name("gallery_v1.sql").read_text(encoding="utf-8")
        )
    with Gallery(state_directory) as gallery:
        [enrolled_set] = gallery.read_snapshot("frozen")
        assert (enrolled_set.person_id, enrolled_set.name, enrolled_set.samples.tolist()) == (
            2,
            "Zoë",
            [[1, -2]],
        )
        assert gallery.get_crop(5).box == (10, 20, 30, 40)
        assert add_person(gallery, "Newcomer").id == 4


def test_the_gallery_does_not_import_opencv():
    code = "import sys, streamrec.store.gallery; sys.exit('cv2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
