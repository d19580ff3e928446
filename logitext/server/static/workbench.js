// The whole page, as a function of the state in `state.js`.

import { h, handler, mount } from "./dom.js";
import { sourcePanel } from "./editor.js";
import { labelByKey, labellingPanel } from "./labelling.js";
import { sendLabels, watchOtherTabs } from "./labels.js";
import { messagesPanel } from "./messages.js";
import { bound, button, menu } from "./parts.js";
import { hasOnlyCopy, isEdited, needsSaving, openPolicy, revert, save, startPolicy } from "./policy.js";
import { readingPanel } from "./reading.js";
import { scoresPanel } from "./scores.js";
import { poll, refresh } from "./server.js";
import { fetchWhatIsNeeded, state } from "./state.js";
import { suitePanel } from "./suite.js";
import { tray } from "./tray.js";
import { trialPanel } from "./trial.js";

/** Returns the title of each view that this server offers for the policy. @returns {Record<string, string>} */
const views = () => (state.policy?.draft?.layout.takes_chats ? { write: "Write" }
  : { write: "Write", ...(state.server?.is_local && { label: "Messages", score: "Scores" }), cover: "Test suite" });

const currentView = () => (Object.hasOwn(views(), state.view) ? state.view : "write");

function page() {
  const { policy, server, dialogs } = state;
  // Every panel is always drawn, so that the editor keeps its history from one view to the next.
  const panels = policy && [
    sourcePanel(policy), readingPanel(policy), suitePanel(policy), trialPanel(policy),
    server?.is_local && [messagesPanel(policy), labellingPanel(policy), scoresPanel(policy)],
  ];
  return [
    topBar(),
    h("main", { key: policy?.id, tabindex: -1, "data-view": policy ? currentView() : "welcome" }, panels || (server?.policies.length === 0 && welcome())),
    tray(),
    dialogs.map(dialog),
  ];
}

function topBar() {
  const { policy, server } = state;
  const names = new Set([...server?.policies ?? [], ...policy ? [policy] : []].map(({ name }) => name));
  return h("header", { class: "bar" },
    h("img", { src: "static/icon.svg", alt: "", width: 26, height: 26 }),
    h("h1", {}, "Logitext"),
    names.size > 0 && menu({ id: "policy", "aria-label": "Policy", disabled: policy?.isSaving, ...bound(policy?.name ?? "", openPolicy) },
      [...names].map((name) => [name, name])),
    server?.is_local && names.size > 0 && button("New", startPolicy),
    h("nav", { "aria-label": "Views" },
      policy && Object.entries(views()).map(([view, title]) => h("a", { href: `#${view}`, "aria-current": view === currentView() && "page" }, title)),
      h("a", { href: "docs", target: "_blank" }, "API")),
    policy && [
      h("span", { id: "state", class: "quiet end", role: "status" }, isEdited(policy) ? "Edited" : needsSaving(policy) ? "Not saved" : "Saved"),
      isEdited(policy) && button("Revert", () => revert(policy), { disabled: policy.isSaving }),
      button("Save", () => save(policy), { id: "save", class: "primary", disabled: policy.isSaving || !policy.preview?.layout || !needsSaving(policy) }),
    ]);
}

const welcome = () => h("section", { id: "welcome", class: "card" }, h("div", { class: "empty" },
  h("h2", {}, "Turn your rules into a classifier"),
  h("p", {}, "Paste a policy as it is written, try it on your own messages, and tune it until it agrees with you."),
  button("Start a policy", startPolicy, { class: "primary" })));

/** @param {Dialog} dialog */
function dialog({ id, title, body, buttons, close }) {
  return h("dialog", {
    key: id,
    "aria-label": title,
    created(/** @type {HTMLDialogElement} */ node) {
      node.showModal();
      // Without a field the heading has the focus, so that a key meant for the page presses nothing.
      /** @type {HTMLElement} */ (node.querySelector("input, textarea, select") ?? node.firstChild).focus();
    },
    onclose(/** @type {{ target: HTMLDialogElement }} */ { target }) {
      const fields = Object.fromEntries(new FormData(target.querySelector("form") ?? undefined));
      close(target.returnValue, /** @type {Record<string, string>} */ (fields));
    },
  },
  h("h2", { tabindex: -1 }, title),
  h("form", { method: "dialog" }, body, h("footer", {}, buttons.map((words, place) =>
    h("button", { value: words, class: place === 0 && "primary", formnovalidate: words === "Cancel" }, words)))));
}

let hadFocus = false;

/** A control that has done its job may be gone, as Revert is, and must not take the focus with it. */
function keepFocus() {
  if (hadFocus && document.activeElement === document.body) document.querySelector("main")?.focus({ preventScroll: true });
  hadFocus ||= document.activeElement !== document.body;
}

addEventListener("hashchange", handler(() => (state.view = location.hash.slice(1))));
addEventListener("focus", handler(() => {
  state.visits++; // The server does not watch a file that only the draft uses.
  return refresh();
}));
addEventListener("beforeunload", (event) => {
  if (state.unsaved.length || (state.policy && hasOnlyCopy(state.policy))) event.preventDefault();
});
addEventListener("keydown", handler((/** @type {KeyboardEvent} */ event) => {
  const { policy, dialogs } = state;
  if (!policy || dialogs.length) return;
  if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    save(policy);
  } else if (currentView() === "label") labelByKey(policy, event);
}));

mount(page, () => {
  keepFocus();
  fetchWhatIsNeeded();
});

let hasStarted = false;

poll(() => {
  const { server } = state;
  if (server && !hasStarted) {
    hasStarted = true;
    if (server.is_local) watchOtherTabs();
    const wanted = new URLSearchParams(location.search).get("policy");
    const first = server.policies.find(({ name }) => name === wanted) ?? server.policies[0];
    if (first) openPolicy(first.name);
  }
  sendLabels();
});
