"""Changes to a person that span the gallery and the journal."""

from pathlib import Path

from streamrec.store.erasure import finish_erasures
from streamrec.store.erasure_log import Erasure, ErasureLog
from streamrec.store.gallery import Gallery
from streamrec.store.gallery_records import Person
from streamrec.store.journal import Journal


def rename_person(state_directory: Path, person_id: int, name: str) -> Person:
    with Gallery(state_directory) as gallery, Journal(state_directory) as journal:
        renamed_person = gallery.rename_person(person_id, name)
        journal.rename_person(person_id, renamed_person.name)
        return renamed_person


def forget_person(state_directory: Path, person_id: int) -> str | None:
    """Record an erasure and run it. Return why it is unfinished, or None if no byte is left."""
    with Gallery(state_directory, "existing") as gallery:
        person = gallery.get_person(person_id)
    with ErasureLog(state_directory) as erasure_log:
        erasure_log.record_erasure(Erasure(person.id, person.enrolment_time))
        erasure_log.import_from_journal()
    return finish_erasures(state_directory)
