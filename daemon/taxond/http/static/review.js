import { api, count, element, fill, heading, nodePicker, once, pageLink, pathText, percent } from "./ui.js";

export async function review(container) {
  const size = element("span.faint");
  const list = element("div.stack");
  // Pages that were labelled here, until a model that may have learned them says what it makes of them.
  let labelled = [];
  let model;

  async function load() {
    const { items, total } = await api("review");
    size.textContent = total ? `The newest ${items.length} of ${count(total)}` : "No page is waiting for review.";
    fill(list, items.map(card));
  }

  function card({ page, ranking }) {
    const actions = element("div");
    const settle = (...outcome) => {
      fill(actions, element("div.row", {}, outcome));
      box.nextElementSibling?.querySelector("button").focus();
    };
    const file = (label) =>
      once(async () => {
        const node = label();
        await api("label", { body: { id: page.id, labels: [node] } });
        const effect = element("span.faint", {}, "Waiting for the next refresh…");
        labelled.push({ page, effect, model });
        settle(element("span.badge", {}, `labelled ${node}`), effect);
      });
    const dismiss = once(async () => {
      await api("review/dismiss", { body: { id: page.id } });
      settle(element("span.badge.labelled", {}, "dismissed"));
    });
    const choice = (node) =>
      element("button", { onclick: file(() => node.id) }, pathText(node.path), element("span.faint", {}, ` ${percent(node.probability)}`));
    const other = nodePicker("Another node", { required: "" });
    fill(
      actions,
      element("div.row", {}, ranking.slice(0, 3).map(choice)),
      element(
        "form.row",
        { onsubmit: file(() => other.input.value) },
        other.parts,
        element("button", {}, "File there"),
        element("button", { type: "button", onclick: dismiss }, "Dismiss"),
      ),
    );
    const box = element("article.card", {}, element("h2", {}, pageLink(page.url, page.title || page.id)), element("p", {}, page.text), actions);
    return box;
  }

  const more = element("button", { onclick: once(load) }, "Load the newest");
  fill(container, heading("Review", "Unsure pages from all workers. One click files a page, and the next refresh learns it."), element("p.row", {}, more, size), list);
  await load();

  return async (status) => {
    model = status.model;
    const due = labelled.filter((entry) => entry.model !== model);
    if (!due.length) return;
    const answers = await api("classify", { body: due.map(({ page }) => ({ id: page.id, url: page.url, title: page.title, text: page.text })) });
    answers.forEach(({ ranking: [first] }, at) => {
      due[at].model = model;
      due[at].effect.textContent = first ? `Model ${model} now ranks first: ${pathText(first.path)} ${percent(first.probability)}` : "";
    });
    if (!status.model_stale && !status.lag) labelled = labelled.filter((entry) => !due.includes(entry));
  };
}
