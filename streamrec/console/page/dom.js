// DOM helpers and shared widgets. Strings become text nodes only, so names cannot inject markup.

import { fetchJson, loadImage } from "./api.js";

export const MAX_NAME_LENGTH = 200;
const MAX_NAME_SUGGESTIONS = 20;
const TOAST_DURATION_MS = 5000;

/** Example: createElement("button.primary", { onclick }, "Save") */
export function createElement(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return setChildren(element, ...children);
}

/** Replaces the children of `element`. Arrays are flattened, and falsy values are skipped. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

export function formatCount(count, singular, plural = `${singular}s`) {
  return `${count.toLocaleString()} ${count === 1 ? singular : plural}`;
}

/** `classSelector` is empty, or of the form ".primary". */
export function createButton(classSelector, label, onclick) {
  return createElement(`button${classSelector}`, { type: "button", onclick }, label);
}

export function createField(label, control) {
  return createElement("label.field", {}, createElement("span", {}, label), control);
}

export function createEmptyState(title, hint) {
  return createElement(
    "div.empty-state",
    {},
    createElement("strong", {}, title),
    createElement("p", {}, hint),
  );
}

export function createInlineFace(dataUrl) {
  return createElement("span.face", {}, createElement("img", { src: dataUrl, alt: "" }));
}

/** Shows a placeholder until the image at `path` loads. It stays if `path` is falsy or fails. */
export function createRemoteFace(path) {
  const container = createElement("span.face");
  const image = createElement("img", { alt: "" });
  if (path) {
    loadImage(image, path).then(
      (isLoaded) => isLoaded && container.append(image),
      () => {},
    );
  }
  return container;
}

export function showToast(message) {
  const toast = createElement("div.toast", {}, message);
  document.getElementById("toasts").append(toast);
  setTimeout(() => toast.remove(), TOAST_DURATION_MS);
}

export function openDialog(title, ...content) {
  const closeButton = createButton(".close", "×", () => dialog.close());
  closeButton.ariaLabel = "Close";
  const dialog = createElement(
    "dialog",
    { onclose: () => dialog.remove(), ariaLabel: title },
    createElement("header", {}, createElement("h2", {}, title), closeButton),
    createElement("div.body", {}, ...content),
  );
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input:not([type=file])[autofocus]")?.focus();
  return dialog;
}

/** The form is disabled while the async `onSubmit` runs, and shows its error if it rejects. */
export function createForm(onSubmit, ...content) {
  const errorMessage = createElement("p.error-message", { role: "alert" });
  const fieldset = createElement("fieldset", {}, ...content);
  async function handleSubmit(event) {
    event.preventDefault();
    setChildren(errorMessage);
    fieldset.disabled = true;
    await onSubmit().catch((error) => setChildren(errorMessage, error.message));
    fieldset.disabled = false;
  }
  return createElement("form", { onsubmit: handleSubmit }, fieldset, errorMessage);
}

/** Asks for confirmation before the async `action`, which is irreversible. */
export function confirmAction(title, explanation, buttonLabel, action) {
  const cancelButton = createButton("", "Cancel", () => dialog.close());
  const dialog = openDialog(
    title,
    createForm(
      () => action().then(() => dialog.close()),
      createElement("p", {}, explanation),
      createElement(
        "div.actions",
        {},
        cancelButton,
        createElement("button.danger", {}, buttonLabel),
      ),
    ),
  );
  dialog.classList.add("narrow");
}

/** Returns a function that calls `task(signal)`, after aborting the previous call's signal. */
export function createRestartableTask(task) {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    const { signal } = controller;
    return task(signal).catch((error) => signal.aborted || showToast(error.message));
  };
}

let datalistCount = 0;

/** An input that suggests enrolled names. `onMatch` gets the exact match, or undefined. */
export function createNameInput(properties, onMatch = () => {}) {
  const datalist = createElement("datalist", { id: `names-${++datalistCount}` });
  const updateSuggestions = createRestartableTask(async (signal) => {
    const search = input.value.trim().normalize();
    const query = { search, limit: MAX_NAME_SUGGESTIONS };
    const people = await fetchJson("people", { query, signal });
    setChildren(
      datalist,
      people.map(({ name }) => createElement("option", { value: name })),
    );
    onMatch(people.find(({ name }) => name === search));
  });
  const input = createElement("input", {
    autocomplete: "off",
    maxLength: MAX_NAME_LENGTH,
    oninput: updateSuggestions,
    ...properties,
  });
  input.setAttribute("list", datalist.id);
  return { input, element: createElement("span", {}, input, datalist) };
}
