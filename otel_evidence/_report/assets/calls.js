// The timeline of a run's calls, and where its waiting went.
function callsSection(run) {
  const own = [...run.calls.keys()].filter((index) => !run.calls[index].inherited);
  const inherited = [...run.calls.keys()].filter((index) => run.calls[index].inherited);
  const row = (index) => callRow(run, index);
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
    run.answerAt != null && key("answered", "answerTime"),
  );
}

function callRow(run, index) {
  const call = run.calls[index];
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
      call.inherited && h("span.preview", visible((run.texts[run.events[call.results[0]]?.text] ?? "").slice(0, 200))),
      !call.inherited && [
        h(shape, { style: { left: percent(call.start), width: percent(call.end - call.start) } }),
        run.answerAt != null && h("i.answered", { style: { left: percent(run.answerAt) } }),
      ],
    ),
    h("span.took", call.ms != null && duration(call.ms)),
    h(
      "span.tags",
      !(call.inherited && call.outcome === "returned") && h(`span.tag.${call.outcome}`, say(call.outcome)),
      call.parallel && h("span.tag", say("parallel")),
      call.action == null && !call.inherited && h("span.tag.orphan", say("noAction")),
    ),
  );
  const body = h("div.results");
  const ontoggle = () => {
    if (body.hasChildNodes()) return;
    const results = batches(call.results, (event) => passage(run, event));
    fill(body, callArguments(run, call), call.results.length ? results : h("p.note", say(call.outcome)));
  };
  return h("details.call", { ontoggle, id: `call-${index}` }, summary, body);
}

function openCall(index) {
  let row;
  while (!(row = byId(`call-${index}`))) document.querySelector(".timeline > .more").click();
  row.open = true;
  row.firstChild.focus();
  row.scrollIntoView({ block: "center" });
}

function waitsSection(run) {
  if (!run.waits.length) return null;
  const share = (part) => h("td", part != null && `${Math.round(100 * part)}%`);
  const row = ([source, calls, total, critical, open]) =>
    h(
      "tr",
      h("th", { scope: "row" }, visible(source ?? say("unnamed"))),
      h("td", String(calls)),
      h("td", duration(total)),
      h("td", critical ? duration(critical) : "–"),
      share(open),
    );
  const head = ["source", "callCount", "total", "onPath", "ofRun"].map((word) => h("th", { scope: "col" }, say(word)));
  const restName = h("th", { scope: "row", colspan: 3 }, say("rest"));
  const foot = run.rest != null && h("tfoot", h("tr", restName, h("td", duration(run.rest * run.ms)), share(run.rest)));
  const table = h("table", h("thead", h("tr", head)), h("tbody", run.waits.map(row)), foot);
  return h("section.waits", h("h3", say("waiting")), table);
}
