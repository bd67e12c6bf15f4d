// One run: its verdict, its answer claim by claim, and the evidence for the chosen claim.
const MAX_FINDINGS = 6;

function runView(run) {
  return [
    runHeader(run),
    findingsSection(run),
    h("div.pair", answerSection(run), h("section.evidence", { id: "evidence", "aria-live": "polite" })),
    callsSection(run),
    waitsSection(run),
  ];
}

function runHeader(run) {
  const sibling = (other) =>
    link({ run: other.key, claim: null }, sign(other.status), visible(other.agent ?? other.id));
  return h(
    "header.verdict",
    h("h2", { tabindex: -1 }, sign(run.status), say(run.status)),
    h("p.why", say(`why.${run.status}`)),
    /^https?:\/\//i.test(run.link ?? "") &&
      h("a.trace", { href: run.link, target: "_blank", rel: "noreferrer" }, say("openTrace")),
    facts([
      ["run", run.key],
      ...["service", "agent", "release", "model", "session"].map((key) => [key, run[key]]),
      ["ended", run.ended == null ? null : moment(run.ended, { dateStyle: "medium", timeStyle: "long" })],
      ["took", run.ms == null ? null : duration(run.ms)],
      ["stopped", run.stop == null ? say("noReason") : (WORDS[`stop.${run.stop}`]?.[Number(chinese)] ?? run.stop)],
      ["risk", run.score.toFixed(2)],
      ["judge", run.judge && judgeNote(run.judge)],
      ["trace", run.trace],
    ]),
    run.siblings.length > 0 && h("p.siblings", say("sameTrace"), run.siblings.map(sibling)),
    run.muted && h("p.muted", h("span.tag", say("muted")), " ", say("mutedFor", visible(run.mutedFor))),
    LIVE && labelButtons(run),
  );
}

function judgeNote({ model, outcome, failed, rules_status, input_tokens, output_tokens }) {
  if (failed) return say("noOpinion", model, outcome);
  return say("judgeNote", model, say(rules_status), input_tokens + output_tokens);
}

function findingsSection(run) {
  const item = (finding) => {
    const words = [h("strong", say(finding.code)), " ", h("span", prose(finding.message), visible(finding.message))];
    const onclick = () => (finding.claim == null ? openCall(finding.call) : chooseClaim(run, finding.claim, true));
    const leads = finding.claim != null || finding.call != null;
    const tone = finding.isFault ? ".grave" : finding.code === "uncertain_claim" ? ".uncertain" : "";
    return h(`div.finding${tone}`, { title: finding.rule }, leads ? h("button", { onclick }, words) : h("p", words));
  };
  const error =
    run.error && h("div.finding.grave.raised", h("p", h("strong", say("raised")), " ", h("span", visible(run.error))));
  if (!error && !run.findings.length) return null;
  // A long answer has many uncertain claims, which would push its faults and the answer itself out of view.
  const isDoubt = (finding) => finding.code === "uncertain_claim";
  const findings = run.findings.toSorted((a, b) => isDoubt(a) - isDoubt(b));
  const weighty = findings.filter((finding) => !isDoubt(finding)).length;
  const first = Math.min(MAX_FINDINGS, weighty + (run.status === "unsupported" ? 0 : 2));
  return h("section.findings", h("h3", say("findings")), error, batches(findings, item, MAX_FINDINGS, first));
}

function goalOf(run) {
  const goal = run.events.slice(0, run.final).findLast((event) => event.kind === "goal" && event.text != null);
  return goal && run.texts[goal.text];
}

function answerSection(run) {
  const goal = goalOf(run);
  const final = run.events[run.final];
  return h(
    "section.said",
    goal && [h("h3", say("asked")), h("p.goal", prose(goal), visible(goal))],
    final && [
      h("h3", say("answer")),
      run.answer != null ? markedAnswer(run) : h("p.note", say("notKept")),
      final.cites && h("p.note", say("cites", visible(final.cites.join(", ")))),
    ],
  );
}

function markedAnswer(run) {
  const pieces = [];
  let at = 0;
  const inOrder = [...run.claims.entries()].sort(([, a], [, b]) => a.range[0] - b.range[0]);
  for (const [index, { status, range }] of inOrder) {
    const [start, end] = range.map((offset) => Math.max(at, offset));
    const onkeydown = (event) => {
      const step = { Enter: 0, " ": 0, ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
      if (step == null || event.altKey) return;
      event.preventDefault();
      chooseClaim(run, index + step, true);
    };
    // A real button cannot wrap across lines.
    const attributes = { role: "button", "aria-controls": "evidence", "data-claim": index, title: say(status) };
    const claim = h(
      `span.claim.${status}`,
      { ...attributes, onkeydown, onclick: () => chooseClaim(run, index, true) },
      h("span.words", visible(run.answer.slice(start, end)) || say("notKept")),
      h("span.unseen", ` (${say(status)})`),
      sign(status),
    );
    pieces.push(visible(run.answer.slice(at, start)), claim);
    at = end;
  }
  return h("p.answer", prose(run.answer), pieces, visible(run.answer.slice(at)));
}

// The claim that an alert was about, or else the first of the worst.
function worstClaim(run) {
  const blamed = run.findings.find((finding) => finding.claim != null)?.claim;
  return (
    blamed ??
    Math.max(
      0,
      run.claims.findIndex((claim) => claim.status === run.status),
    )
  );
}

function chooseClaim(run, index, focus = false) {
  const claim = run.claims[index];
  if (!claim) return;
  setAddress({ claim: String(index + 1) });
  const byEvent = new Map();
  for (const [event, ...range] of claim.quotes) byEvent.set(event, [...(byEvent.get(event) ?? []), range]);
  const panel = byId("evidence");
  const nearest = byEvent.size > 0 && !["supported", "abstained"].includes(claim.status);
  const absence = { abstained: "noNeed", unverifiable: "why.unverifiable" }[claim.status] ?? "noQuote";
  fill(
    panel,
    h("h3", say(nearest ? "nearest" : "evidence", index + 1, run.claims.length)),
    claim.judged && h("p.note.judged", claim.reason ? say("judgeSays", visible(claim.reason)) : say("judged")),
    byEvent.size ? [...byEvent].map(([event, ranges]) => passage(run, event, ranges)) : h("p.none", say(absence)),
  );
  revealMarks(panel);

  for (const element of document.querySelectorAll(".claim")) {
    const chosen = Number(element.dataset.claim) === index;
    element.setAttribute("aria-pressed", chosen);
    element.tabIndex = chosen ? 0 : -1;
    if (!chosen) continue;
    const box = element.parentElement;
    const hidden = element.offsetTop < box.scrollTop || element.offsetTop + 40 > box.scrollTop + box.clientHeight;
    if (hidden) box.scrollTop = element.offsetTop - box.clientHeight / 3;
    if (focus) element.focus();
  }
  if (focus) (panel.querySelector(".text") ?? panel).scrollIntoView({ block: "nearest" });
}
