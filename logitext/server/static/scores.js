// How the saved policy does on the labelled rows, which clauses are to blame, and other words for them.

import { ask, aside, byId, counted, element, figure, fill, withCode } from "./dom.js";
import * as editor from "./editor.js";
import { change, changeInLabels, file, judgeButton } from "./messages.js";
import { reporting } from "./notices.js";
import { isEdited, on, policy, setFile } from "./policy.js";
import { changeSince, follow, showBasis } from "./results.js";
import { showOnly } from "./rows.js";
import { call, request } from "./server.js";
import { estimate, percent, pill, shown } from "./values.js";
import { meter } from "./verdicts.js";

const MOST_BLAMED = 6;
const LEAST_BLAME = 0.005;

let drawn = "";
let isLoading = false;
let proposed = null;

const wanted = () => JSON.stringify([policy.name, file?.id, file?.revision]);

/** Scoring many rows is dear, so it waits until its view is open, and never runs twice at once. */
const load = reporting(async () => {
  if (!policy || isLoading || location.hash !== "#score" || drawn === wanted()) return;
  const [asked, began] = [wanted(), performance.now()];
  const [{ url }, { id } = {}] = [policy, file ?? undefined];
  isLoading = true;
  try {
    const found = file?.judged ? await call(`${url}/scores`) : null;
    if (id === file?.id) show(found);
    drawn = asked;
    if (asked !== wanted()) await new Promise((resolve) => setTimeout(resolve, 2 * (performance.now() - began)));
  } finally {
    isLoading = false;
  }
  load();
});

function show(found) {
  const has = found?.rows > 0;
  byId("no-scores").hidden = has;
  byId("blame").hidden = !has || !found.blame.length;
  byId("tuning").hidden = !file;
  byId("scored").textContent = !has ? "" : file.judged < file.size && found.rows < file.labelled
    ? `on the first ${figure(found.rows)} of ${counted(file.labelled, "labelled row")}` : `on ${counted(found.rows, "labelled row")}`;
  fill(byId("figures"), has && Object.entries(found.scores).map(([name, scores]) => outputScores(name, scores, found.confusion)));
  fill(byId("blamed"), has && found.blame.filter(({ share }) => share >= LEAST_BLAME).slice(0, MOST_BLAMED).map(blameRow));
  markAge();
}

function markAge() {
  fill(byId("judge-more"), file && judgeButton());
  showBasis(byId("accuracy"), file?.judged ? file.layout.basis : null, { change: file && change(), details: [file?.name] });
  showBasis(byId("rewordings"), proposed?.basis, { change: proposed && (changeSince(proposed.basis, policy.served) ?? changeInLabels(proposed)) });
}

function outputScores(name, { accuracy, balanced_accuracy: balanced, by_value: byValue }, confusion) {
  const cells = confusion.filter(([output]) => output === name);
  const verdicts = [...byValue.map(([value]) => value), ...(cells.some((cell) => cell[2] === null) ? [null] : [])];
  const tone = (value) => pill(value, file.layout.flagged[name]);
  const cell = (label, verdict, labelled) => {
    const count = cells.find((each) => each[1] === label && each[2] === verdict)?.[3] ?? 0;
    const words = `labelled ${shown(label)}, judged ${shown(verdict)}`;
    const click = () => showOnly({ label: [name, label], verdict: [name, verdict] }, words);
    const button = element("button", { class: label !== verdict && "error", disabled: !count, "aria-label": `${count} ${words}`, click }, figure(count));
    button.style.setProperty("--share", count && 0.25 + (0.75 * count) / labelled);
    return element("td", {}, button);
  };
  const big = (words, each) => element("p", { class: "big" }, element("span", { class: "quiet" }, withCode(words)), estimate(each));
  return element("div", { class: "output", "data-name": name },
    element("div", {}, big(`Accuracy of \`${name}\``, accuracy), big("Balanced accuracy", balanced)),
    element("table", { class: "confusion" },
      element("tr", {}, element("th", {}, "Label ↓ Verdict →"), verdicts.map((value) => element("th", {}, tone(value))),
        element("th", { class: "wide" }, "Recall"), element("th", { class: "wide" }, "Precision")),
      byValue.map(([label, { labelled, recall, precision }]) => [
        element("tr", {}, element("th", {}, tone(label)), verdicts.map((verdict) => cell(label, verdict, labelled)),
          [recall, precision].map((each) => element("td", { class: "wide" }, estimate(each)))),
        element("tr", { class: "stacked" },
          element("td", { colspan: verdicts.length + 1 }, "recall ", estimate(recall), " precision ", estimate(precision))),
      ])));
}

function blameRow({ leaf, share, wrong, right }) {
  const click = () => showOnly({ blamed: leaf }, `blamed on ${leaf}`);
  return element("li", { class: "error" },
    element("span", { class: "words" }, file.layout.clauses[leaf], " ", element("code", {}, leaf)),
    element("span", { class: "sure quiet", title: "Its share of the blame" }, meter(share), percent(share)),
    element("button", { click }, `${figure(wrong)} wrong`),
    element("span", { class: "quiet right" }, `${figure(right)} right`));
}

const refreshRewordings = follow("rewordings", byId("rewordings"), {
  doing: "Rewording",
  unit: "row",
  reveals: true,
  show({ work, result }) {
    proposed = result;
    byId("reword").disabled = Boolean(work?.running);
    fill(byId("proposals"), result && [
      result.proposals.length > 0 && aside(`Other words for “${result.clause}”, scored on ${counted(result.held_out, "row")} that their writer never saw:`),
      element("ul", { class: "clauses" }, result.proposals.map(proposalRow)),
      result.why_not && aside(`No ${result.proposals.length ? "more" : "proposal"}, as ${result.why_not}.`),
    ]);
    markAge();
  },
});

function proposalRow({ clause, source, gain, fixed, broken }) {
  async function click() {
    const isOld = proposed.basis.policy !== policy.served.policy;
    const words = aside("The proposal was made for the text as it was saved then, and replaces all of the source.");
    if ((isEdited() || isOld) && (await ask("Replace your edits?", words, ["Keep editing", "Replace"])) !== "Replace") return;
    setFile(policy.file, source);
    editor.reveal(clause);
  }
  return element("li", {},
    element("span", { class: "words" }, clause),
    element("span", { class: "quiet" }, `mends ${fixed}, breaks ${broken}`),
    element("span", { class: "pill", "data-flagged": gain !== 0 && String(gain < 0), title: "In balanced accuracy" },
      `${gain < 0 ? "−" : "+"}${Math.abs(100 * gain).toFixed(1)} points`),
    element("button", { click }, "Use"));
}

on("open", () => {
  proposed = null;
  show(null);
});
on("rows view", load);
on("judging serve", markAge);
byId("reword").addEventListener("click", reporting(async () => {
  await request(`${policy.url}/rewordings`, { method: "POST" });
  refreshRewordings(0);
}));
