// What the views share. Crawled text only ever becomes text nodes, never markup.

export function element(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const isSvg = ["svg", "path"].includes(name);
  const node = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value != null) node.setAttribute(key, value);
  }
  fill(node, ...children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
}

export async function api(path, { query = {}, body } = {}) {
  const url = new URL(`v1/${path}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const sent = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, sent);
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

let toastTimer;
export function toast(message) {
  const box = document.getElementById("toast");
  box.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.replaceChildren(), 6000);
}

/** An event handler that ignores repeats while its work is under way. */
export function once(work) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    await work(event).finally(() => (busy = false));
  };
}

/** Calls `show` with the reply to the latest input only, once typing pauses. */
export function whileTyping(input, ask, show) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const value = input.value;
      const reply = await ask(value);
      if (value === input.value) show(reply, value);
    }, 150);
  });
}

export const count = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });
export const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);
export const pathText = (path) => path.join(" › ");
export const heading = (title, note) => [element("h1", {}, title), element("p.faint", {}, note)];
export const field = (label, input) => element("label", {}, element("span.faint", {}, label), input);
export const nodeLink = (node) => element("a", { href: `#hierarchy/${encodeURIComponent(node.id)}` }, pathText(node.path));

export function pageLink(url, text, tag = "a") {
  if (!/^https?:\/\//i.test(url ?? "")) return element(tag.replace("a", "span"), {}, text);
  return element(tag, { href: url, rel: "noopener noreferrer", target: "_blank" }, text);
}

export function meter(label, share, value) {
  const bar = element("div");
  bar.style.width = `${share * 100}%`;
  return element("div.meter", {}, element("span", {}, label), element("div.track", {}, bar), element("span", {}, value));
}

export const wordMeters = (words) => words.map(({ word, weight }) => meter(word, weight / words[0].weight, weight.toFixed(2)));

let pickers = 0;
/** A text field for a node's id or path, which offers the nodes that match. */
export function nodePicker(label, attributes) {
  const options = element("datalist", { id: `nodes-${pickers++}` });
  const input = element("input", { list: options.id, autocomplete: "off", ...attributes });
  whileTyping(
    input,
    (search) => api("nodes", { query: { search, limit: 12 } }),
    ({ nodes }) => fill(options, nodes.map((node) => element("option", { value: node.id }, pathText(node.path)))),
  );
  return { input, parts: [field(label, input), options] };
}
