// Switches between the views, and keeps the worker's status on screen.

import { hierarchy } from "./hierarchy.js";
import { overview } from "./overview.js";
import { review } from "./review.js";
import { suggestions } from "./suggestions.js";
import { tryPage } from "./try.js";
import { api, element, fill, toast } from "./ui.js";

// A view fills its container, and may return a function to call with each new status.
const VIEWS = { overview, hierarchy, try: tryPage, review, suggestions };
const POLL_MILLISECONDS = 2000;
let onStatus;
let shownTroubles;

async function show(event) {
  const [asked, argument = ""] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(VIEWS, asked) ? asked : "overview";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  const main = document.getElementById("view");
  const container = element("div");
  fill(main, container);
  if (event) main.focus({ preventScroll: true });
  onStatus = undefined;
  const listener = await VIEWS[name](container, decodeURIComponent(argument));
  if (container.isConnected) onStatus = listener;
  await poll();
}

async function poll() {
  let troubles;
  let state = "unreachable";
  try {
    const status = await api("status");
    troubles = [...status.problems, ...status.warnings];
    state = status.ready ? "ready" : "not ready";
    await onStatus?.(status);
  } catch (error) {
    troubles = troubles?.length ? troubles : [`The worker did not answer: ${error.message}`];
  }
  const badge = document.getElementById("state");
  badge.textContent = state;
  badge.classList.toggle("bad", state !== "ready");
  if (troubles.join() !== shownTroubles) {
    shownTroubles = troubles.join();
    fill(document.getElementById("troubles"), troubles.map((trouble) => element("p", {}, trouble)));
  }
}

addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => toast(event.reason.message));
show();
(async () => {
  while (true) {
    await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
    if (!document.hidden) await poll();
  }
})();
