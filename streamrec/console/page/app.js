// The entry point: sign-in, the daemon's health badge, and routing between the views.

import { fetchJson, hasToken, saveToken, startPolling } from "./api.js";
import { createElement, createField, createForm, formatCount, setChildren } from "./dom.js";
import { createLiveView } from "./live.js";
import { createPeopleView } from "./people.js";
import { createTimelineView } from "./timeline.js";

const STATUS_INTERVAL_MS = 2000;
// Each factory takes { signal, params }, and returns { element } with an optional `onStatus`.
const VIEW_FACTORIES = {
  live: createLiveView,
  timeline: createTimelineView,
  people: createPeopleView,
};

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const healthBadge = document.getElementById("health");
let viewController;
let isTokenRejected = false;

function renderRoute() {
  const linkToken = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linkToken) {
    saveToken(linkToken);
    history.replaceState(null, "", "#live");
  }
  viewController?.abort();
  viewController = new AbortController();
  const { signal } = viewController;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  nav.hidden = healthBadge.hidden = !hasToken();
  if (!hasToken()) return setChildren(main, createSignInForm());

  const [requestedName, query] = location.hash.slice(1).split("?");
  const viewName = Object.hasOwn(VIEW_FACTORIES, requestedName) ? requestedName : "live";
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${viewName}` ? "page" : null;
  const view = VIEW_FACTORIES[viewName]({ signal, params: new URLSearchParams(query) });
  setChildren(main, view.element);

  async function refreshStatus() {
    const status = await fetchJson("status", { signal });
    showHealth(...summariseHealth(status));
    view.onStatus?.(status);
  }
  startPolling(STATUS_INTERVAL_MS, signal, refreshStatus, () =>
    showHealth("error", "Not connected"),
  );
}

/** Returns the badge's [variant, text]. */
function summariseHealth({ cameras, healthy, overloaded }) {
  const downCount = cameras.filter(({ state }) => state === "down").length;
  if (downCount) return ["error", `${formatCount(downCount, "camera")} down`];
  if (overloaded) return ["warning", "Overloaded"];
  return healthy ? ["success", "All is well"] : ["warning", "Needs attention"];
}

function showHealth(variant, text) {
  healthBadge.className = `badge ${variant}`;
  // Screen readers announce every write to this live region.
  if (healthBadge.textContent !== text) healthBadge.textContent = text;
}

function createSignInForm() {
  const tokenInput = createElement("input", {
    type: "password",
    required: true,
    pattern: "[ -~]+",
  });
  async function submitToken() {
    saveToken(tokenInput.value.trim());
    renderRoute();
  }
  return createElement(
    "section.card.sign-in",
    {},
    createElement("h1", {}, "Sign in"),
    createElement(
      "p",
      {},
      "Open the link that the daemon printed when it started, or enter its token.",
    ),
    createForm(
      submitToken,
      createField("Token", tokenInput),
      createElement("button.primary", {}, "Sign in"),
    ),
    isTokenRejected &&
      createElement(
        "p.error-message",
        { role: "alert" },
        "That token is wrong, or is from an earlier run.",
      ),
  );
}

addEventListener("unauthorized", () => {
  isTokenRejected = true;
  renderRoute();
});
addEventListener("hashchange", renderRoute);
// By default, the browser navigates to a file that is dropped outside a drop target.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
renderRoute();
