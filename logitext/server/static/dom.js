// Every text reaches the page through here, as a text node. The page's policy forbids HTML strings.

export const byId = (id) => document.getElementById(id);

/** An element. Attributes that are `false` or missing are left out, and so are such children. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child !== false && child != null));
  return node;
}

/** A message of the server's, with the names between its backticks set as code. */
export const withCode = (text) =>
  text.split(/(?<!`)`(?!`)/).map((part, place) => (place % 2 ? element("code", {}, part) : part));

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Show a dialog, and resolve to the label of the button that closed it. */
export function ask(title, body, labels, ...fields) {
  const buttons = labels.map((label, place) =>
    element("button", { value: label, class: place === labels.length - 1 && "primary" }, label));
  const form = element("form", { method: "dialog" }, fields, buttons);
  const heading = element("h2", { tabindex: -1, autofocus: !fields.length }, title);
  const dialog = element("dialog", { "aria-label": title }, heading, body, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue);
  }));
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
