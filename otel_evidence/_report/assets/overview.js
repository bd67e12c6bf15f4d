// The first view: how many answers are unsupported, since when, whose they are, and which faults come most often.
const MAX_FAULTS = 5;
const MAX_GROUPS = 8;
// By a run's key, so that counting again neither asks again nor makes the text blink.
const examples = new Map();
// The tables that the reader has opened in full.
const expanded = new Set();

function overview() {
  if (!counted) return null;
  const isWanted = (status) => address.status == null || status === address.status;
  const cells = counted.cells.filter((cell) => isWanted(cell.status));
  const [whole] = tally(cells);
  const recent = LIVE && !LIVE.hasStore && h("p.note", say("onlyRecent"));
  if (!whole) return [h("p.none", absence()), recent];
  const trend = counted.trend.filter(([, status]) => isWanted(status));
  const tables = ["agent", "release", "source", "finding", "model", "service"].map((key) => groupTable(cells, key));
  return [
    h(
      "header.headline",
      h("h2", { tabindex: -1 }, h("b", percentage(whole.unsupported / (whole.answers || 1))), " ", say("headline")),
      h("p", say("ofAnswers", whole.unsupported, whole.answers), whole.muted > 0 && say("ofThemMuted", whole.muted)),
    ),
    recent,
    h("div.panels.leading", trendSection(trend, whole.runs), frequentFaults(cells)),
    h("div.panels", tables),
  ];
}

function absence() {
  return say(counted?.all === 0 ? (LIVE ? "noRunsYet" : "noRuns") : "noMatch");
}

function groupName(key, value) {
  if (!value) return say(key === "label" ? "unlabelled" : "none");
  return ["finding", "label", "status"].includes(key) ? say(value) : visible(value);
}

function groupTable(cells, key) {
  // Only runs with a finding blame a tool, so there a share would say nothing, and the rest need no row.
  const isBlame = key === "source" || key === "finding";
  const all = tally(cells, key);
  const rows = all.filter(({ group }) => !isBlame || group[0]);
  const unblamed = key === "source" && all.find(({ group }) => !group[0])?.unsupported;
  const isMinor = key === "model" || key === "service";
  if (!rows.some(({ group }) => group[0]) || (isMinor && rows.length < 2)) return null;
  const size = (row) => (isBlame ? row.unsupported : row.unsupported / (row.answers || 1));
  const largest = rows.reduce((most, row) => Math.max(most, size(row)), Number.MIN_VALUE);
  const line = (row) =>
    h(
      "tr",
      h("th", { scope: "row" }, linkToRuns({ [key]: row.group[0] }, groupName(key, row.group[0]))),
      h("td", figure(row.runs)),
      h("td", figure(row.unsupported)),
      !isBlame && h("td", row.answers ? percentage(size(row)) : "–"),
      h("td.meter", h("i", { style: { width: `${(100 * size(row)) / largest}%` } })),
    );
  const words = ["runs", "unsupported", !isBlame && "share"].filter(Boolean);
  const head = h(
    "tr",
    h("td"),
    words.map((word) => h("th", { scope: "col" }, say(word))),
    h("td"),
  );
  const body = h("tbody", rows.slice(0, expanded.has(key) ? 1000 : MAX_GROUPS).map(line));
  const onclick = () => {
    expanded.add(key);
    drawOverview();
  };
  const more = rows.length > MAX_GROUPS && !expanded.has(key);
  return h(
    "section.groups",
    { id: `by-${key}` },
    h("h3", say(`by.${key}`)),
    h("table", h("thead", head), body),
    more && h("button.more", { onclick }, say("more", rows.length - MAX_GROUPS)),
    unblamed > 0 && h("p.note", linkToRuns({ status: "unsupported", source: "" }, say("unblamed", unblamed))),
  );
}

function frequentFaults(cells) {
  const isWanted = (key, value) => address[key] == null || address[key] === value;
  const faults = tally(cells, "agent", "finding", "source").filter(
    ({ group: [, finding, source], unsupported }) =>
      unsupported && FAULTS.includes(finding) && isWanted("finding", finding) && isWanted("source", source),
  );
  const item = ({ group: [agent, finding, source], unsupported, muted, key }) => {
    const example = h("span.example");
    showExample(example, key, finding, source);
    const where = [agent, source].filter(Boolean).map(visible).join(" · ");
    const tag = muted > 0 && h("span.tag", `${say("muted")} ${figure(muted)}`);
    const title = h("span.fault", h("strong", say(finding)), " ", where, " ", tag);
    const filters = { status: "unsupported", agent, finding, source };
    return h("li", linkToRuns(filters, h("b", figure(unsupported)), title, example));
  };
  return (
    faults.length > 0 && h("section.faults", h("h3", say("frequent")), h("ol", faults.slice(0, MAX_FAULTS).map(item)))
  );
}

async function showExample(element, key, code, source) {
  if (!examples.has(key)) examples.set(key, (await SOURCE.run(key).catch(() => null))?.findings ?? []);
  const finding = examples.get(key).find((each) => each.code === code && (each.source ?? "") === source);
  fill(element, visible(finding?.message ?? ""));
}

// New runs must not take the reader's place on the page, nor the focus.
function drawOverview() {
  const main = document.querySelector("main");
  const { scrollTop } = main;
  const focused = main.contains(document.activeElement) && document.activeElement.href;
  fill(main, overview());
  main.scrollTop = scrollTop;
  if (focused) [...main.querySelectorAll("a")].find((each) => each.href === focused)?.focus({ preventScroll: true });
}
