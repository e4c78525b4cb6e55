import pytest

from streamrec.store.database import Database, StoreError
from streamrec.store.gallery import Gallery, NotEnrolledError
from streamrec.store.journal import Journal
from streamrec.store.people import forget_person, rename_person
from tests.support.commands import run_cli
from tests.support.gallery import add_person, make_random_set, read_directory_bytes
from tests.support.publishing import make_identified_event


def list_byte_patterns(index):
    """Return byte strings of the name, vectors and crops of the person with this index."""
    samples = make_random_set(index, 3).samples
    return [
        f"person {index:03}".encode(),
        f"Person {index:03}".encode(),
        *(sample.vector.tobytes() for sample in samples),
        *(sample.crop.jpeg[:32] for sample in samples),
        *(sample.crop.jpeg[-32:] for sample in samples),
    ]


def find_remaining_patterns(state_directory, index):
    stored_bytes = read_directory_bytes(state_directory)
    return [pattern for pattern in list_byte_patterns(index) if pattern in stored_bytes]


def test_no_byte_remains_while_other_connections_are_open(gallery, state_directory):
    with Journal(state_directory) as journal:
        people = [
            add_person(gallery, f"Person {index:03}", make_random_set(index, 3))
            for index in range(60)
        ]
        journal.append_events(
            make_identified_event(person.name, person.id) for person in people * 3
        )
        assert find_remaining_patterns(state_directory, 7)[:5] == list_byte_patterns(7)[:5]
        for index in range(0, 60, 7):
            forget_person(state_directory, people[index].id)
            assert not find_remaining_patterns(state_directory, index)
        assert gallery.count_people() == 51


def test_an_earlier_name_is_erased_too(gallery, state_directory):
    person = add_person(gallery, "Maiden name")
    with Journal(state_directory) as journal:
        journal.append_events([make_identified_event(person.name, person.id)])
        rename_person(state_directory, person.id, "Married name")
        assert journal.read_page(0).items[0]["name"] == "Married name"
    forget_person(state_directory, person.id)
    assert b"Maiden" not in read_directory_bytes(state_directory)
    assert b"Married" not in read_directory_bytes(state_directory)


def test_the_next_command_finishes_an_interrupted_erasure(gallery, state_directory, monkeypatch):
    def raise_disk_full(database):
        raise StoreError("The disk is full.")

    person = add_person(gallery, "Person 001", make_random_set(1, 3))
    monkeypatch.setattr(Database, "rewrite_file", raise_disk_full)
    assert forget_person(state_directory, person.id) == "The disk is full."
    run_cli("people")
    assert not find_remaining_patterns(state_directory, 1)


def test_an_id_is_never_reused_even_by_a_new_gallery(state_directory):
    with Gallery(state_directory) as gallery:
        forget_person(state_directory, add_person(gallery, "A").id)
        assert add_person(gallery, "A").id == 2
        forget_person(state_directory, 2)
    (state_directory / Gallery.file_name).unlink()
    with Gallery(state_directory) as gallery:
        assert add_person(gallery, "A").id == 3


def test_an_id_that_is_not_enrolled_is_not_marked(state_directory):
    with pytest.raises(NotEnrolledError):
        forget_person(state_directory, 1)
    with Journal(state_directory) as journal:
        assert journal.get_highest_person_id() == 0
