// Tune the saved policy on the open messages, and show how it did before and after.

import { aside, byId, counted, element, figure, fill, withCode } from "./dom.js";
import { changeInLabels, file, refresh as refreshMessages } from "./messages.js";
import { reporting } from "./notices.js";
import { look, on, policy } from "./policy.js";
import { changeSince, duration, follow, showBasis } from "./results.js";
import { request } from "./server.js";
import { estimate, percent } from "./values.js";

const section = byId("tuning");

let last = null;

const refresh = follow("tuning", section, {
  doing: "Tuning",
  unit: "message",
  reveals: true,
  async show({ work, result }) {
    if (work && !work.running) {
      await look();
      refreshMessages(0);
    }
    last = result && { ...result, work };
    byId("tune").disabled = Boolean(work?.running);
    byId("about-tuning").hidden = Boolean(result);
    fill(byId("tuned"), result && outcome(last));
    markAge();
  },
});

function outcome({ rows, messages, kept_back: keptBack, before, after, speeds, guarantee, why_not: whyNot, saved, emptied, work }) {
  const row = (words, cells) => element("tr", {}, element("th", {}, withCode(words)), cells.map((each) => element("td", {}, each)));
  const both = (name, measure) => [before, after].map((scores) => estimate(scores[name][measure]));
  const figures = [
    ...Object.keys(before).map((name) => [
      row(`Accuracy of \`${name}\``, both(name, "accuracy")),
      row("Balanced accuracy", both(name, "balanced_accuracy")),
    ]),
    ...(speeds ? [row("Messages a second", speeds.map(speed))] : []),
  ];
  return [
    figures.length > 0 && element("table", { class: "before-after" },
      element("tr", {}, ["", "Untuned", "Tuned"].map((words) => element("th", {}, words))), figures),
    element("p", {}, withCode(saved
      ? `Saved as \`${saved}\`, and served at \`/v1/moderations\` as the model \`${policy.name}\`.` : `Nothing was tuned: ${whyNot}.`),
      emptied && withCode(` The earlier tuning in \`${emptied}\` is gone.`),
      saved && rows > 0 && whyNot && ` The labels changed nothing: ${whyNot}.`),
    guarantee && promise(guarantee, messages),
    aside(`It took ${duration(work.seconds)}.`
      + (guarantee && keptBack ? ` It kept back ${counted(keptBack, "message")} to time the judges on.` : "") + (!rows ? ""
      : ` Each of the ${counted(rows, "labelled row")} was scored by a fit that left it out, so trust these figures over those above.`)),
  ];
}

const speed = ({ messages, seconds }) => element("span", { class: "estimate" },
  element("b", {}, (messages / seconds).toLocaleString("en", { maximumSignificantDigits: 2 })),
  element("small", {}, `timed on ${figure(messages)}`));

function promise({ claims, confidence, rates: [passedUp] }, messages) {
  const shares = claims.filter(([, , share]) => share > 0)
    .map(([output, value, share]) => `${Math.floor(100 * share)}% of \`${output}=${value}\``);
  return element("p", {}, withCode(
    `A fast judge has learnt from ${counted(messages, "message")}, and passes about ${percent(passedUp)} up to the full judge.`
    + (shares.length ? ` Of that judge's verdicts it keeps at least ${shares.join(" and ")}, with ${percent(confidence)} confidence.` : "")));
}

function markAge() {
  const change = last && (changeSince(last.basis, policy.served) ?? changeInLabels(last));
  showBasis(section, last?.basis, { change, began: last?.work.began });
}

let offered = "";

on("file", () => {
  byId("learning").hidden = !file || file.size < file.budget.least;
  if (!file || offered === `${file.name} ${file.size}`) return;
  offered = `${file.name} ${file.size}`;
  Object.assign(byId("budget"), { min: file.budget.least, value: Math.min(file.budget.usual, file.size) });
});
on("judging serve", markAge);
byId("tune").addEventListener("click", reporting(async () => {
  const learns = !byId("learning").hidden && byId("learn").checked;
  if (learns && !byId("budget").reportValidity()) return;
  await request(`${policy.url}/tuning`, { json: { budget: learns ? byId("budget").valueAsNumber : null } });
  refresh(0);
  refreshMessages(0);
}));
