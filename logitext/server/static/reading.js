// The policy as a document, with each clause showing its value for the message being tried.

import { basisLine, changeInDraft } from "./basis.js";
import { cached, h } from "./dom.js";
import { card, shown } from "./parts.js";
import { triedVerdict } from "./trial.js";
import { deciding } from "./verdicts.js";

const TAGS = new Set("p h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code em strong s hr br table thead tbody tr th td".split(" "));

/** @param {OpenPolicy} policy */
export function readingPanel(policy) {
  const { draft } = policy;
  const change = draft && changeInDraft(draft.layout.basis, policy);
  const legend = h("span", { class: "legend end" },
    h("span", { "data-value": "true" }, "true"),
    h("span", { "data-value": "false" }, "false"),
    h("span", { "data-value": "true", "data-decides": true }, "decides the verdict"));
  return card({ id: "reading" }, "Policy", triedVerdict(policy) && legend,
    draft && change && basisLine(policy, draft.layout.basis, change),
    draft && article(policy, draft.tree, triedVerdict(policy)));
}

const article = cached((/** @type {OpenPolicy} */ policy, /** @type {Tree[]} */ tree, /** @type {Verdict | null} */ verdict) => {
  const decisive = deciding(verdict);

  /** @param {Tree} node @returns {import("./dom.js").Child} */
  function draw(node) {
    if (typeof node === "string") return node;
    const { tag, name, leaves = [], start, role, children } = node;
    const [inside, value] = [children.map(draw), verdict && name && shown(verdict.values[name])];
    if (tag === "logic") return h("code", { class: "logic" }, inside);
    if (tag === "token") return h("span", { class: role }, inside);
    if (tag === "item") return h("span", { class: "item", title: name, "data-value": value }, inside);
    if (tag !== "clause") return h(TAGS.has(tag) ? tag : "span", { start }, inside);
    const attributes = { "data-name": name, "data-kind": role, "data-value": value, "data-decides": leaves.some((leaf) => decisive.has(leaf)) };
    return h("span", { class: "clause", ...attributes },
      inside, h("span", { class: "tag" }, role === "exception" && "exception ", name, value && `: ${value}`));
  }

  return h("article", { id: "document", class: "scroller result", tabindex: 0 }, tree.map(draw));
});
