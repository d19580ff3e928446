// What a saved edit did: to the clauses, to each verdict, and to the messages that were tried or generated.

import { ask, aside, counted, element, withCode } from "./dom.js";
import { inWords, pill } from "./values.js";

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

export function showChanges(changes, flagged) {
  if (changes.error) return ask("Saved", aside(`The versions could not be compared: ${changes.error}`), ["Done"]);
  const { edits, prose_changed: proseChanged, outputs, serving, replay } = changes;
  return ask("Saved", [
    aside("The server now judges by this version."),
    ...Object.entries(FOR_CLIENTS).flatMap(([kind, words]) =>
      serving[kind].map((name) => element("h3", {}, `${words} `, element("code", {}, name)))),
    edits.length > 0 && element("ul", {}, edits.map(editItem)),
    proseChanged && aside("The prose has changed. A judge that reads it, as remote ones do, may answer otherwise."),
    ...Object.entries(outputs).flatMap(([name, change]) => outputSection(name, change, flagged[name])),
    ...(replay ? replaySection(replay, flagged) : []),
  ], ["Done"]);
}

export const arrow = (flip, flagged) =>
  element("span", { class: "flip" }, pill(flip.old, flagged), " → ", pill(flip.new, flagged));

function editItem({ part, kind, name, old: before, new: after }) {
  const verb = kind[0].toUpperCase() + kind.slice(1);
  if (kind === "renamed") return element("li", {}, withCode(`${verb} ${part} \`${before}\` to \`${name}\``));
  return element("li", {}, `${verb} ${part} `, element("code", {}, name),
    before && element("del", {}, before), after && element("ins", {}, after));
}

function outputSection(name, { relation, if_judged_alike: ifAlike, doubts, flips }, flagged) {
  const conditionsOf = ({ conditions }) =>
    inWords(Object.fromEntries(conditions.map((each) => [each.name, each.holds]))) || "always";
  return [
    element("h3", {}, withCode(`\`${name}\` ${RELATIONS[relation]}`)),
    ifAlike && aside(`If the reworded clauses are judged as before, it ${RELATIONS[ifAlike]}.`),
    doubts.length > 0 && aside(`A constraint may now repair these otherwise: \`${doubts.join(", ")}\`.`),
    ...flips.flatMap((flip) => [
      element("p", {}, arrow(flip, flagged), "when"),
      element("ul", {},
        flip.regions.map((region) => element("li", {}, element("code", {}, conditionsOf(region)))),
        flip.unlisted > 0 && element("li", { class: "quiet" }, "and in further cases")),
    ]),
  ];
}

function replaySection({ messages, changed, unasked, unknown }, flagged) {
  const item = ({ texts, outputs }) => element("li", {},
    Object.entries(outputs).map(([name, flip]) => arrow(flip, flagged[name])),
    Object.values(texts).join(" / "));
  const unsettled = unasked + unknown;
  const all = `of the ${counted(messages, "message")} that you tried or generated`;
  return [
    element("h3", {}, unsettled
      ? `It may flip ${unsettled} ${all}, and does flip ${changed.length} of the rest`
      : `It flips ${changed.length} ${all}`),
    element("ul", { id: "flipped" }, changed.map(item)),
    unsettled > 0 && aside("Those that may flip lack an input, or the answer to a clause."),
  ];
}
