// The controls that narrow the runs. What each offers, and its counts, follow the other filters.
const MENUS = {
  agent: "anyAgent",
  release: "anyRelease",
  source: "anySource",
  finding: "anyFinding",
  label: "anyLabel",
};
const MAX_OPTIONS = 200;
// Every search of a store reads it, so the service is asked once typing pauses.
const TYPING_PAUSE_MS = LIVE ? 150 : 0;

function filterControls() {
  let timer;
  const search = h("input", {
    id: "search",
    type: "search",
    maxlength: 500,
    placeholder: say("search"),
    "aria-label": say("search"),
    oninput: ({ target }) => {
      clearTimeout(timer);
      timer = setTimeout(() => setFilters({ view: "runs", search: target.value || null }), TYPING_PAUSE_MS);
    },
    onkeydown: (event) => {
      if (!event.isComposing && (event.key === "Enter" || event.key === "ArrowDown")) byId("list").focus();
    },
  });
  // An option's value begins with "=", which tells "none" from "any".
  const menu = (key) =>
    h("select", {
      id: key,
      "aria-label": say(key),
      onchange: ({ target }) => setFilters({ [key]: target.value ? target.value.slice(1) : null }),
    });
  const order = fill(
    menu("order"),
    h("option", { value: "" }, say("worst")),
    h("option", { value: "=newest" }, say("newest")),
  );
  return h("div.filters", search, Object.keys(MENUS).map(menu), order);
}

function drawFilters() {
  const cells = counted?.cells ?? [];
  const focused = document.activeElement;
  fill(document.querySelector(".chips"), chips(cells));
  if (focused.matches(".chip")) byId(focused.id)?.focus();
  fill(document.querySelector(".active"), activeFilters());
  const inStatus = cells.filter((cell) => address.status == null || cell.status === address.status);
  for (const key in MENUS) drawMenu(byId(key), key, inStatus);
  byId("order").value = address.order === "newest" ? "=newest" : "";
}

function chips(cells) {
  const count = (wanted) => cells.reduce((sum, cell) => sum + (wanted(cell) ? cell.count : 0), 0);
  const chip = (word, runs, key, value) => {
    const isPressed = (address[key] ?? null) === value;
    const onclick = () => setFilters({ [key]: isPressed ? null : value });
    const attributes = { id: `chip-${word}`, "aria-pressed": isPressed, onclick };
    const isShown = runs > 0 || isPressed || value == null;
    return isShown && h("button.chip", attributes, word in SIGNS && sign(word), say(word), " ", h("b", figure(runs)));
  };
  return [
    chip(
      "all",
      count(() => true),
      "status",
      null,
    ),
    STATUSES.map((status) =>
      chip(
        status,
        count((cell) => cell.status === status),
        "status",
        status,
      ),
    ),
    chip(
      "muted",
      count((cell) => cell.muted),
      "muted",
      "yes",
    ),
  ];
}

function drawMenu(menu, key, cells) {
  const rows = tally(cells, key).filter(({ group }) => group[0] || key === "label");
  const options = new Map(rows.slice(0, MAX_OPTIONS).map(({ group, runs }) => [group[0], runs]));
  const chosen = address[key];
  if (chosen != null && !options.has(chosen)) options.set(chosen, listed.total);
  menu.hidden = chosen == null && (key === "label" ? !LIVE?.hasStore : !options.size);
  const value = chosen == null ? "" : `=${chosen}`;
  // Filling a menu closes it, so new runs leave alone the one that is in use.
  if (menu === document.activeElement && menu.dataset.filters === listKey()) return;
  menu.dataset.filters = counted?.key;
  const option = ([name, runs]) => h("option", { value: `=${name}` }, `${groupName(key, name)} (${figure(runs)})`);
  fill(menu, h("option", { value: "" }, say(MENUS[key])), [...options].map(option)).value = value;
}

function activeFilters() {
  const wording = (key, value) => {
    if (key === "search") return `“${visible(value)}”`;
    if (key === "muted" || key === "status") return say(key === "muted" ? key : value);
    const options = { timeZone: "UTC", dateStyle: "medium", timeStyle: "short" };
    return `${say(key)}: ${key === "from" || key === "to" ? `${moment(Number(value), options)} UTC` : groupName(key, value)}`;
  };
  const button = ([key, value]) => {
    const attributes = {
      onclick: () => clearFilters({ [key]: null }),
      "aria-label": say("remove", wording(key, value)),
    };
    return h("button.pill", attributes, h("span", wording(key, value)), "×");
  };
  const buttons = Object.entries(filtersOf(address)).map(button);
  return (
    buttons.length > 0 && [buttons, h("button", { id: "clear", onclick: () => clearFilters(NO_FILTERS) }, say("clear"))]
  );
}

function clearFilters(changes) {
  if ("search" in changes) byId("search").value = "";
  setFilters(changes);
}

function setFilters(changes) {
  setAddress({ ...(address.run != null && { view: "runs" }), ...changes, run: null, claim: null });
  return draw();
}
