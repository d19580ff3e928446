// Tune the saved policy on the open messages, and show how it did before and after.

import { basisLine, changeInLabels } from "./basis.js";
import { h } from "./dom.js";
import { aside, bound, button, capitalised, card, counted, duration, estimate, figure, percent, timeOfDay, withCode } from "./parts.js";
import { command } from "./server.js";
import { attempt } from "./state.js";

/** @param {OpenPolicy} policy @param {MessageFile} file */
export function tuningPanel(policy, { size, budget: { least, usual } }) {
  const [{ tuning }, work] = [policy, policy.status.works.tuning];
  const [canLearn, budget] = [size >= least, tuning.budget ?? String(Math.min(usual, size))];
  const tune = () => attempt("tune", async () => {
    const learns = canLearn && tuning.learns;
    if (learns && !(Number(budget) >= least)) throw new Error(`a fast judge needs at least ${least} messages to learn from`);
    await command(`${policy.url}/tuning`, { json: { budget: learns ? Math.floor(Number(budget)) : null } });
  });
  const tools = h("span", { class: "tools end" },
    canLearn && h("span", {},
      h("label", {}, h("input", { type: "checkbox", checked: tuning.learns, oninput: () => (tuning.learns = !tuning.learns) }), " Learn a fast judge from "),
      h("input", { id: "budget", type: "number", min: least, "aria-label": "Most messages to learn from", ...bound(budget, (value) => (tuning.budget = value)) }),
      " messages"),
    button("Tune", tune, { class: "primary", disabled: work?.running }));
  return card({ id: "tuning" }, "Tuning", tools,
    work?.result && basisLine(policy, work.result.basis, changeInLabels(work.result, policy), timeOfDay(work.began)),
    h("div", { id: "tuned", class: "padded result" }, work?.result
      ? outcome(policy, work.result, work.seconds)
      : aside("Fit the judge to the labels and messages of the open file. The result is saved and served only if it helps.")));
}

/** @param {OpenPolicy} policy @param {Tuned} tuned @param {number} seconds */
function outcome(policy, { rows, messages, kept_back: keptBack, before, after, speeds, guarantee, why_not: whyNot, saved, earlier }, seconds) {
  const row = (/** @type {string} */ words, /** @type {import("./dom.js").Child[]} */ cells) =>
    h("tr", {}, h("th", {}, withCode(words)), cells.map((each) => h("td", {}, each)));
  const figures = [
    ...Object.keys(before).map((name) => [
      row(`Accuracy of \`${name}\``, [before, after].map((scores) => estimate(scores[name].accuracy))),
      row("Balanced accuracy", [before, after].map((scores) => estimate(scores[name].balanced_accuracy))),
    ]),
    ...(speeds ? [row("Messages a second", speeds.map(speed))] : []),
  ];
  return [
    figures.length > 0 && h("table", { class: "before-after" }, h("tr", {}, ["", "Untuned", "Tuned"].map((words) => h("th", {}, words))), figures),
    h("p", {},
      withCode(saved ? `Saved as \`${saved}\`, and served at \`/v1/moderations\` as the model \`${policy.name}\`.` : `Nothing was tuned: ${whyNot}.`),
      saved && rows > 0 && whyNot && ` The labels changed nothing: ${whyNot}.`),
    earlier.map((sentence) => h("p", { class: "earlier" }, withCode(`${capitalised(sentence)}.`))),
    guarantee && messages > 0 && promise(guarantee, messages),
    aside([
      `It took ${duration(seconds)}.`,
      guarantee && messages && keptBack && `It kept back ${counted(keptBack, "message")} to time the judges on.`,
      rows && `Each of the ${counted(rows, "labelled row")} was scored by a tuning that had not seen it, so trust these figures over those above.`,
    ].filter(Boolean).join(" ")),
  ];
}

/** @param {Speed} speed */
const speed = ({ messages, seconds }) => h("span", { class: "estimate" },
  h("b", {}, (messages / seconds).toLocaleString("en", { maximumSignificantDigits: 2 })),
  h("small", {}, `timed on ${figure(messages)}`));

/** @param {NonNullable<Tuned["guarantee"]>} guarantee @param {number} messages */
function promise({ claims, confidence, rates: { passed_up: passedOn } }, messages) {
  const shares = claims.filter(({ share }) => share > 0).map(({ output, value, share }) => `${Math.floor(100 * share)}% of \`${output}=${value}\``);
  return h("p", {}, withCode(
    `A fast judge has learnt from ${counted(messages, "message")}, and passes about ${percent(passedOn)} of messages on to the full judge.`
    + (shares.length ? ` Of that judge's verdicts it keeps at least ${shares.join(" and ")}, with ${percent(confidence)} confidence.` : "")));
}
