// What the editor's unsaved text would do to the labelled rows.

import { changeSince } from "./basis.js";
import { h } from "./dom.js";
import { changeInVerdicts } from "./messages.js";
import { arrow, aside, button, counted, figure } from "./parts.js";
import { command } from "./server.js";
import { attempt, keepCurrent } from "./state.js";

const COMPARING = "compare the edit";
const MOST_LISTED_AT_ONCE = 6;

/** Returns the draft and the file, if there is an edit to compare on labelled rows. @param {OpenPolicy} policy */
function comparable(policy) {
  const { preview, status: { messages, served } } = policy;
  const hasRows = !policy.isSaving && messages && messages.labelled > 0 && messages.judged > 0 && !changeInVerdicts(policy);
  return hasRows && preview?.layout && preview.layout.basis.policy !== served?.policy ? { layout: preview.layout, messages } : null;
}

/** @param {OpenPolicy} policy @param {boolean} ask */
const compare = ({ url, preview }, ask) => command(`${url}/effect`, { json: { text: preview?.text, ask } });

// From stored answers alone, so that typing costs nothing.
keepCurrent({
  task: COMPARING,
  subject(policy) {
    const found = comparable(policy);
    if (!found) return null;
    // While verdicts stream in, it is compared again each time that their number doubles.
    const { judged, size, labelling } = found.messages;
    return [found.layout.basis, labelling, judged === size || Math.floor(Math.log2(judged))];
  },
  delay: 300,
  load: (policy) => compare(policy, false),
});

/** @param {OpenPolicy} policy */
export function effectPanel(policy) {
  const [found, work] = [comparable(policy), policy.status.works.effect];
  if (!found) return null;
  const start = (/** @type {string} */ words, /** @type {boolean} */ ask) => button(words, () => attempt(COMPARING, () => compare(policy, ask)));
  const result = work?.result;
  // The server's last comparison may be that of another tab's edit.
  if (!result || changeSince(result.basis, found.layout.basis) || result.labelling !== found.messages.labelling) {
    return h("div", { id: "effect" }, work?.running ? aside("Comparing…") : [
      work?.failure && aside(`The edit could not be compared: ${work.failure}`),
      start("Compare this edit on the labelled rows", false),
    ]);
  }
  const { rows, mended, broken, unasked, unknown } = result;
  const settled = rows - unasked - unknown;
  const list = (/** @type {string} */ verb, /** @type {Flips} */ { count, first }) =>
    count > 0 && h("details", { open: mended.count + broken.count <= MOST_LISTED_AT_ONCE },
      h("summary", {}, `Rows that it ${verb}`, count > first.length && ` (the first ${first.length})`),
      h("ul", {}, first.map((flip) => h("li", {}, arrow(flip, found.layout.flagged[flip.output]), Object.values(flip.texts).join(" / ")))));
  return h("div", { id: "effect", "aria-live": "polite" },
    settled > 0 && h("p", { class: "headline" }, h("span", {}, "This edit ",
      h("ins", {}, `mends ${figure(mended.count)}`), " and ", h("del", {}, `breaks ${figure(broken.count)}`),
      ` of ${counted(settled, "labelled row")}.`)),
    unasked > 0 && h("p", { class: "headline quiet" },
      `${counted(unasked, settled ? "more row" : "labelled row")} may change.`, start("Ask the judge", true)),
    unknown > 0 && aside(`${counted(unknown, "row")} with an unknown verdict cannot be compared.`),
    list("breaks", broken),
    list("mends", mended));
}
