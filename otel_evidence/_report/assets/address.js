// All that the page shows follows from its address: "#run=r1&claim=2&agent=support&search=refund".
// A filter with an empty value asks for the runs that have none, such as those with no release.
const COLUMNS = ["status", "service", "agent", "release", "model", "label"];
const FILTERS = [...COLUMNS, "source", "finding", "muted", "from", "to", "search"];
const KEYS = ["view", "run", "claim", "order", ...FILTERS];
const NO_FILTERS = Object.fromEntries(FILTERS.map((key) => [key, null]));

let address = readAddress();

function readAddress() {
  let fragment = location.hash.slice(1);
  if (!fragment || KEYS.some((key) => fragment.startsWith(`${key}=`))) {
    const given = Object.fromEntries(new URLSearchParams(fragment));
    for (const key of ["from", "to"]) if (!/^-?\d{1,16}$/.test(given[key])) delete given[key];
    return tidy(given);
  }
  try {
    fragment = decodeURIComponent(fragment);
  } catch {
    // A typed "%" stands for itself.
  }
  return { run: fragment };
}

function tidy(parts, keys = KEYS) {
  return Object.fromEntries(keys.filter((key) => parts[key] != null).map((key) => [key, parts[key]]));
}

const filtersOf = (parts) => tidy(parts, FILTERS);
const fragmentWith = (changes) => `#${new URLSearchParams(tidy({ ...address, ...changes }))}`;

// Browsing with keys or filters leaves no trail in the history.
function setAddress(changes) {
  const fragment = fragmentWith(changes);
  address = tidy({ ...address, ...changes });
  // Whole, since a relative one fails where the page's own address holds a password.
  if (fragment !== (location.hash || "#"))
    history.replaceState(history.state, "", document.URL.split("#")[0] + fragment);
}

// Goes somewhere that Back returns from, to the same place in the list and on the page.
function visit(changes, options) {
  if (fragmentWith(changes) !== fragmentWith({})) {
    history.replaceState({ listTop, mainTop: document.querySelector("main").scrollTop }, "");
    history.pushState(null, "");
  }
  setAddress(changes);
  return draw(options);
}

function link(changes, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(changes);
  };
  return h("a", { href: fragmentWith(changes), onclick }, children);
}

function linkToRuns(filters, ...children) {
  return link({ view: "runs", run: null, claim: null, ...filters }, children);
}
