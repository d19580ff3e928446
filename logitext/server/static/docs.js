// The OpenAPI description as a page, with a request to try for each endpoint.

import { element, withCode } from "./dom.js";
import { call, send } from "./server.js";

const { paths, components } = await call("openapi.json");

const resolved = (schema) => components.schemas[schema.$ref?.split("/").pop()] ?? schema;
const schemaOf = (body) => body?.content?.["application/json"]?.schema;
const partsOf = (schema) =>
  [schema.anyOf, schema.items, schema.additionalProperties].flat().filter((part) => part instanceof Object);

function typeOf(reference) {
  const schema = resolved(reference);
  const parts = [...new Set(partsOf(schema).map(typeOf))].join(" | ");
  if (schema.anyOf) return parts;
  if (schema.items) return `[${parts}]`;
  if (parts) return `{name: ${parts}}`;
  const values = schema.enum ?? (schema.const && [schema.const]);
  return values?.map((value) => `"${value}"`).join(" | ") ?? schema.type ?? "any";
}

function fields(reference) {
  const schema = resolved(reference);
  if (!schema.properties) return partsOf(schema).flatMap(fields);
  const items = Object.entries(schema.properties).map(([name, field]) =>
    element("li", {},
      element("code", {}, name),
      element("code", { class: "quiet" }, typeOf(field)),
      withCode(field.description ?? ""),
      fields(field)));
  return [element("ul", {}, items)];
}

function trying(method, path, example) {
  const body = example && element("textarea", { rows: 3, "aria-label": "Request" }, JSON.stringify(example));
  const reply = element("pre");
  const click = async () => {
    const response = await send(path.slice(1), { method, body: body?.value });
    const text = await response.text();
    const isJson = response.headers.get("Content-Type") === "application/json";
    reply.textContent = `${response.status}\n${isJson ? JSON.stringify(JSON.parse(text), null, 2) : text}`;
  };
  return [body, element("button", { class: "primary", click }, "Send"), reply];
}

function section(method, path, { description, requestBody, responses }) {
  const request = schemaOf(requestBody);
  const reply = schemaOf(responses[200]);
  return element("section", { class: "card" },
    element("h2", {}, element("span", {}, method), path),
    element("p", {}, withCode(description)),
    request && [element("h3", {}, "Request"), ...fields(request)],
    reply && [element("h3", {}, "Reply"), ...fields(reply)],
    trying(method, path, request && resolved(request).examples[0]));
}

for (const [path, operations] of Object.entries(paths)) {
  for (const [method, operation] of Object.entries(operations)) {
    if (operation.tags?.includes("workbench")) continue;
    document.querySelector("main").append(section(method.toUpperCase(), path, operation));
  }
}
