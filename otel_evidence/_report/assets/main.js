// The frame of the page, drawing what the address asks for, the keys, and keeping up with a service.
const POLL_MS = 1500;
// A narrow screen shows one of the overview, the list and the run.
const NARROW = matchMedia("(width < 48rem)");

let current = null;
let drawings = 0;

function drawFrame() {
  const { style } = document.documentElement;
  document.documentElement.lang = chinese ? "zh-CN" : "en";
  document.title = say("title");
  const switchLanguage = () => {
    chinese = !chinese;
    remembered("language", chinese ? "zh" : "en");
    drawFrame();
    draw();
    byId("language").focus();
  };
  const switchTheme = () => {
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
    remembered("theme", style.colorScheme);
  };
  const tab = (word, view) =>
    h("button.tab", { id: `tab-${word}`, onclick: () => visit({ view, run: null, claim: null }) }, say(word));
  const top = h(
    "header.top",
    h("h1", say("title")),
    h("div.tabs", tab("overview", null), tab("runs", "runs")),
    h("div.chips", { role: "group", "aria-label": say("status") }),
    h("button", { id: "language", onclick: switchLanguage }, say("otherLanguage")),
    h("button", { id: "theme", onclick: switchTheme, title: say("theme"), "aria-label": say("theme") }),
    h("div.active"),
    h("p.failure", { role: "alert" }),
  );
  fill(document.body, top, sidebar(), h("main"));
  byId("search").value = address.search ?? "";
}

// `place` is where the list and the page were scrolled to when the reader left them.
async function draw({ focus = false, place = null } = {}) {
  const drawing = ++drawings;
  const view = address.run != null ? "run" : address.view === "runs" ? "runs" : "overview";
  const isNewList = listed.key !== listKey();
  if (isNewList) listTop = lastPlace = 0;
  listTop = place?.listTop ?? listTop;
  document.body.dataset.view = view;
  byId("tab-overview").ariaPressed = view === "overview";
  byId("tab-runs").ariaPressed = view !== "overview";
  try {
    if (isNewList) await loadList();
    if (drawing !== drawings) return;
    if (view === "runs" && !NARROW.matches && listed.rows[0]) {
      setAddress({ run: listed.rows[0].key });
      document.body.dataset.view = "run";
    }
    const run = address.run == null ? null : await SOURCE.run(address.run);
    if (drawing !== drawings) return;
    // The service counts while the run is drawn. A search that is still reading is counted when it ends.
    const isCounted = counted?.key === listKey() || (listed.done < 1 && view !== "overview");
    const counting = isCounted ? null : loadCounts().catch(showFailure);
    if (!run) await counting;
    if (drawing !== drawings) return;
    current = run;
    drawFilters();
    drawMain(view);
    document.querySelector("main").scrollTop = place?.mainTop ?? 0;
    if (place) drawList();
    else revealRow();
    if (run) showChosen(run, focus);
    if (listed.done < 1) refresh();
    // The counts bring menus, which take room from the list.
    if (counting && !place) counting.then(() => drawing === drawings && revealRow());
  } catch (error) {
    showFailure(error);
  }
}

function drawMain(view) {
  const main = document.querySelector("main");
  if (view === "overview") return fill(main, overview());
  const missing = address.run == null ? absence() : say("notFound", visible(address.run));
  fill(main, h("button.back", { onclick: backToList }, say("back")), current ? runView(current) : h("p.none", missing));
}

// The address may name a run by its trace, its span or a ref. A ref also opens its call.
function showChosen(run, focus) {
  const ref = address.run.trim().toLowerCase();
  const call = run.calls.findIndex(({ results }) =>
    results.some((index) => run.events[index].ref?.toLowerCase() === ref),
  );
  chooseClaim(run, run.claims[address.claim - 1] ? address.claim - 1 : worstClaim(run));
  if (call >= 0 && address.run !== run.key) openCall(call);
  else setAddress({ run: run.key });
  if (focus) (document.querySelector('.claim[aria-pressed="true"]') ?? document.querySelector("h2")).focus();
}

async function backToList() {
  if (NARROW.matches) await visit({ view: "runs", run: null, claim: null });
  byId("list").focus();
}

function showFailure(error) {
  if (error && !LIVE) throw error;
  fill(document.querySelector(".failure"), error && say("offline", error.message));
}

// Brings the list and the counts up to date, and carries a search or an indexing on to its end.
async function refresh() {
  if (refresh.isUnderWay) return;
  refresh.isUnderWay = true;
  try {
    do {
      await loadList();
      if (document.body.dataset.view === "runs" && !NARROW.matches && listed.total) await draw();
    } while (listed.done < 1);
    await loadCounts();
  } catch (error) {
    showFailure(error);
  }
  refresh.isUnderWay = false;
}

async function poll() {
  const started = performance.now();
  try {
    if (!document.hidden) {
      const version = await ask("version");
      const hadFailed = document.querySelector(".failure").hasChildNodes();
      showFailure(null);
      if (hadFailed || String(version) !== String(listed.version)) await refresh();
      if (hadFailed && address.run != null && !current) await draw();
    }
  } catch (error) {
    showFailure(error);
  }
  // However large the store, a page that is merely open takes a small share of the service's time.
  setTimeout(poll, Math.max(POLL_MS, Math.min(10_000, 8 * (performance.now() - started))));
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "j" || event.key === "k") stepRun(event.key === "j" ? 1 : -1).catch(showFailure);
  else if (current && (event.key === "n" || event.key === "p")) {
    chooseClaim(current, address.claim - 1 + (event.key === "n" ? 1 : -1), true);
  } else if (event.key === "Escape") backToList();
  else if (event.key === "/") backToList().then(() => byId("search").select());
  else return;
  event.preventDefault();
}

document.documentElement.style.colorScheme = remembered("theme") ?? "";
drawFrame();
draw();
addEventListener("popstate", ({ state }) => {
  address = readAddress();
  byId("search").value = address.search ?? "";
  draw({ place: state });
});
addEventListener("keydown", onKey);
if (LIVE) setTimeout(poll, POLL_MS);
