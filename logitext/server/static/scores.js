// How the saved policy does on the labelled rows, which clauses are to blame, and other words for them.

import { basisLine, changeInLabels, changeSince } from "./basis.js";
import { h, redraw } from "./dom.js";
import { selectText } from "./editor.js";
import { judgeButton } from "./messages.js";
import { aside, button, card, counted, estimate, figure, meter, percent, pill, shown, withCode } from "./parts.js";
import { isEdited, setText } from "./policy.js";
import { call, command } from "./server.js";
import { ask, attempt, keepCurrent, state } from "./state.js";
import { showOnly } from "./table.js";
import { tuningPanel } from "./tuning.js";
import { clauseTitle } from "./verdicts.js";

const MOST_BLAMED = 6;
const LEAST_BLAME = 0.005;

// Scoring many rows is dear, so it waits until its view is open.
keepCurrent({
  task: "score the rows",
  subject: ({ status }) => state.view === "score" && status.messages?.source,
  version: ({ status }) => status.messages?.revision,
  async load(policy, signal) {
    policy.scores = await call(`${policy.url}/scores`, { signal });
  },
});

/** @param {OpenPolicy} policy */
export function scoresPanel(policy) {
  const { messages, served } = policy.status;
  const scores = messages && policy.scores?.source === messages.source && policy.scores.rows > 0 ? policy.scores : null;
  const labelled = counted(messages?.labelled ?? 0, "labelled row");
  const tools = [
    h("span", { id: "scored", class: "quiet", role: "status" },
      scores && (scores.rows === messages?.labelled ? `on ${labelled}` : `on ${figure(scores.rows)} of ${labelled}`)),
    h("span", { class: "end" }, judgeButton(policy)),
  ];
  return h("div", { id: "scores" },
    card({ id: "accuracy" }, "Scores", tools, scores ? [
      basisLine(policy, scores.layout.basis, changeSince(scores.layout.basis, served), messages?.name),
      h("div", { class: "result" }, Object.keys(scores.scores).map((name) => outputScores(policy, scores, name))),
    ] : h("p", { class: "empty" }, messages?.labelled ? "The scores show here once labelled rows have been judged."
      : ["Label some rows under ", h("a", { href: "#label" }, "Messages"), ", or open a file that has labels. The scores then show here."])),
    scores && scores.blame.length > 0 && blamePanel(policy, scores),
    messages && tuningPanel(policy, messages));
}

/** @param {OpenPolicy} policy @param {Scores} found @param {string} name */
function outputScores(policy, { scores, confusion, layout }, name) {
  const { accuracy, balanced_accuracy: balanced, by_value: byValue } = scores[name];
  const cells = confusion.filter(([output]) => output === name);
  const verdicts = [...layout.outputs[name], ...(cells.some((cell) => cell[2] === null) ? [null] : [])];
  const heading = (/** @type {Value | null} */ value) => h("th", {}, pill(value, layout.flagged[name]));

  /** @param {Value} label @param {Value | null} verdict @param {number} labelled */
  function cell(label, verdict, labelled) {
    const count = cells.find((each) => each[1] === label && each[2] === verdict)?.[3] ?? 0;
    return h("td", {}, button(figure(count), () => showOnly(policy, { label: [name, label], verdict: [name, verdict] }), {
      class: label !== verdict && "error",
      disabled: !count,
      share: count && 0.25 + (0.75 * count) / labelled,
      "aria-label": `${count} labelled ${shown(label)}, judged ${shown(verdict)}`,
    }));
  }

  const big = (/** @type {string} */ words, /** @type {Estimate} */ share) =>
    h("p", { class: "big" }, h("span", { class: "quiet" }, withCode(words)), estimate(share));
  return h("div", { key: name, class: "output" },
    h("div", {}, big(`Accuracy of \`${name}\``, accuracy), big("Balanced accuracy", balanced)),
    h("table", { class: "confusion" },
      h("tr", {}, h("th", {}, "Label ↓ Verdict →"), verdicts.map(heading), ["Recall", "Precision"].map((words) => h("th", { class: "wide" }, words))),
      layout.outputs[name].map((label) => ({ label, ...byValue[String(label)] })).map(({ label, labelled, recall, precision }) => [
        h("tr", {}, heading(label), verdicts.map((verdict) => cell(label, verdict, labelled)),
          [recall, precision].map((each) => h("td", { class: "wide" }, estimate(each)))),
        h("tr", { class: "stacked" }, h("td", { colspan: verdicts.length + 1 }, "recall ", estimate(recall), " precision ", estimate(precision))),
      ])));
}

/** @param {OpenPolicy} policy @param {Scores} scores */
function blamePanel(policy, { blame, layout }) {
  const work = policy.status.works.rewordings;
  const reword = () => attempt("propose rewordings", () => command(`${policy.url}/rewordings`));
  const rows = blame.filter(({ share }) => share >= LEAST_BLAME).slice(0, MOST_BLAMED).map(({ leaf, share, wrong, right }) => {
    const clause = layout.clauses.find(({ name }) => name === leaf);
    return h("li", { key: clause?.id ?? leaf, class: "error" },
      clause ? clauseTitle(clause) : h("code", { class: "words" }, leaf),
      h("span", { class: "sure quiet" }, `${percent(share)} of the errors`, meter(share)),
      button(`${figure(wrong)} wrong`, () => showOnly(policy, { blamed: clause?.id ?? leaf })),
      h("span", { class: "quiet right" }, `${figure(right)} right`));
  });
  return card({ id: "blame" }, "Clauses to blame", button("Propose rewordings", reword, { class: "end", disabled: work?.running }),
    h("div", { class: "padded" }, h("ul", { id: "blamed", class: "clauses" }, rows)),
    work?.result && rewordings(policy, work.result));
}

/** @param {OpenPolicy} policy @param {Rewordings} result */
function rewordings(policy, result) {
  const { basis, clause, held_out: heldOut, proposals, why_not: whyNot } = result;
  return h("div", { id: "rewordings" },
    basisLine(policy, basis, changeInLabels(result, policy)),
    h("div", { id: "proposals", class: "result" },
      proposals.length > 0 && aside(`Other words for “${clause}”, scored on ${counted(heldOut, "row")} that their writer never saw:`),
      h("ul", { class: "clauses" }, proposals.map((proposal) => h("li", {},
        h("span", { class: "words" }, proposal.clause),
        h("span", { class: "quiet" }, `mends ${proposal.fixed}, breaks ${proposal.broken}`),
        h("span", { class: "pill", "data-flagged": proposal.gain !== 0 && String(proposal.gain < 0), title: "In balanced accuracy" },
          `${proposal.gain < 0 ? "−" : "+"}${Math.abs(100 * proposal.gain).toFixed(1)} points`),
        button("Use", () => useProposal(policy, basis, proposal))))),
      whyNot && aside(`No ${proposals.length ? "more" : "proposal"}, as ${whyNot}.`)));
}

/** @param {OpenPolicy} policy @param {Basis} basis @param {Proposal} proposal */
async function useProposal(policy, basis, { source, clause }) {
  if (isEdited(policy) || basis.policy !== policy.status.served?.policy) {
    const loss = aside("The proposal was made for the text as it was saved then, and replaces all of the source.");
    if ((await ask("Replace your edits?", loss, ["Keep editing", "Replace"])).button !== "Replace") return;
  }
  setText(policy, source);
  redraw();
  const start = source.indexOf(clause);
  if (start >= 0) queueMicrotask(() => selectText(start, start + clause.length));
}
