// The dialog for one person: view or remove samples, add photos, rename, forget.

import { fetchJson } from "./api.js";
import {
  MAX_NAME_LENGTH,
  confirmAction,
  createButton,
  createElement,
  createField,
  createForm,
  createRemoteFace,
  formatCount,
  openDialog,
  setChildren,
  showToast,
} from "./dom.js";
import { enableFileDrop, openEnrolmentDialog } from "./enrol.js";

const LABELS_BY_SET_KIND = { photos: "Photos", video: "Video", track: "Walked past" };
const MAX_INITIAL_SAMPLES = 60; // per set, until "Show all" is clicked

export function openPersonDialog(personId, onChange) {
  const path = `people/${personId}`;
  const content = createElement("div.stack");
  const dialog = openDialog("", content);
  let person;

  async function loadPerson() {
    person = await fetchJson(path);
    dialog.ariaLabel = person.name;
    setChildren(dialog.querySelector("h2"), person.name);
    const sets = [...Map.groupBy(person.samples, ({ set }) => set).values()];
    setChildren(content, sets.map(createSetSection), createRenameForm(), createActions());
  }

  async function handleChange() {
    onChange();
    await loadPerson();
  }

  function createSetSection(samples) {
    const initialTiles = samples.slice(0, MAX_INITIAL_SAMPLES).map(createSampleTile);
    const grid = createElement("div.samples", {}, initialTiles);
    const showAllButton = createButton("", "Show all", () => {
      grid.append(...samples.slice(MAX_INITIAL_SAMPLES).map(createSampleTile));
      showAllButton.remove();
    });
    const title = `${LABELS_BY_SET_KIND[samples[0].kind]} · ${formatCount(samples.length, "sample")}`;
    return createElement(
      "section",
      {},
      createElement("h3", {}, title),
      grid,
      samples.length > MAX_INITIAL_SAMPLES && showAllButton,
    );
  }

  function createSampleTile(sample) {
    const removeSample = () =>
      fetchJson(`${path}/samples/${sample.id}`, { method: "DELETE" }).then(handleChange);
    const warning = "Its picture and its features are erased.";
    const removeButton = createButton(".remove", "×", () =>
      confirmAction("Remove this sample?", warning, "Remove", removeSample),
    );
    removeButton.ariaLabel = "Remove this sample";
    const face = createRemoteFace(`samples/${sample.id}`);
    return createElement("div.sample", {}, face, person.samples.length > 1 && removeButton);
  }

  function createRenameForm() {
    const nameInput = createElement("input", {
      value: person.name,
      required: true,
      maxLength: MAX_NAME_LENGTH,
    });
    const renamePerson = () =>
      fetchJson(path, { method: "PATCH", json: { name: nameInput.value } }).then(handleChange);
    const renameButton = createElement("button", {}, "Rename");
    return createForm(
      renamePerson,
      createElement("div.inline", {}, createField("Name", nameInput), renameButton),
    );
  }

  async function forgetPerson() {
    await fetchJson(path, { method: "DELETE" });
    dialog.close();
    showToast("The person is forgotten.");
    onChange();
  }

  function createActions() {
    const warning =
      "Their name, samples and features are erased from the gallery, the journal and the disk.";
    const timelineUrl = `#timeline?${new URLSearchParams({ person: personId, name: person.name })}`;
    return createElement(
      "div.actions",
      {},
      createButton(".danger.outlined", "Forget", () =>
        confirmAction(`Forget ${person.name}?`, warning, "Forget for good", forgetPerson),
      ),
      createElement("a.button", { href: timelineUrl }, "Visits"),
      createButton(".primary", "Add photos", () => enrolFiles([])),
    );
  }

  const enrolFiles = (files) =>
    openEnrolmentDialog({ name: person.name, files, onChange: handleChange });
  enableFileDrop(dialog, enrolFiles);
  loadPerson().catch((error) =>
    setChildren(content, createElement("p.error-message", {}, error.message)),
  );
}
