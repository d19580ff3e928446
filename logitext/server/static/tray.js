// What is going on and what has gone wrong. It is in sight from every view, and covers nothing.

import { h } from "./dom.js";
import { chooseLabelFile } from "./labelling.js";
import { setUnsaved } from "./labels.js";
import { aside, button, capitalised, counted, duration, figure, withCode } from "./parts.js";
import { command, isOnServer } from "./server.js";
import { ask, attempt, state } from "./state.js";

/** @import { Child } from "./dom.js" */

const SECONDS_UNTIL_SLOW = 10;
const SECONDS_UNTIL_STUCK = 60;

/** @type {Record<string, [doing: string, unit: string]>} */
const WORKS = {
  drafting: ["Drafting", "step"],
  messages: ["Judging", "message"],
  effect: ["Comparing", "row"],
  rewordings: ["Rewording", "row"],
  tuning: ["Tuning", "message"],
  suite: ["Writing", "message"],
};

export function tray() {
  const { policy, server, isOnline, notices } = state;
  const works = policy && isOnline ? Object.entries(policy.status.works).map(([kind, work]) => workLine(policy, kind, work)) : [];
  return h("div", { id: "tray" },
    !isOnline && alert("offline", "The server cannot be reached. This page keeps your edits and labels, and goes on when it is back."),
    isOnline && policy && !isOnServer(policy) && alert("missing", `This server does not have \`${policy.name}\`. Start it with that file to go on.`),
    unsavedLabels(),
    [...notices].map(([id, { words, remedy }]) => alert(id, capitalised(words), remedy && button(...remedy), dismiss(() => notices.delete(id)))),
    isOnline && server?.downloads.map(({ model, done, total }) => h("div", { key: model, class: "work" },
      h("span", { role: "status" }, withCode(`Downloading the model \`${model}\`, once · ${megabytes(done)} of ${megabytes(total)} MB`)),
      h("progress", { "aria-label": "Downloading", max: total, value: done }))),
    works);
}

/** @param {number} bytes */
const megabytes = (bytes) => figure(Math.round(bytes / 1e6));

/** @param {string} key @param {string} words @param {Child[]} buttons */
const alert = (key, words, ...buttons) => h("div", { key, class: "notice", role: "alert" }, h("span", {}, withCode(words)), buttons);

/** @param {() => unknown} act */
const dismiss = (act) => button("✕", act, { "aria-label": "Dismiss" });

function unsavedLabels() {
  const [{ policy }, refused] = [state, state.unsaved.filter(({ refusal }) => refusal)];
  if (!refused.length) return null;
  async function discard() {
    const messages = refused.map(({ message }) => aside(Object.values(message).join(" / ")));
    const { button: pressed } = await ask("Discard the labels of these messages?", messages, ["Keep them", "Discard"]);
    if (pressed === "Discard") setUnsaved(state.unsaved.filter((each) => !refused.includes(each)));
  }
  return alert("labels", `${counted(refused.length, "label")} could not be saved: ${refused[0].refusal}. This page keeps trying.`,
    policy && refused.some((each) => each.policy.id === policy.id) && button("Use another file", () => chooseLabelFile(policy)),
    button("Discard", discard));
}

/** @param {OpenPolicy} policy @param {string} kind @param {Work<unknown>} work */
function workLine(policy, kind, { id, running, failure, stopped, stage, done, total, seconds, idle, left }) {
  const [doing, unit] = WORKS[kind];
  // Every pause in typing begins a comparison. Most are over at once, and their panel says how they ended.
  const isNews = kind === "effect" ? running && seconds > 1 : running || failure || stopped;
  if (!isNews || state.dismissed.has(id)) return null;
  const close = dismiss(() => state.dismissed.add(id));
  if (failure) return alert(kind, `${doing} failed: ${failure}`, close);
  const count = total > 1 ? `${figure(done)} of ${counted(total, unit)}` : !total && done > 0 && counted(done, unit);
  const isSilent = idle > (left ? SECONDS_UNTIL_STUCK : SECONDS_UNTIL_SLOW);
  const time = isSilent ? `${count ? "nothing new for " : ""}${duration(idle)}` : left && `about ${duration(left)} left`;
  const words = running ? [`${doing}…`, stage, count, time].filter(Boolean).join(" · ")
    : `${doing} stopped${count ? ` after ${count}` : ""}, as ${stopped}.`;
  return h("div", { key: kind, class: "work" },
    h("span", { role: "status" }, withCode(words)),
    running && h("progress", { "aria-label": doing, max: total > 1 && total, value: total > 1 && done }),
    running ? button("Stop", () => attempt("stop", () => command(`${policy.url}/stop/${kind}`))) : close);
}
