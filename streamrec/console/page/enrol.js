// The dialog that enrols from photos or videos, and lists the rejected files.

import { fetchJson } from "./api.js";
import {
  createElement,
  createField,
  createForm,
  createNameInput,
  formatCount,
  openDialog,
  setChildren,
  showToast,
} from "./dom.js";

// As in uploads.py. Browsers do not show a response that arrives during the upload.
const MAX_UPLOAD_MEGABYTES = 256;
const MAX_LISTED_FILE_NAMES = 3;

export function enableFileDrop(element, onFiles) {
  element.ondragover = () => element.classList.add("drag-over");
  element.ondragleave = () => element.classList.remove("drag-over");
  element.ondrop = ({ dataTransfer }) => {
    element.classList.remove("drag-over");
    if (dataTransfer.files.length) onFiles([...dataTransfer.files]);
  };
}

export function openEnrolmentDialog({ name = "", files, onChange }) {
  const nameInput = createNameInput({ required: true, autofocus: true, value: name });
  const selectionLabel = createElement("span.muted");
  const fileInput = createElement("input", {
    type: "file",
    multiple: true,
    accept: "image/*,video/*,.heic,.mkv",
  });
  const keepOutliersInput = createElement("input", { type: "checkbox" });
  const submitButton = createElement("button.primary", {}, "Enrol");
  const resultPanel = createElement("div.stack", { role: "status" });

  function selectFiles(selectedFiles) {
    files = selectedFiles;
    const description =
      files.length > MAX_LISTED_FILE_NAMES
        ? formatCount(files.length, "file")
        : files.map(({ name }) => name).join(", ");
    setChildren(selectionLabel, description || "or click to choose them");
  }

  async function uploadFiles() {
    setChildren(resultPanel);
    if (!files.length) throw new Error("Choose at least one photo or video.");
    if (files.reduce((sum, { size }) => sum + size, 0) > MAX_UPLOAD_MEGABYTES * 2 ** 20) {
      throw new Error(
        `An upload may have at most ${MAX_UPLOAD_MEGABYTES} MB. Send fewer or shorter files.`,
      );
    }
    const body = new FormData();
    body.set("name", nameInput.input.value);
    if (keepOutliersInput.checked) body.set("keep_outliers", "yes");
    for (const file of files) body.append("files", file);
    setChildren(submitButton, "Looking for faces…");
    const summary = await fetchJson("people", { method: "POST", body })
      .catch((error) => (error.body?.refused?.length ? error.body : Promise.reject(error)))
      .finally(() => setChildren(submitButton, "Enrol"));
    if (summary.added) onChange();
    showSummary(summary);
  }

  function showSummary({ name, added, refused, repeated }) {
    const message = added
      ? `${formatCount(added, "sample")} added to ${name}.`
      : "Nothing was added.";
    const skippedFiles = [
      ...refused,
      ...repeated.map((file) => ({ file, reason: "it is enrolled already" })),
    ];
    if (!skippedFiles.length) {
      dialog.close();
      return showToast(message);
    }
    const items = skippedFiles.map(({ file, reason }) =>
      createElement("li", {}, createElement("bdi", {}, file), `: ${reason}.`),
    );
    const heading = createElement("strong", {}, `${message} Left out:`);
    setChildren(
      resultPanel,
      createElement("div.notice", {}, heading, createElement("ul", {}, items)),
    );
  }

  fileInput.onchange = () => selectFiles([...fileInput.files]);
  selectFiles(files);
  const dialog = openDialog(
    name ? "Add photos" : "Enrol someone",
    createForm(
      uploadFiles,
      createField("Name", nameInput.element),
      createElement(
        "label.drop-zone",
        {},
        fileInput,
        createElement("strong", {}, "Drop photos or a video here"),
        selectionLabel,
      ),
      createElement(
        "label.checkbox",
        {},
        keepOutliersInput,
        "Also take faces unlike this person's other pictures",
      ),
      createElement("div.actions", {}, submitButton),
    ),
    resultPanel,
  );
  dialog.classList.add("narrow");
  enableFileDrop(dialog, selectFiles);
}
