// Requests and elements. Text from the data set only ever becomes text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export async function request(action, query = {}, body = undefined) {
  const type = body instanceof Blob ? "application/octet-stream" : "application/json";
  const options = body && { method: "POST", headers: { "Content-Type": type }, body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(`api/${action}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("The server does not answer, so nothing more is saved. Run berthdata view again.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  if (action !== "image") return response.json();
  const blob = await response.blob();
  return blob.size ? createImageBitmap(blob) : null;
}

export function say(message, isError = false) {
  $("status").textContent = message;
  $("status").className = isError ? "error" : "";
}

export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export function readings(entries) {
  const rows = entries.map(([name, value]) => element("tr", {}, element("td", {}, name), element("td", {}, String(value ?? "unknown"))));
  return element("table", {}, ...rows);
}
