// The frame of the page, which run is open, its address, and the keys.
let current = null;

// Run ids may repeat from file to file; later ones are addressed as "r1~2".
const seenIds = new Map();
for (const run of RUNS) {
  seenIds.set(run.id, (seenIds.get(run.id) ?? 0) + 1);
  run.key = seenIds.get(run.id) === 1 ? run.id : `${run.id}~${seenIds.get(run.id)}`;
  run.key = run.key.replace(/\p{Surrogate}/gu, "\ufffd");
}
const rank = (run) => 2 * STATUSES.indexOf(run.status) + (run.findings.length ? 0 : 1);
RUNS.sort((a, b) => rank(a) - rank(b) || (b.ended ?? 0) - (a.ended ?? 0));

const address = (run) => `#${encodeURIComponent(run.key)}`;

function drawPage() {
  document.documentElement.lang = chinese ? "zh-CN" : "en";
  document.title = say("title");
  const switchLanguage = () => {
    chinese = !chinese;
    drawPage();
    showRun(current);
    document.getElementById("language").focus();
  };
  const switchTheme = () => {
    const { style } = document.documentElement;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  };
  const top = h(
    "header.top",
    h("h1", say("title")),
    statusFilter(),
    h("button", { id: "language", onclick: switchLanguage }, say("otherLanguage")),
    h("button", { id: "theme", onclick: switchTheme, title: say("theme"), "aria-label": say("theme") }),
  );
  fill(document.body, top, sidebar(), h("main"));
  drawFilters();
}

function showRun(run, absence = say(RUNS.length ? "noMatch" : "noRuns")) {
  current = run;
  const main = document.querySelector("main");
  fill(main, h("button.back", { onclick: backToList }, say("back")), run ? runView(run) : h("p.none", absence));
  main.scrollTop = 0;
  if (run) chooseClaim(run, worstClaim(run));
  revealRow();
}

// A narrow screen shows the list or the run, by the class "reading".
function openRun(run, focus = false) {
  if (location.hash !== address(run)) history.pushState(null, "", address(run));
  document.body.classList.add("reading");
  showRun(run);
  if (focus) (document.querySelector('.claim[aria-pressed="true"]') ?? document.querySelector("h2")).focus();
}

function backToList() {
  document.body.classList.remove("reading");
  revealRow();
  document.getElementById("list").focus();
}

// Browsing with keys or filters leaves no trail in the history.
function passTo(run) {
  const inRun = document.querySelector("main").contains(document.activeElement);
  showRun(run);
  history.replaceState(null, "", run ? address(run) : "#");
  if (inRun) document.querySelector("h2")?.focus();
}

function stepRun(step) {
  const place = Math.max(0, Math.min(listed.length - 1, listed.indexOf(current) + step));
  if (listed.length) passTo(listed[place]);
}

function setFilters(changes) {
  Object.assign(filters, changes);
  drawFilters();
  if (listed.includes(current)) revealRow();
  else passTo(listed[0] ?? null);
}

// The fragment is a run id, trace id, span id or ref. Of several runs that have it, the worst opens.
function followAddress() {
  let id = location.hash.slice(1);
  try {
    id = decodeURIComponent(id);
  } catch {
    // A typed "%" stands for itself.
  }
  document.body.classList.toggle("reading", Boolean(id));
  if (!id) return showRun(listed[0] ?? null);
  const run = RUNS.find((each) => each.key === id) ?? RUNS.find((each) => idsOf(each).includes(id));
  if (!run) return showRun(null, say("notFound", visible(id)));
  if (!listed.includes(run)) {
    Object.assign(filters, NO_FILTERS);
    drawFilters();
  }
  showRun(run);
  const call = run.calls.findIndex(({ results }) => results.some((index) => run.events[index].ref === id));
  if (call >= 0 && id !== run.id) openCall(call);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "j" || event.key === "k") stepRun(event.key === "j" ? 1 : -1);
  else if (current && (event.key === "n" || event.key === "p")) {
    chooseClaim(current, chosenClaim() + (event.key === "n" ? 1 : -1), true);
  } else if (event.key === "Escape") backToList();
  else if (event.key === "/") {
    backToList();
    document.getElementById("search").select();
  } else return;
  event.preventDefault();
}

drawPage();
followAddress();
addEventListener("hashchange", followAddress);
addEventListener("keydown", onKey);
