// The runs that pass the filters. Only the rows in view exist, and only those are asked of the service.
const ROW_PX = 76;
const PAGE_ROWS = 50;

// `rows` has holes where a page has not been asked for; `pages` holds the requests that were made.
let listed = { key: null, total: 0, rows: [], pages: new Map(), done: 1 };
let counted = null;
// A hidden list forgets how far it was scrolled.
let listTop = 0;
// Where the open run was, should a label take it out of the list.
let lastPlace = 0;

const listKey = () => JSON.stringify([filtersOf(address), address.order]);
const placeOfCurrent = () => listed.rows.findIndex((row) => row != null && row.key === address.run);

function sidebar() {
  const onscroll = () => {
    if (list.clientHeight) listTop = list.scrollTop;
    drawRows();
  };
  const attributes = { id: "list", role: "listbox", tabindex: 0, "aria-label": say("runs") };
  const list = h("div", { ...attributes, onscroll, onkeydown: onListKey }, h("div.rows"));
  new ResizeObserver(drawRows).observe(list);
  const hint = (keys, word) =>
    h(
      "span",
      keys.map((key) => h("kbd", key)),
      say(word),
    );
  return h(
    "nav",
    { "aria-label": say("runs") },
    filterControls(),
    h("p.count", { id: "count" }),
    list,
    h("p.keys", hint(["j", "k"], "run"), hint(["n", "p"], "claim"), hint(["/"], "find")),
  );
}

// Asks for the list anew. The old one stays in view until the answer is here.
async function loadList() {
  const fresh = { key: listKey(), filters: filtersOf(address), order: address.order, rows: [], pages: new Map() };
  await loadPage(fresh, Math.floor(listTop / ROW_PX));
  if (fresh.key !== listKey()) return;
  const topRow = fresh.key === listed.key && listTop > 0 && listed.rows[Math.floor(listTop / ROW_PX)];
  const movedTo = topRow ? fresh.rows.findIndex((row) => row?.key === topRow.key) : -1;
  if (movedTo >= 0) listTop = movedTo * ROW_PX + (listTop % ROW_PX);
  listed = fresh;
  drawList();
}

function loadPage(list, place) {
  const offset = LIVE ? place - (place % PAGE_ROWS) : 0;
  const take = ({ rows, ...about }) => {
    rows.forEach((row, number) => (list.rows[offset + number] = row));
    // A later page may come from a newer store, and must not hide that the earlier ones are out of date.
    if (list.total == null) Object.assign(list, about);
  };
  if (!list.pages.has(offset)) list.pages.set(offset, SOURCE.list(list.filters, list.order, offset).then(take));
  return list.pages.get(offset);
}

async function loadCounts() {
  const key = listKey();
  const counts = await SOURCE.counts(filtersOf(address));
  if (key !== listKey()) return;
  counted = { ...counts, key };
  drawFilters();
  drawCount();
  if (document.body.dataset.view === "overview") drawOverview();
}

function drawList() {
  drawCount();
  document.querySelector(".rows").style.height = `${listed.total * ROW_PX}px`;
  byId("list").scrollTop = listTop;
  drawRows();
}

function drawCount() {
  const working = listed.done < 1 && ` · ${say("working", `${Math.floor(100 * listed.done)}%`)}`;
  fill(byId("count"), say("shown", listed.total, Math.max(listed.total, counted?.all ?? 0)), working);
}

function drawRows() {
  const list = byId("list");
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_PX) - 5);
  const length = Math.max(0, Math.min(listed.total - first, Math.ceil(list.clientHeight / ROW_PX) + 10));
  const places = Array.from({ length }, (_, offset) => first + offset);
  // Rows that are unchanged stay, or a redraw between a press and its release would lose the click.
  const drawn = new Map([...list.firstChild.children].map((row) => [row.shows, row]));
  for (const place of places.filter((each) => listed.rows[each])) {
    const run = listed.rows[place];
    const shows = JSON.stringify([place, run.key, run.label, run.status, listed.total]);
    const row = drawn.get(shows) ?? Object.assign(runRow(run, place), { shows });
    row.ariaSelected = run.key === address.run;
    const next = [...list.firstChild.children].find((each) => each.ariaPosInSet > place + 1);
    if (!drawn.delete(shows)) list.firstChild.insertBefore(row, next ?? null);
  }
  for (const row of drawn.values()) row.remove();
  const selected = list.querySelector('[aria-selected="true"]');
  if (selected) list.setAttribute("aria-activedescendant", selected.id);
  else list.removeAttribute("aria-activedescendant");
  loadMissing(places.find((place) => !listed.rows[place]));
}

// Dragging the scroll bar passes hundreds of pages, and only the one where it rests is wanted.
function loadMissing(place) {
  clearTimeout(loadMissing.timer);
  if (place == null || listed.pages.has(place - (place % PAGE_ROWS))) return;
  loadMissing.timer = setTimeout(() => loadPage(listed, place).then(drawRows, showFailure), 60);
}

function runRow(run, place) {
  const attributes = {
    id: `row-${place}`,
    role: "option",
    "aria-posinset": place + 1,
    "aria-setsize": listed.total,
    style: { top: `${place * ROW_PX}px`, height: `${ROW_PX}px` },
    onclick: () => visit({ view: "runs", run: run.key, claim: null }),
  };
  if (run.damaged) return h("div.row", attributes, h("span.notes", say("damaged")));
  const notes = [...new Set(run.blames.map(([code]) => say(code)))];
  // Where a finding is the reason for the status, it says more in the same room.
  const explained = notes.length > 0 && ["unsupported", "unverifiable", "uncertain"].includes(run.status);
  const when = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
  const mark = run.label ?? (run.muted && "muted");
  return h(
    "div.row",
    attributes,
    sign(run.status),
    h("span.gist", prose(run.gist), visible(run.gist)),
    explained && h("span.unseen", say(run.status)),
    h("span.notes", (explained ? notes : [say(run.status), ...notes]).join(" · ")),
    mark && h("span.tag", say(mark)),
    h("span.id", h("code", visible(run.key)), run.agent != null && ` · ${visible(run.agent)}`),
    run.ended != null && h("span.when", moment(run.ended, when)),
  );
}

function revealRow() {
  const list = byId("list");
  const place = placeOfCurrent();
  if (place >= 0) lastPlace = place;
  if (place >= 0 && list.clientHeight) {
    listTop = Math.min(place * ROW_PX, Math.max(listTop, (place + 1) * ROW_PX - list.clientHeight));
  }
  drawList();
}

async function stepRun(step) {
  const from = placeOfCurrent();
  const wanted = from >= 0 ? from + step : lastPlace + step - Math.max(0, Math.sign(step));
  const place = Math.max(0, Math.min(listed.total - 1, wanted));
  if (!listed.rows[place]) await loadPage(listed, place);
  if (!listed.rows[place]) return;
  const inRun = document.querySelector("main").contains(document.activeElement);
  setAddress({ view: "runs", run: listed.rows[place].key, claim: null });
  await draw();
  if (inRun) document.querySelector("h2")?.focus();
}

function onListKey(event) {
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: listed.total, Home: -listed.total };
  const run = address.run ?? listed.rows[0]?.key;
  if (event.key in steps) stepRun(steps[event.key]).catch(showFailure);
  else if (event.key === "Enter" && run) visit({ view: "runs", run }, { focus: true });
  else return;
  event.preventDefault();
}
