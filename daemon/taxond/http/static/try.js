import { api, element, field, fill, heading, meter, nodeLink, once, pathText, percent, wordMeters } from "./ui.js";

const LOOKS_LIKE_HTML = /<\/?(!doctype|html|head|title|body|div|p|h[1-6]|article|span|a|li|td|br)[\s/>]/i;

export function tryPage(container) {
  const content = element("textarea", { required: "" });
  const url = element("input", { inputmode: "url" });
  const result = element("section.card", { "aria-live": "polite" }, element("p.faint", {}, "The ranking appears here."));
  const classify = once(async () => {
    const body = { [LOOKS_LIKE_HTML.test(content.value) ? "html" : "text"]: content.value, url: url.value || null };
    fill(result, describe(await api("classify", { query: { explain: true }, body })));
  });
  const form = element(
    "form.card.stack",
    { onsubmit: classify },
    field("Text or HTML", content),
    field("URL (optional; its words count, and it is never fetched)", url),
    element("div", {}, element("button.primary", {}, "Classify")),
  );
  fill(container, heading("Try a page", "Nothing is learned or published."), element("div.grid.halves", {}, form, result));
}

function describe({ status, reason, nodes, ranking, explanation }) {
  const verdict = nodes.map((node) => element("strong", {}, `${pathText(node.path)} ${percent(node.probability)}`));
  return [
    element("div.row", {}, element(`span.badge.${status}`, {}, status), reason, verdict),
    ranking.length > 0 && [
      element("h2", {}, "Ranking"),
      ranking.map((node) => meter(nodeLink(node), node.probability, percent(node.probability))),
      element("h2", {}, `Words that speak for ${ranking[0].path.at(-1)}`),
      wordMeters(explanation),
    ],
  ];
}
