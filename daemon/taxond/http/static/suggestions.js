import { api, count, element, field, fill, heading, nodePicker, once, pageLink } from "./ui.js";

export async function suggestions(container) {
  const list = element("div.grid.halves", {}, element("p.faint", {}, "Grouping pages…"));
  fill(container, heading("Suggested nodes", "Groups of similar pages that found no good place, from a sample shared by all workers."), list);
  const reply = await api("suggestions");
  const none = element("p.faint", {}, `No group stands out among the ${count(reply.sampled_pages)} sampled pages.`);
  fill(list, reply.suggestions.length ? reply.suggestions.map(card) : none);
}

function card({ keywords, parent, examples, page_ids }) {
  const name = element("input", { required: "", value: keywords[0].replace(/^./, (letter) => letter.toUpperCase()) });
  const under = nodePicker("Parent (empty for the top level)", { value: parent });
  const accept = once(async () => {
    const node = await api("suggestions/accept", { body: { name: name.value, parent: under.input.value || null, page_ids } });
    const link = element("a", { href: `#hierarchy/${encodeURIComponent(node.id)}` }, node.id);
    form.replaceWith(element("p", { role: "status" }, "Created ", link, ` and labelled ${count(node.labelled_pages)} pages.`));
    link.focus();
  });
  const button = element("button.primary", {}, `Create with ${count(page_ids.length)} pages`);
  const form = element("form.row", { onsubmit: accept }, field("Name", name), under.parts, button);
  return element(
    "article.card",
    {},
    element("p.row", {}, keywords.map((keyword) => element("span.chip", {}, keyword))),
    examples.map((page) => pageLink(page.url, page.title || page.text, "a.clip")),
    form,
  );
}
