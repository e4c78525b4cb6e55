// The people view: the gallery, with search and pagination.

import { sendRequest } from "./api.js";
import {
  createButton,
  createElement,
  createEmptyState,
  createInlineFace,
  createRestartableTask,
  formatCount,
  setChildren,
} from "./dom.js";
import { enableFileDrop, openEnrolmentDialog } from "./enrol.js";
import { openPersonDialog } from "./person.js";

const PAGE_SIZE = 42;

export function createPeopleView() {
  const grid = createElement("div.people");
  const totalLabel = createElement("span.muted");
  const pager = createElement("div.pager");
  let offset = 0;

  const loadPage = createRestartableTask(async (signal) => {
    const response = await sendRequest("people", {
      query: { search: searchInput.value.trim(), limit: PAGE_SIZE, offset, faces: true },
      signal,
    });
    const people = await response.json();
    const totalCount = Number(response.headers.get("X-Total-Count"));
    if (offset && !people.length) return setOffset(0);
    const emptyState = searchInput.value
      ? createEmptyState("Nobody by that name", "Try a part of it.")
      : createEmptyState(
          "Nobody is enrolled yet",
          "Drop photos or a video here, or name a face in the timeline.",
        );
    setChildren(grid, people.length ? people.map(createPersonCard) : emptyState);
    setChildren(totalLabel, formatCount(totalCount, "person", "people"));
    renderPager(people.length, totalCount);
  });

  function renderPager(rowCount, totalCount) {
    const previousButton = createButton("", "Previous", () => setOffset(offset - PAGE_SIZE));
    const nextButton = createButton("", "Next", () => setOffset(offset + PAGE_SIZE));
    previousButton.disabled = !offset;
    nextButton.disabled = offset + PAGE_SIZE >= totalCount;
    const rangeLabel = createElement("span.muted", {}, `${offset + 1}–${offset + rowCount}`);
    setChildren(pager, totalCount > PAGE_SIZE && [previousButton, rangeLabel, nextButton]);
  }

  function setOffset(newOffset) {
    offset = Math.max(0, newOffset);
    loadPage();
  }

  function createPersonCard({ id, name, samples, face }) {
    return createElement(
      "button.card.person",
      { type: "button", onclick: () => openPersonDialog(id, loadPage) },
      createInlineFace(face),
      createElement("bdi.name", {}, name),
      createElement("span.muted", {}, formatCount(samples, "sample")),
    );
  }

  const searchInput = createElement("input", {
    type: "search",
    placeholder: "Search",
    ariaLabel: "Search",
    oninput: () => setOffset(0),
  });
  const enrolFiles = (files) => openEnrolmentDialog({ files, onChange: loadPage });
  const enrolButton = createButton(".primary", "Enrol someone", () => enrolFiles([]));
  const title = createElement("h1", {}, "People");
  const element = createElement(
    "div.stack.gallery",
    {},
    createElement("div.heading", {}, title, totalLabel, searchInput, enrolButton),
    grid,
    pager,
  );
  enableFileDrop(element, enrolFiles);
  loadPage();
  return { element };
}
