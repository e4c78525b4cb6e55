// A list of visits that polls for changes.

import { fetchJson, startPolling } from "./api.js";
import { createElement, createEmptyState, createRemoteFace, setChildren } from "./dom.js";
import { formatVisitDetails, formatVisitTitle, openVisitDialog } from "./visit.js";

const POLL_INTERVAL_MS = 1000;

/** `getQuery` returns the query parameters. Call `reloadVisits` when they change. */
export function createVisitList(signal, getQuery, emptyHint, onPage = () => {}) {
  const element = createElement("div.visits");
  let rowsByTrack = new Map();
  let newestSeq; // while the journal ends at this seq, the server answers 204
  let latestRequestId = 0;

  async function loadVisits() {
    const requestId = ++latestRequestId;
    const page = await fetchJson("visits", { query: { ...getQuery(), seen: newestSeq }, signal });
    if (!page || requestId !== latestRequestId) return;
    newestSeq = page.newest;
    const focusedElement = document.activeElement;
    rowsByTrack = new Map(
      page.visits.map((visit) => [
        visit.track,
        renderRow(visit, rowsByTrack.get(visit.track), page.recent_since),
      ]),
    );
    const buttons = [...rowsByTrack.values()].map(({ button }) => button);
    setChildren(element, buttons.length ? buttons : createEmptyState("No visits", emptyHint));
    if (element.contains(focusedElement)) focusedElement.focus({ preventScroll: true });
    onPage(page);
  }

  function showError(error) {
    newestSeq = undefined;
    setChildren(element, createEmptyState("The visits cannot be shown", error.message));
  }

  function reloadVisits() {
    newestSeq = undefined;
    loadVisits().catch(showError);
  }

  startPolling(POLL_INTERVAL_MS, signal, loadVisits, showError);
  return { element, reloadVisits };
}

/** Reuses the button and the face of `previousRow`, to avoid flicker. */
function renderRow(visit, previousRow, recentSince) {
  const visitJson = JSON.stringify(visit);
  if (visitJson === previousRow?.visitJson) return previousRow;
  const isOpen = visit.ended === null;
  const hasSamplesInMemory = isOpen || visit.ended > recentSince;
  const facePath = hasSamplesInMemory && `tracks/${encodeURIComponent(visit.track)}/face`;
  const canReuseFace = previousRow?.face.firstChild && visit.outcome !== "unclear";
  const face = canReuseFace ? previousRow.face : createRemoteFace(facePath);
  face.className = `face ${visit.outcome}`;
  const button = previousRow?.button ?? createElement("button.visit", { type: "button" });
  button.onclick = () => openVisitDialog(visit);
  setChildren(
    button,
    face,
    createElement(
      "span.summary",
      {},
      createElement("bdi.name", {}, formatVisitTitle(visit)),
      createElement("span.muted", {}, formatVisitDetails(visit)),
    ),
    isOpen
      ? createElement("span.badge.success", {}, "In view")
      : createElement("time.muted", {}, formatStartTime(visit)),
  );
  return { visitJson, button, face };
}

function formatStartTime({ started }) {
  const time = new Date(started * 1000);
  const isToday = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(
    [],
    isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" },
  );
}
