// What a saved edit did: to the clauses, to each verdict, and to the messages that were tried or generated.

import { h } from "./dom.js";
import { arrow, aside, capitalised, counted, withCode } from "./parts.js";
import { ask } from "./state.js";
import { inWords } from "./verdicts.js";

/** @type {Record<string, string>} */
const RELATIONS = {
  equivalent: "is decided as before",
  stricter: "is stricter",
  looser: "is looser",
  neither: "changes in both directions",
  undetermined: "may change",
};

const FOR_CLIENTS = {
  now_flags: "A message is now flagged when",
  no_longer_flags: "A message is no longer flagged when",
  must_send: "Clients must now send",
  must_not_send: "Clients must no longer send",
};

/** @param {Changes} changes @param {Layout | undefined} layout */
export function showChanges({ error, edits, prose_changed: proseChanged, outputs, serving, replay }, layout) {
  return ask("Saved", error ? aside(`The versions could not be compared: ${error}`) : [
    aside("The server now judges by this version."),
    Object.entries(FOR_CLIENTS).map(([kind, words]) => serving[kind].map((name) => h("h3", {}, `${words} `, h("code", {}, name)))),
    edits.length > 0 && h("ul", {}, edits.map(editItem)),
    proseChanged && aside("The prose has changed, so a judge that reads it may answer differently."),
    Object.entries(outputs).map(([name, change]) => outputSection(name, change, layout)),
    replay && replaySection(replay, layout),
  ], ["Done"]);
}

/** @param {Changes["edits"][number]} edit */
function editItem({ part, kind, name, old: before, new: after }) {
  if (kind === "renamed") return h("li", {}, withCode(`Renamed ${part} \`${before}\` to \`${name}\``));
  return h("li", {}, `${capitalised(kind)} ${part} `, h("code", {}, name), before && h("del", {}, before), after && h("ins", {}, after));
}

/** @param {string} name @param {OutputChange} change @param {Layout | undefined} layout */
function outputSection(name, { relation, if_judged_alike: ifAlike, doubts, flips }, layout) {
  return [
    h("h3", {}, withCode(`\`${name}\` ${RELATIONS[relation]}`)),
    ifAlike && aside(`If the reworded clauses are judged as before, it ${RELATIONS[ifAlike]}.`),
    doubts.length > 0 && aside(`A constraint may now overrule the judge differently on \`${doubts.join(", ")}\`.`),
    flips.map((flip) => [
      h("p", {}, arrow(flip, layout?.flagged[name]), "when"),
      h("ul", {},
        flip.regions.map(({ conditions }) =>
          h("li", {}, inWords(Object.fromEntries(conditions.map((each) => [each.name, each.holds])), layout) || "always")),
        flip.unlisted > 0 && h("li", { class: "quiet" }, "and in further cases")),
    ]),
  ];
}

/** @param {NonNullable<Changes["replay"]>} replay @param {Layout | undefined} layout */
function replaySection({ messages, changed, unasked, unknown }, layout) {
  const unsettled = unasked + unknown;
  const all = `of the ${counted(messages, "message")} that you tried or generated`;
  return [
    h("h3", {}, unsettled ? `It may flip ${unsettled} ${all}, and does flip ${changed.length} of the rest` : `It flips ${changed.length} ${all}`),
    h("ul", { id: "flipped" }, changed.map(({ texts, outputs }) => h("li", {},
      Object.entries(outputs).map(([name, flip]) => arrow(flip, layout?.flagged[name])),
      Object.values(texts).join(" / ")))),
    unsettled > 0 && aside("Those that may flip lack an input, or the answer to a clause."),
  ];
}
