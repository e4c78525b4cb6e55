// The live view: each camera's preview and status, beside the latest visits.

import { loadImage, startPolling } from "./api.js";
import { createElement, createEmptyState, formatCount, setChildren } from "./dom.js";
import { createVisitList } from "./visits.js";

const PREVIEW_INTERVAL_MS = 200;
const MIN_PREVIEW_WIDTH_PIXELS = 320;
const MAX_PREVIEW_WIDTH_PIXELS = 1280;
const LATEST_VISIT_COUNT = 7;
// [variant, text]
const BADGES_BY_STATE = {
  up: ["success", "Live"],
  starting: ["", "Starting"],
  down: ["error", "Down"],
  ended: ["", "Ended"],
};

export function createLiveView({ signal }) {
  const problemList = createElement("div.problems");
  const cameraGrid = createElement("div.cameras");
  const visitList = createVisitList(
    signal,
    () => ({ limit: LATEST_VISIT_COUNT }),
    "Faces show here as they are seen.",
  );
  let cardsByName = new Map();
  let renderedNamesJson;

  function onStatus({ problems, cameras }) {
    setChildren(
      problemList,
      problems.map((problem) => createElement("p.notice", {}, problem)),
    );
    const namesJson = JSON.stringify(cameras.map(({ name }) => name));
    if (namesJson !== renderedNamesJson) {
      renderedNamesJson = namesJson;
      cardsByName = new Map(cameras.map(({ name }) => [name, createCameraCard(name, signal)]));
      const cards = [...cardsByName.values()].map(({ element }) => element);
      const hint = "Add one to the config, and reload the daemon.";
      setChildren(cameraGrid, cards.length ? cards : createEmptyState("No cameras", hint));
    }
    for (const camera of cameras) cardsByName.get(camera.name).showStatus(camera);
  }

  const timelineLink = createElement("a", { href: "#timeline" }, "See all");
  const sidebar = createElement(
    "aside.card",
    {},
    createElement("header", {}, createElement("h2", {}, "Latest visits"), timelineLink),
    visitList.element,
  );
  const content = createElement("div", {}, problemList, cameraGrid);
  return { element: createElement("div.live", {}, content, sidebar), onStatus };
}

function createCameraCard(name, viewSignal) {
  const image = createElement("img", { alt: `What ${name} sees`, hidden: true });
  const placeholder = createElement("p.placeholder");
  const preview = createElement(
    "div.preview",
    { ondblclick: () => preview.requestFullscreen?.() },
    image,
    placeholder,
  );
  const badge = createElement("span.badge");
  const statistics = createElement("span.muted");
  const element = createElement(
    "section.card.camera",
    {},
    preview,
    createElement("footer", {}, createElement("h2", {}, name), statistics, badge),
  );
  const cardController = new AbortController();
  const signal = AbortSignal.any([viewSignal, cardController.signal]);
  let isUp = false;
  let pollingTask;

  // Each request makes the daemon encode a JPEG, so skip cards that are outside the viewport.
  async function refreshPreview() {
    const { top, bottom, width } = preview.getBoundingClientRect();
    if (!element.isConnected) cardController.abort();
    if (!isUp || bottom <= 0 || top > innerHeight) return;
    const widthPixels = Math.round(width * devicePixelRatio);
    const query = {
      camera: name,
      width: Math.min(MAX_PREVIEW_WIDTH_PIXELS, Math.max(MIN_PREVIEW_WIDTH_PIXELS, widthPixels)),
    };
    if (await loadImage(image, "preview", { query, signal })) image.hidden = !isUp;
  }

  function showStatus(camera) {
    isUp = camera.state === "up";
    const [variant, text] =
      isUp && camera.overloaded ? ["warning", "Overloaded"] : BADGES_BY_STATE[camera.state];
    badge.className = `badge ${variant}`;
    image.hidden ||= !isUp;
    setChildren(badge, text);
    setChildren(placeholder, camera.reason ?? "Waiting for a picture…");
    pollingTask ??= startPolling(PREVIEW_INTERVAL_MS, signal, refreshPreview);
    const faces = formatCount(camera.tracks, "face");
    const lagMs = Math.round(camera.lag * 1000);
    setChildren(statistics, isUp && `${faces} · ${camera.fps.toFixed(1)} fps · ${lagMs} ms lag`);
  }
  return { element, showStatus };
}
