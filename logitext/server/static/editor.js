// The source: a transparent text area over a coloured copy of its text, with the server's remarks.

import { cached, h } from "./dom.js";
import { effectPanel } from "./effect.js";
import { bound, button, card, counted, withCode } from "./parts.js";
import { setText } from "./policy.js";

const textArea = () => /** @type {HTMLTextAreaElement} */ (document.getElementById("editor"));

/** @param {OpenPolicy} policy */
export function sourcePanel(policy) {
  const isDrafting = Boolean(policy.status.works.drafting?.running);
  const preview = isDrafting ? null : policy.preview;
  return card({ id: "source" }, "Source", preview && health(preview.remarks),
    h("div", { class: "scroller", created: keepCaretInSight },
      h("div", { class: "editor" },
        colouredText(policy.text, preview),
        h("textarea", {
          id: "editor", "aria-label": "Policy source", spellcheck: "false", autocapitalize: "off", autocomplete: "off",
          readonly: isDrafting, ...bound(policy.text, (text) => setText(policy, text)),
        }))),
    h("ul", { id: "remarks", "aria-live": "polite" }, preview?.remarks.map((remark) => remarkItem(policy, remark))),
    effectPanel(policy));
}

/** @param {Remark[]} remarks */
function health(remarks) {
  const count = (/** @type {string} */ severity) => remarks.filter((remark) => remark.severity === severity).length;
  const worst = ["error", "warning", "note"].find(count);
  return h("span", { id: "health", class: `end ${worst ?? ""}` }, worst ? counted(count(worst), worst) : "✓ No problems");
}

/** @param {OpenPolicy} policy @param {Remark} remark */
function remarkItem(policy, { severity, message, hint = "", place, span, comment }) {
  const words = [place && h("strong", {}, place), withCode(message), h("span", { class: "quiet" }, withCode(hint))];
  return h("li", { class: severity },
    button(words, () => span && selectText(...span), { class: "remark" }),
    comment && button("Checked", () => setText(policy, policy.text.replace(comment, "")), { title: "Delete its comment" }));
}

/** @param {number} start @param {number} end */
export function selectText(start, end) {
  textArea().focus({ preventScroll: true });
  textArea().setSelectionRange(start, end);
  scrollToCaret();
}

/** Remarks take their room from the editor, and so does a phone's keyboard. @param {HTMLElement} scroller */
function keepCaretInSight(scroller) {
  new ResizeObserver(() => document.activeElement === textArea() && scrollToCaret()).observe(scroller);
}

/** A text area does not say where its caret is, but the same place in the coloured copy does. */
function scrollToCaret() {
  const lines = textArea().value.slice(0, textArea().selectionStart).split("\n");
  const line = document.getElementById("colours")?.children[lines.length - 1];
  if (!(line instanceof HTMLElement)) return;
  const [texts, caret] = [document.createTreeWalker(line, NodeFilter.SHOW_TEXT), new Range()];
  for (let left = lines[lines.length - 1].length; texts.nextNode() && left >= 0;) {
    const { length } = /** @type {Text} */ (texts.currentNode);
    caret.setEnd(texts.currentNode, Math.min(left, length));
    left -= length;
  }
  caret.collapse();
  // A paragraph is one line of the text, so all of it but the caret's row is left out of the scrolling.
  const [whole, row] = [line.getBoundingClientRect(), caret.getClientRects()[0] ?? line.getBoundingClientRect()];
  line.style.scrollMargin = `${whole.top - row.top + row.height}px 0 ${row.bottom - whole.bottom + row.height}px`;
  line.scrollIntoView({ block: "nearest" });
}

const colouredText = cached((/** @type {string} */ text, /** @type {Preview | null} */ preview) => {
  const classes = preview ? classesOf(text, preview) : [];
  let offset = 0;
  return h("pre", { id: "colours", "aria-hidden": "true" }, text.split("\n").map((line) => {
    const start = offset;
    offset += line.length + 1;
    return h("div", {}, runs(line, classes.slice(start, offset)));
  }));
});

/**
 * Returns the class of each character. Until the server has seen an edit, what it left alone keeps
 * its colours, and new letters take the colour of the one before them.
 * @param {string} text @param {Preview} preview @returns {string[]}
 */
function classesOf(text, { text: old, colours, remarks }) {
  const classes = colours.flatMap(([length, name]) => Array(length).fill(name));
  for (const { span, severity } of remarks) {
    if (!span) continue;
    // A mistake at a line's end has no character of its own.
    const start = /[^\n]/.test(old.slice(...span)) ? span[0] : Math.max(0, span[0] - 1);
    for (let at = start; at < Math.min(span[1], old.length); at++) classes[at] += ` ${severity}`;
  }
  const most = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === text[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const typed = Array(text.length - head - tail).fill(classes[head - 1] ?? "");
  return classes.slice(0, head).concat(typed, classes.slice(old.length - tail));
}

/** @param {string} text @param {string[]} classes */
function runs(text, classes) {
  const found = [];
  for (let start = 0, end = 1; start < text.length; start = end++) {
    while (end < text.length && classes[end] === classes[start]) end++;
    const words = text.slice(start, end);
    found.push(classes[start] ? h("span", { class: classes[start] }, words) : words);
  }
  return found;
}
