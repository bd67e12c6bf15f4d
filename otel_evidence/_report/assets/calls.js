// The timeline of a run's calls, and where its waiting went.
function callsSection(run) {
  const own = run.calls.filter((call) => !call.inherited);
  const inherited = run.calls.filter((call) => call.inherited);
  const row = (call) => callRow(run, call);
  return h(
    "section.calls",
    h("h3", say("calls")),
    own.length ? h("div.timeline", axis(run), batches(own, row)) : h("p.note", say("noCalls")),
    own.length > 0 && legend(run),
    inherited.length > 0 && [h("h4", say("earlier")), h("div.timeline", batches(inherited, row))],
  );
}

function axis(run) {
  const ends = run.ms == null ? [] : [h("span", "0"), h("span", duration(run.ms))];
  return ends.length > 0 && h("div.axis", { "aria-hidden": "true" }, h("span.scale", ends));
}

function legend(run) {
  const key = (shape, word) => h("span", h(`i.${shape}`), say(word));
  return h(
    "p.legend",
    run.ms == null ? h("span", say("byOrder")) : [key("bar.critical", "critical"), key("bar", "offPath")],
    run.answerAt != null && key("answered", "answer"),
  );
}

function callRow(run, call) {
  const percent = (share) => `${share * 100}%`;
  const shape = call.results.length ? (call.critical ? "i.bar.critical" : "i.bar") : "i.bar.open";
  const name = visible(call.source ?? say("unnamed"));
  const id = visible(call.id ?? "");
  const summary = h(
    "summary",
    h("span.name", { title: `${name} ${id}` }, h("strong", name), " ", h("code", id)),
    h(
      "span.track",
      call.critical && h("span.unseen", say("critical")),
      !call.inherited && [
        h(shape, { style: { left: percent(call.start), width: percent(call.end - call.start) } }),
        run.answerAt != null && h("i.answered", { style: { left: percent(run.answerAt) } }),
      ],
    ),
    h("span.took", call.ms != null && duration(call.ms)),
    h(
      "span.tags",
      h(`span.tag.${call.outcome}`, say(call.outcome)),
      call.parallel && h("span.tag", say("parallel")),
      call.action == null && !call.inherited && h("span.tag.orphan", say("noAction")),
    ),
  );
  const body = h("div.results");
  const ontoggle = () => {
    if (body.hasChildNodes()) return;
    const results = batches(call.results, (index) => passage(run, index));
    fill(body, callArguments(call), call.results.length ? results : h("p.note", say(call.outcome)));
  };
  return h("details.call", { ontoggle, "data-source": call.source, "data-call": call.id }, summary, body);
}

// Opens the first row that a finding or a ref is about.
function openCall(source, id) {
  const rows = [...document.querySelectorAll(".call")];
  const row = rows.find(({ dataset }) => dataset.source === source && dataset.call === id);
  if (!row) return;
  row.open = true;
  row.firstChild.focus();
  row.scrollIntoView({ block: "center" });
}

function waitsSection(run) {
  if (!run.waits.length) return null;
  const row = ([source, calls, total, critical]) =>
    h(
      "tr",
      h("th", { scope: "row" }, visible(source ?? say("unnamed"))),
      h("td", String(calls)),
      h("td", duration(total)),
      h("td", critical ? duration(critical) : "–"),
      h("td", critical > 0 && run.ms > 0 && `${Math.round((100 * critical) / run.ms)}%`),
    );
  const head = ["source", "calls", "total", "onPath", "ofRun"].map((word) => h("th", { scope: "col" }, say(word)));
  const table = h("table", h("thead", h("tr", head)), h("tbody", run.waits.map(row)));
  return h("section.waits", h("h3", say("waiting")), table);
}
