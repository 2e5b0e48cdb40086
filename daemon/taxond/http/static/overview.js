import { api, count, element, fill, heading, nodeLink, pageLink, percent } from "./ui.js";

const CHARTS = [
  { title: "Throughput", key: "pages_per_second", scope: "pages a second, this worker", format: count },
  { title: "Lag", key: "lag", scope: "records waiting, all workers", format: count },
  { title: "Live accuracy", key: "live_accuracy", scope: "last 1,000 labelled, this worker", format: percent, top: 1 },
  { title: "Unplaced share", key: "unplaced_share", scope: "of unlabelled pages, this worker", format: percent, top: 1 },
];

export function overview(container) {
  const tiles = element("div.grid.tiles");
  const charts = element("div.grid");
  const latest = element("section.card");
  fill(container, heading("Overview", "The tiles count all workers. Each chart says whose figures it shows."), tiles, charts, latest);
  return async (status) => {
    const activity = await api("activity");
    const published = status.model_published_at;
    fill(
      tiles,
      tile("Learned pages", count(status.learned_pages), `${count(status.model_pages)} in the model`),
      tile("Nodes", count(status.nodes), `${count(status.counted_words)} words counted`),
      tile("Model age", published ? age(Date.parse(published) / 1000) : "–", modelNote(status)),
      tile("Pending pages", count(status.pending_pages), "waiting for a model"),
      tile("Workers", count(status.workers.length), `this is ${status.worker}`),
    );
    fill(charts, CHARTS.map((chart) => chartCard(chart, activity.samples)));
    // Redrawing would take the keyboard's place in the table away.
    if (!latest.contains(document.activeElement)) fill(latest, latestAnswers(activity.latest));
  };
}

function modelNote(status) {
  if (!status.model) return "no model yet";
  return `model ${status.model}, ${status.model_stale ? "refresh due" : "up to date"}`;
}

function age(time) {
  const seconds = Math.max(0, Date.now() / 1000 - time);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

function tile(title, value, note, ...rest) {
  return element("section.card", {}, element("h2", {}, title), element("div.figure", {}, value), element("div.faint.clip", {}, note), rest);
}

function chartCard({ title, key, scope, format, top }, samples) {
  const known = samples.filter((sample) => sample[key] != null);
  if (!known.length) return tile(title, "–", scope, element("p.faint", {}, "No data yet."));
  const start = samples[0].time;
  const span = Math.max(samples.at(-1).time - start, 1);
  const highest = top ?? Math.max(1, ...known.map((sample) => sample[key]));
  const points = known.map((sample) => [((sample.time - start) / span) * 100, 100 - (sample[key] / highest) * 96]);
  const line = `M${points[0]} L${points.join(" ")}`;
  const drawing = element(
    "svg.chart",
    { viewBox: "0 0 100 102", preserveAspectRatio: "none", role: "img", "aria-label": `${title} over time` },
    element("path.area", { d: `${line} V102 H${points[0][0]} Z` }),
    element("path.line", { d: line }),
  );
  const axis = element("div.axis.faint", {}, element("span", {}, `last ${age(start)}`), element("span", {}, `0 to ${format(highest)}`));
  return tile(title, format(known.at(-1)[key]), scope, drawing, axis);
}

function latestAnswers(latest) {
  const title = element("h2", {}, "Latest assignments ", element("span.faint", {}, "this worker"));
  if (!latest.length) return [title, element("p.faint", {}, "Nothing has been answered yet. Send pages with: taxond feed FILE")];
  const rows = latest.map(({ title, answer }) => {
    const chance = (node) => answer.status === "assigned" && element("span.faint", {}, ` ${percent(node.probability)}`);
    const cells = [
      element(`span.badge.${answer.status}`, {}, answer.status),
      pageLink(answer.url, title || answer.id, "a.clip"),
      answer.reason ?? answer.nodes.map((node) => element("div", {}, nodeLink(node), chance(node))),
    ];
    return element("tr", {}, cells.map((cell) => element("td", {}, cell)));
  });
  return [title, element("table", {}, element("tr", {}, ["Status", "Page", "Nodes"].map((name) => element("th", {}, name))), rows)];
}
