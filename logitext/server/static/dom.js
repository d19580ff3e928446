// Every text reaches the page through here, as a text node. The page's policy forbids HTML strings.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child !== false && child != null);

/** An element. Attributes that are `false` or missing are left out, and so are such children. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

export const fill = (node, ...children) => node.replaceChildren(...present(children));

/** A message of the server's, with the names between its backticks set as code. */
export const withCode = (text) =>
  text.split(/(?<!`)`(?!`)/).map((part, place) => (place % 2 ? element("code", {}, part) : part));

export const aside = (words) => element("p", { class: "quiet" }, withCode(words));

export const figure = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Show a dialog, and resolve to the label of the button that closed it. The first loses nothing. */
export function ask(title, body, labels, ...fields) {
  const buttons = labels.map((label, place) =>
    element("button", { value: label, class: !place && "primary", formnovalidate: label === "Cancel" }, label));
  const form = element("form", { method: "dialog" }, fields, element("footer", {}, buttons));
  const heading = element("h2", { tabindex: -1 }, title);
  const dialog = element("dialog", { "aria-label": title }, heading, body, form);
  document.body.append(dialog);
  dialog.showModal();
  // A field that is filled in already must not catch keys that were meant for the page.
  (fields.length ? [...form.elements].find(({ value }) => !value) ?? buttons[0] : heading).focus();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue);
  }));
}

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Run `work` once calls pause. Its signal is aborted by the next call, so no reply comes late. */
export function latest(milliseconds, work) {
  let timer, controller;
  return (delay = milliseconds) => {
    clearTimeout(timer);
    controller?.abort();
    const { signal } = (controller = new AbortController());
    timer = setTimeout(() => work(signal), delay);
  };
}
