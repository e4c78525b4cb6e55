// The timeline view: the journal's visits, filtered by person, camera, outcome and time.

import { createButton, createElement, createField, createNameInput } from "./dom.js";
import { createVisitList } from "./visits.js";

const UNUSED_PERSON_ID = 0; // makes a name that is not enrolled match no visit
const LABELS_BY_OUTCOME = { "": "Any", identified: "Named", unknown: "Unknown" };

const readUnixSeconds = ({ value }) => value && new Date(value) / 1000;

export function createTimelineView({ signal, params }) {
  let personId = params.get("person");
  let cursorStack = []; // the `before` cursor of each page after the first, up to the current one
  let nextCursor = null;

  function applyFilters() {
    cursorStack = [];
    visitList.reloadVisits();
  }

  const nameInput = createNameInput(
    { type: "search", placeholder: "Anyone", value: params.get("name") ?? "" },
    (person) => {
      personId = nameInput.input.value.trim() ? (person?.id ?? UNUSED_PERSON_ID) : null;
      applyFilters();
    },
  );
  const cameraSelect = createElement(
    "select",
    { onchange: applyFilters },
    new Option("All cameras", ""),
  );
  const outcomeSelect = createElement(
    "select",
    { onchange: applyFilters },
    Object.entries(LABELS_BY_OUTCOME).map(([value, label]) => new Option(label, value)),
  );
  const sinceInput = createElement("input", { type: "datetime-local", onchange: applyFilters });
  const untilInput = createElement("input", { type: "datetime-local", onchange: applyFilters });

  function createPagerButton(label, updateCursors) {
    return createButton("", label, () => {
      updateCursors();
      visitList.reloadVisits();
      scrollTo(0, 0);
    });
  }
  const newerButton = createPagerButton("Newer", () => cursorStack.pop());
  const olderButton = createPagerButton("Older", () => {
    // A second click may come before the page loads and updates `nextCursor`.
    if (nextCursor !== cursorStack.at(-1)) cursorStack.push(nextCursor);
  });
  const pager = createElement("div.pager", { hidden: true }, newerButton, olderButton);

  const getQuery = () => ({
    person: personId,
    camera: cameraSelect.value,
    outcome: outcomeSelect.value,
    since: readUnixSeconds(sinceInput),
    until: readUnixSeconds(untilInput),
    before: cursorStack.at(-1),
  });
  const visitList = createVisitList(signal, getQuery, "Nothing in the journal matches.", (page) => {
    nextCursor = page.older;
    newerButton.disabled = !cursorStack.length;
    olderButton.disabled = nextCursor === null;
    pager.hidden = newerButton.disabled && olderButton.disabled;
  });

  function onStatus({ cameras }) {
    const listedNames = new Set([...cameraSelect.options].map(({ value }) => value));
    for (const { name } of cameras) {
      if (!listedNames.has(name)) cameraSelect.add(new Option(name, name));
    }
  }

  const filters = createElement(
    "div.filters",
    {},
    createField("Person", nameInput.element),
    createField("Camera", cameraSelect),
    createField("Outcome", outcomeSelect),
    createField("From", sinceInput),
    createField("To", untilInput),
  );
  const element = createElement(
    "div.stack.timeline",
    {},
    createElement("h1", {}, "Timeline"),
    filters,
    createElement("div.card", {}, visitList.element),
    pager,
  );
  return { element, onStatus };
}
