// The tree loads one level at a time, so its size does not matter.

import { api, count, element, field, fill, heading, pathText, percent, whileTyping, wordMeters } from "./ui.js";

const precision = (node) => percent(node.scored ? node.right / node.scored : null);
const twig = (tag, ...cells) => element(tag, {}, element("span"), cells.map((cell) => element("span", {}, cell)));

export async function hierarchy(container, selectedId) {
  const search = element("input", { type: "search", placeholder: "A name, a path or an id" });
  const tree = element("ul.tree", { role: "tree", "aria-label": "Nodes", onkeydown: (event) => steer(event, tree) });
  const detail = element("section.card", { "aria-live": "polite" }, element("p.faint", {}, "Choose a node to see its best features."));
  const columns = twig("div.twig.faint", "Node", "Pages", "Traffic", "Precision");
  fill(
    container,
    heading("Hierarchy", "Figures include the nodes below. Pages count all workers; traffic and live precision are this worker's, since it started."),
    element("div.grid.halves", {}, element("section.card", {}, field("Search", search), columns, tree), detail),
  );

  let chosen;
  async function choose(id) {
    chosen = id;
    const reply = await api("node", { query: { id } });
    if (chosen === id) fill(detail, describe(reply));
  }

  function items({ nodes, total }, query, offset = 0) {
    const rows = nodes.map((node) => item(node, query.search ? pathText(node.path) : node.path.at(-1)));
    const shown = offset + nodes.length;
    if (shown < total) {
      const more = treeItem(twig("div.twig", `${count(total - shown)} more…`), async () => {
        const next = items(await api("nodes", { query: { ...query, offset: shown } }), query, shown);
        more.replaceWith(...next);
        next[0]?.focus();
      });
      rows.push(more);
    }
    return rows;
  }

  function item(node, name) {
    const group = element("ul", { role: "group" });
    const row = treeItem(twig("div.twig", name, count(node.pages), count(node.assigned), precision(node)), async () => {
      tree.querySelector("[aria-selected=true]")?.removeAttribute("aria-selected");
      row.setAttribute("aria-selected", "true");
      choose(node.id);
      if (!node.children) return;
      const query = { parent: node.id };
      const opening = row.ariaExpanded === "false";
      fill(group, opening ? items(await api("nodes", { query }), query) : []);
      row.ariaExpanded = String(opening);
    });
    if (node.children) row.ariaExpanded = "false";
    row.append(group);
    return row;
  }

  function treeItem(label, activate) {
    const row = element("li", { role: "treeitem", tabindex: -1 }, label);
    label.addEventListener("click", activate);
    row.addEventListener("focus", () => {
      tree.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
      row.tabIndex = 0;
    });
    return row;
  }

  function showTop(reply, text) {
    fill(tree, reply.total ? items(reply, { search: text.trim() }) : element("li.faint", {}, "No nodes."));
    tree.querySelector("[role=treeitem]")?.setAttribute("tabindex", 0);
  }

  whileTyping(search, (text) => api("nodes", { query: { search: text } }), showTop);
  showTop(await api("nodes"), "");
  if (selectedId) await choose(selectedId);
}

function steer(event, tree) {
  const row = event.target;
  const rows = [...tree.querySelectorAll("[role=treeitem]")];
  const step = (by) => rows[rows.indexOf(row) + by]?.focus();
  const activate = () => row.firstChild.click();
  const action = {
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    ArrowRight: row.ariaExpanded === "false" ? activate : () => step(1),
    ArrowLeft: row.ariaExpanded === "true" ? activate : () => row.parentElement.closest("[role=treeitem]")?.focus(),
    Home: () => rows[0].focus(),
    End: () => rows.at(-1).focus(),
    Enter: activate,
    " ": activate,
  }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
}

function describe({ node, synonyms, description, features }) {
  const figure = (value, note) => element("div", {}, element("div.figure", {}, value), element("div.faint", {}, note));
  return [
    element("h2", {}, pathText(node.path)),
    element("p.faint", {}, `id: ${node.id}`, synonyms.length > 0 && `; also called ${synonyms.join(", ")}`),
    description ? element("p", {}, description) : null,
    element(
      "div.grid.tiles",
      {},
      figure(count(node.pages), `pages, ${count(node.own_pages)} exactly here`),
      figure(count(node.assigned), "pages assigned"),
      figure(precision(node), `right, of ${count(node.scored)} ranked first`),
    ),
    element("h2", {}, "Best features"),
    features.length ? wordMeters(features) : element("p.faint", {}, "The model has learned no words for this node yet."),
  ];
}
