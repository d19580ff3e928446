// Every result says what it was made from, and turns grey when that has changed.

import { h } from "./dom.js";
import { withCode } from "./parts.js";

/** Returns why a result no longer speaks for `now`, if it does not. @param {Basis} basis @param {Basis | null | undefined} now */
export function changeSince(basis, now) {
  if (basis.policy !== now?.policy) return "The policy, or a file that it uses, has changed.";
  return basis.tuning !== now.tuning || basis.judge !== now.judge ? "The tuning has changed." : null;
}

/** The same for a result of the editor's text. @param {Basis} basis @param {OpenPolicy} policy */
export function changeInDraft(basis, { preview }) {
  if (!preview) return null;
  return preview.layout ? changeSince(basis, preview.layout.basis) : "The source has an error.";
}

/** The same for a result of the saved policy and the labels. @param {FromLabels} result @param {OpenPolicy} policy */
export const changeInLabels = ({ basis, labelling }, { status }) =>
  changeSince(basis, status.served) ?? (labelling === status.messages?.labelling ? null : "The messages or their labels have changed.");

/** @param {OpenPolicy} policy @param {Basis} basis @param {string | null} change @param {(string | null | undefined)[]} details */
export function basisLine({ status, draft }, basis, change, ...details) {
  const version = basis.policy === status.served?.policy ? "saved version"
    : basis.policy === draft?.layout.basis.policy ? "draft" : "earlier version";
  const parts = [`${version} \`${basis.policy}\``, `${basis.tuning ? "tuned " : ""}judge \`${basis.judge}\``, ...details];
  return h("p", { class: "basis", "data-outdated": Boolean(change) },
    change && h("strong", {}, `Out of date. ${change} `),
    withCode(`From ${parts.filter(Boolean).join(" · ")}`));
}
