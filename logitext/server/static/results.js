// What all results share: how far their work has come, what they were made from, and whether that has changed.

import { counted, element, figure, fill, latest, withCode } from "./dom.js";
import { notify, reporting, withdraw } from "./notices.js";
import { on, policy } from "./policy.js";
import { call, request } from "./server.js";

const SECONDS_UNTIL_SLOW = 10;
const SECONDS_UNTIL_STUCK = 60;

export const duration = (seconds) =>
  (seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`);

/** Why a result no longer speaks for `now`, if it does not. */
export function changeSince(basis, now) {
  if (basis.policy !== now?.policy) return "The policy, or a file that it uses, has changed.";
  if (basis.tuning !== now.tuning || basis.judge !== now.judge) return "The tuning has changed.";
}

export function changeInDraft(basis) {
  if (!policy.draft && !policy.isChecked) return undefined;
  return policy.isValid ? changeSince(basis, policy.draft.layout.basis) : "The source has an error.";
}

/** Pin to the top of a section what its result was made from, and grey the result if that has changed. */
export function showBasis(section, basis, { change, began, details = [] } = {}) {
  const line = section.querySelector(".basis");
  line.hidden = !basis;
  section.toggleAttribute("data-outdated", Boolean(basis && change));
  if (!basis) return;
  const isOf = (version) => basis.policy === version?.policy;
  const parts = [
    `${isOf(policy.served) ? "saved version" : isOf(policy.draft?.layout.basis) ? "draft" : "earlier version"} \`${basis.policy}\``,
    `${basis.tuning ? "tuned " : ""}judge \`${basis.judge}\``,
    ...details,
    began && new Date(1000 * began).toLocaleTimeString("en-GB", { timeStyle: "short" }),
  ];
  fill(line, element("span", {},
    change && element("strong", {}, `Out of date. ${change} `),
    withCode(`From ${parts.filter(Boolean).join(" · ")}`)));
}

/**
 * Follow one kind of the server's work: fetch its state when a policy opens and for as long as it
 * runs, show its progress in the section, and hand the state to `show`. Returns what fetches it anew.
 * Work that only a click begins `reveals` its section then, and its result if it is still being watched.
 */
export function follow(kind, section, { doing, unit, show, reveals, query = () => ({}) }) {
  const [bar, words] = [element("progress", { "aria-label": doing }), element("span", { role: "status" })];
  const click = reporting(async () => {
    await request(`${policy.url}/stop/${kind}`, { method: "POST" });
    refresh(0);
  });
  const [strip, stop] = [section.querySelector(".work"), element("button", { click }, "Stop")];
  strip.append(words, bar, stop);
  let wasRunning = false;

  function showWork(work) {
    strip.hidden = !(work?.running || work?.failure || work?.stopped);
    strip.classList.toggle("error", Boolean(work?.failure));
    bar.hidden = stop.hidden = !work?.running;
    if (work?.running) withdraw(kind);
    else if (work?.failure && wasRunning && !isInSight(strip)) notify(`${doing} failed: ${work.failure}`, kind);
    wasRunning = work?.running;
    if (strip.hidden) return;
    if (work.total > 1) Object.assign(bar, { max: work.total, value: work.done });
    else bar.removeAttribute("value");
    fill(words, withCode(progressInWords(work, doing, unit)));
  }

  const refresh = latest(0, reporting(async (signal) => {
    const began = performance.now();
    const state = await call(`${policy.url}/${kind}?${new URLSearchParams(query())}`, { signal });
    const isNews = state.work?.running ? !wasRunning : wasRunning && isInSight(strip);
    showWork(state.work);
    await show(state, signal);
    if (reveals && isNews) section.scrollIntoView({ block: "nearest" });
    // A large result is dear to make, so asking for it takes a fifth of the time at most.
    if (state.work?.running && !signal.aborted) refresh(Math.max(300, 4 * (performance.now() - began)));
  }));
  on("open", () => showWork(null));
  on("open return", () => refresh(0));
  return refresh;
}

function progressInWords({ running, failure, stopped, stage, done, total, idle, left }, doing, unit) {
  if (failure) return `${doing} failed: ${failure}`;
  const count = total === 1 ? null : total ? `${figure(done)} of ${counted(total, unit)}` : done > 0 && counted(done, unit);
  if (!running) return `Stopped${count ? ` after ${count}` : ""}, as ${stopped}.`;
  const isSilent = idle > (left ? SECONDS_UNTIL_STUCK : SECONDS_UNTIL_SLOW);
  const time = isSilent ? `${count ? "nothing new for " : ""}${duration(idle)}` : left && `about ${duration(left)} left`;
  return [`${doing}…`, stage, count, time].filter(Boolean).join(" · ");
}

function isInSight(node) {
  const { top, height } = node.getBoundingClientRect();
  return height > 0 && top > 0 && top < innerHeight;
}
