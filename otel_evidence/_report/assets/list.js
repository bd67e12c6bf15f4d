// The runs, worst and newest first, and their filters. Only the rows in view exist, so any number scrolls smoothly.
const ROW_PX = 64;
const NO_FILTERS = { status: "", source: "", finding: "", search: "" };
const filters = { ...NO_FILTERS };
let listed = RUNS;

const sourcesOf = (run) => run.calls.map((call) => call.source).filter(Boolean);
const codesOf = (run) => run.findings.map((finding) => finding.code);
const idsOf = (run) => [run.id, run.trace, run.span, ...run.events.map((event) => event.ref)];

function filtered({ status, source, finding, search }) {
  const pattern = new RegExp(search.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const has = (text) => text != null && pattern.test(text);
  const inShared = []; // many runs have one prompt, which is searched once
  const textHas = (number) => number != null && (inShared[number] ??= has(TEXTS[number]));
  const mentions = (run) =>
    [...idsOf(run), run.service, run.agent, run.stop, run.answer].some(has) ||
    run.findings.some((each) => has(each.message)) ||
    run.calls.some((call) => has(call.source) || has(call.id) || textHas(call.arguments)) ||
    run.events.some((event) => has(event.document) || textHas(event.text));
  return RUNS.filter(
    (run) =>
      (!status || run.status === status) &&
      (!source || sourcesOf(run).includes(source)) &&
      (!finding || codesOf(run).includes(finding)) &&
      mentions(run),
  );
}

// [value, how many runs have it], commonest first.
function tally(valuesOf) {
  const counts = new Map();
  for (const run of RUNS) for (const value of new Set(valuesOf(run))) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

function statusFilter() {
  const counts = new Map(tally((run) => [run.status]));
  const chip = (status, count) =>
    h(
      "button.chip",
      { "data-status": status, onclick: () => setFilters({ status: filters.status === status ? "" : status }) },
      status && sign(status),
      say(status || "all"),
      " ",
      h("b", count.toLocaleString("en")),
    );
  const chips = STATUSES.filter((status) => counts.has(status)).map((status) => chip(status, counts.get(status)));
  return h("div.chips", { role: "group", "aria-label": say("status") }, chip("", RUNS.length), chips);
}

function hint(keys, word) {
  const caps = keys.map((key) => h("kbd", key));
  return h("span", caps, say(word));
}

function sidebar() {
  const menu = (name, any, valuesOf, label) =>
    h(
      "select",
      { id: name, "aria-label": say(name), onchange: ({ target }) => setFilters({ [name]: target.value }) },
      h("option", { value: "" }, say(any)),
      tally(valuesOf).map(([value, count]) =>
        h("option", { value }, `${label(value)} (${count.toLocaleString("en")})`),
      ),
    );
  const search = h("input", {
    id: "search",
    type: "search",
    placeholder: say("search"),
    "aria-label": say("search"),
    oninput: ({ target }) => setFilters({ search: target.value }),
    onkeydown: (event) => {
      if (!event.isComposing && (event.key === "Enter" || event.key === "ArrowDown")) list.focus();
    },
  });
  const attributes = { id: "list", role: "listbox", tabindex: 0, "aria-label": say("runs") };
  const list = h("div", { ...attributes, onscroll: drawRows, onkeydown: onListKey }, h("div.rows"));
  new ResizeObserver(drawRows).observe(list);
  return h(
    "nav",
    { "aria-label": say("runs") },
    h(
      "div.filters",
      search,
      menu("source", "anySource", sourcesOf, visible),
      menu("finding", "anyFinding", codesOf, say),
    ),
    h(
      "p.count",
      h("span", { id: "count", role: "status" }),
      h("button", { id: "clear", onclick: () => setFilters(NO_FILTERS) }, say("clear")),
    ),
    list,
    h("p.keys", hint(["j", "k"], "run"), hint(["n", "p"], "claim"), hint(["/"], "find")),
  );
}

function drawFilters() {
  listed = filtered(filters);
  for (const name of ["source", "finding", "search"]) {
    const control = document.getElementById(name);
    // Writing to a field, even the same text, would break off an input method's composition.
    if (control.value !== filters[name]) control.value = filters[name];
  }
  for (const chip of document.querySelectorAll(".chip")) {
    chip.setAttribute("aria-pressed", chip.dataset.status === filters.status);
  }
  document.getElementById("count").textContent = say("shown", listed.length, RUNS.length);
  document.getElementById("clear").hidden = !Object.values(filters).some(Boolean);
  document.querySelector(".rows").style.height = `${listed.length * ROW_PX}px`;
}

function drawRows() {
  const list = document.getElementById("list");
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_PX) - 5);
  const inView = listed.slice(first, first + Math.ceil(list.clientHeight / ROW_PX) + 10);
  fill(
    list.firstChild,
    inView.map((run, offset) => runRow(run, first + offset)),
  );
  if (inView.includes(current)) list.setAttribute("aria-activedescendant", `row-${listed.indexOf(current)}`);
  else list.removeAttribute("aria-activedescendant");
}

function runRow(run, place) {
  const claim = run.status === "unsupported" && run.claims[worstClaim(run)];
  const gist = ((claim && run.answer.slice(...claim.range)) || run.answer || goalOf(run) || run.id).slice(0, 200);
  const notes = [...new Set(codesOf(run).map((code) => say(code)))];
  // Where a finding is the reason for the status, it says more in the same room.
  const explained = notes.length > 0 && ["unsupported", "unverifiable"].includes(run.status);
  const when = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  return h(
    "div.row",
    {
      id: `row-${place}`,
      role: "option",
      "aria-selected": run === current,
      "aria-posinset": place + 1,
      "aria-setsize": listed.length,
      style: { top: `${place * ROW_PX}px`, height: `${ROW_PX}px` },
      onclick: () => openRun(run),
    },
    sign(run.status),
    h("span.gist", prose(gist), visible(gist)),
    explained && h("span.unseen", say(run.status)),
    h("span.notes", (explained ? notes : [say(run.status), ...notes]).join(" · ")),
    h("span.when", run.ended == null ? visible(run.id.slice(0, 16)) : moment(run.ended, when)),
  );
}

function revealRow() {
  const list = document.getElementById("list");
  const top = Math.max(0, listed.indexOf(current)) * ROW_PX;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_PX - list.clientHeight));
  drawRows();
}

function onListKey(event) {
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: RUNS.length, Home: -RUNS.length };
  if (event.key in steps) stepRun(steps[event.key]);
  else if (event.key === "Enter" && current) openRun(current, true);
  else return;
  event.preventDefault();
}
