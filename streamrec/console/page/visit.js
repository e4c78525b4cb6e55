// The dialog for one visit: its samples, its nearest people, and a form to enrol it.

import { fetchJson } from "./api.js";
import {
  createElement,
  createField,
  createForm,
  createInlineFace,
  createNameInput,
  formatCount,
  openDialog,
  setChildren,
  showToast,
} from "./dom.js";

export function formatVisitTitle({ name, outcome, ended }) {
  if (outcome === "unclear") return ended === null ? "Looking…" : "Not seen clearly";
  return name ?? "Unknown";
}

export function formatVisitDetails({ camera, zone, started, ended }) {
  return [camera, zone, ended && formatDuration(ended - started)].filter(Boolean).join(" · ");
}

function formatDuration(seconds) {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  return seconds < 90 * 60 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export async function openVisitDialog(visit) {
  const content = createElement("div.stack");
  const startTime = new Date(visit.started * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "medium",
  });
  const dialog = openDialog(
    formatVisitTitle(visit),
    createElement("p.muted", {}, `${startTime} · ${formatVisitDetails(visit)}`),
    visit.retracted &&
      createElement("p.notice", {}, `The name ${visit.retracted} was given, and then retracted.`),
    content,
  );
  const path = `tracks/${encodeURIComponent(visit.track)}`;
  try {
    const track = await fetchJson(path);
    setChildren(
      content,
      createSampleSection(track.samples),
      createDistanceSection(track.nearest, track.threshold),
      track.samples.length > 0 && createEnrolmentSection(path, track, dialog),
    );
  } catch (error) {
    // Without the track in memory, only the journal's distance to the identified person is known.
    const distances = visit.distance !== null && createDistanceSection([visit], visit.threshold);
    setChildren(content, distances, createElement("p.muted", {}, error.message));
  }
}

function createSampleSection(dataUrls) {
  const heading = createElement("h3", {}, formatCount(dataUrls.length, "sample"));
  const body = dataUrls.length
    ? createElement("div.samples", {}, dataUrls.map(createInlineFace))
    : createElement(
        "p.muted",
        {},
        "The face was too small, blurred or turned away to give a sample.",
      );
  return createElement("section", {}, heading, body);
}

function createDistanceSection(people, threshold) {
  if (!people.length) return null;
  const axisMaximum = 1.1 * Math.max(threshold, ...people.map(({ distance }) => distance));
  const rows = people.map(({ name, distance }) => {
    const bar = createElement(distance <= threshold ? "span.bar.within-threshold" : "span.bar");
    bar.style.setProperty("--distance", `${(100 * distance) / axisMaximum}%`);
    bar.style.setProperty("--threshold", `${(100 * threshold) / axisMaximum}%`);
    return createElement(
      "div.distance",
      {},
      createElement("bdi.name", {}, name),
      bar,
      createElement("span", {}, distance.toPrecision(3)),
    );
  });
  const legend = `The line is the threshold, ${threshold.toPrecision(3)}. A name needs a distance
    below it, a lead over the next person, and samples that agree.`;
  return createElement(
    "section",
    {},
    createElement("h3", {}, "Nearest people"),
    rows,
    createElement("p.muted", {}, legend),
  );
}

function createEnrolmentSection(path, track, dialog) {
  const submitButton = createElement("button.primary");
  const updateLabel = (match) => setChildren(submitButton, match ? "Add to this person" : "Enrol");
  const nameInput = createNameInput({ required: true, value: track.name ?? "" }, updateLabel);
  updateLabel(track.name);
  async function enrolTrack() {
    const json = { name: nameInput.input.value };
    const person = await fetchJson(`${path}/enrol`, { method: "POST", json });
    dialog.close();
    showToast(`${person.name} is enrolled, with ${formatCount(person.samples, "sample")}.`);
  }
  return createElement(
    "section",
    {},
    createElement("h3", {}, "Enrol these samples"),
    createForm(
      enrolTrack,
      createElement("div.inline", {}, createField("Name", nameInput.element), submitButton),
    ),
    createElement(
      "p.muted",
      {},
      "Enrol someone only with their consent. Until then, these samples are not stored.",
    ),
  );
}
