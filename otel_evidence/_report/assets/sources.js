// Where runs come from: the page itself in a report, or the service. Both answer the same three questions.
//   list(filters, order, offset): {total, rows from that offset, done: the share of the runs that has been read}
//   counts(filters): {all, cells: how many runs of each kind, trend: [time, status, count]}, for every status
//   run(id): the whole run, or null
const DATA = JSON.parse(byId("data").textContent);
const LIVE = DATA.live;
const SOURCE = LIVE ? serviceSource() : reportSource(DATA.runs, DATA.texts);

async function ask(route, parameters, method = "GET") {
  const url = new URL(`api/${route}?${new URLSearchParams(parameters)}`, location.origin + location.pathname);
  const response = await fetch(url, { method });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function serviceSource() {
  let first = LIVE.first;
  return {
    async list(filters, order, offset) {
      const sentAlong = !offset && !order && !Object.keys(filters).length && first;
      first = null;
      return sentAlong || ask("runs", { ...filters, order: order ?? "", offset });
    },
    counts: (filters) => ask("counts", filters),
    run: (id) => ask("run", { id }),
  };
}

function reportSource(runs, texts) {
  const plain = (id) => id?.trim().toLowerCase();
  const seen = new Map();
  for (const run of runs) {
    // Run ids may repeat from file to file; later ones are addressed as "r1~2".
    seen.set(run.id, (seen.get(run.id) ?? 0) + 1);
    run.key = (seen.get(run.id) === 1 ? run.id : `${run.id}~${seen.get(run.id)}`).toWellFormed();
    Object.assign(run, { texts, count: 1 });
  }
  const newestFirst = runs.toSorted((a, b) => (b.ended ?? 0) - (a.ended ?? 0));
  const worstFirst = newestFirst.toSorted((a, b) => a.rank - b.rank);
  const idsOf = (run) => [run.key, run.id, run.trace, run.span, run.session, ...run.events.map((event) => event.ref)];
  // 0 if it is the run's own id, 1 if it is another id in the run, and otherwise 2.
  const distance = (run, id) => (plain(run.key) === id ? 0 : idsOf(run).some((each) => plain(each) === id) ? 1 : 2);

  function mentioning(search) {
    const pattern = new RegExp(search.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
    const has = (text) =>
      text != null && (pattern.test(text) || (text.includes("\\u") && pattern.test(unescaped(text))));
    const inShared = []; // many runs have one prompt, which is searched once
    const textHas = (number) => number != null && (inShared[number] ??= has(texts[number]));
    return (run) =>
      [run.answer, ...idsOf(run), run.service, run.agent, run.release, run.model, run.stop, run.error].some(has) ||
      run.findings.some((each) => has(each.message)) ||
      run.calls.some((call) => has(call.source) || has(call.id) || textHas(call.arguments)) ||
      run.events.some((event) => has(event.document) || textHas(event.text));
  }

  function passing(among, filters) {
    const mentions = filters.search ? mentioning(filters.search) : () => true;
    const wanted = Object.entries(tidy(filters, COLUMNS));
    const blamed = tidy(filters, ["finding", "source"]);
    const isBlamed = (group) => Object.values(blamed).every((value, place) => group[place] === value);
    return among.filter(
      (run) =>
        wanted.every(([key, value]) => (run[key] ?? "") === value) &&
        groupsOf(run, Object.keys(blamed)).some(isBlamed) &&
        (filters.muted == null || Boolean(run.muted) === (filters.muted === "yes")) &&
        (filters.from == null || run.ended >= Number(filters.from)) &&
        (filters.to == null || run.ended < Number(filters.to)) &&
        mentions(run),
    );
  }

  return {
    async list(filters, order) {
      let rows = passing(order === "newest" ? newestFirst : worstFirst, filters);
      if (filters.search) {
        const byDistance = Object.groupBy(rows, (run) => distance(run, plain(filters.search)));
        rows = Object.values(byDistance).flat();
      }
      return { total: rows.length, rows, done: 1 };
    },
    async counts(filters) {
      const cells = passing(newestFirst, { ...filters, status: null });
      const trend = cells.filter((run) => run.ended != null).map((run) => [run.ended, run.status, 1]);
      return { all: runs.length, cells, trend };
    },
    async run(id) {
      const near = (most) => worstFirst.find((each) => distance(each, plain(id)) <= most);
      const run = runs.find((each) => each.key === id) ?? near(0) ?? near(1);
      const siblings = run?.trace ? worstFirst.filter((other) => other.trace === run.trace && other !== run) : [];
      return run ? { ...run, siblings: siblings.slice(0, 20) } : null;
    },
  };
}

// The rows that a run or a cell counts in, as `stats --by KEYS` has them. "" stands for none.
function groupsOf(cell, keys) {
  const blames = keys.includes("finding") ? cell.blames : cell.blames.filter(([, source]) => source != null);
  const groups = (blames.length ? blames : [[]]).map(([finding, source]) =>
    keys.map((key) => (key === "finding" ? finding : key === "source" ? source : cell[key]) ?? ""),
  );
  return groups.length === 1 ? groups : [...new Map(groups.map((group) => [JSON.stringify(group), group])).values()];
}

// Counts for each group, the most unsupported first, with the key of one of its runs.
function tally(cells, ...keys) {
  const rows = new Map();
  for (const cell of cells) {
    for (const group of groupsOf(cell, keys)) {
      const name = JSON.stringify(group);
      if (!rows.has(name)) rows.set(name, { group, key: cell.key, runs: 0, answers: 0, unsupported: 0, muted: 0 });
      const row = rows.get(name);
      row.runs += cell.count;
      if (cell.status !== "no_answer") row.answers += cell.count;
      if (cell.status === "unsupported") row.unsupported += cell.count;
      if (cell.muted) row.muted += cell.count;
    }
  }
  return [...rows.values()].sort((a, b) => b.unsupported - a.unsupported || b.runs - a.runs);
}
