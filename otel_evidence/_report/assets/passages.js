// An observation with its origin, and with quotes highlighted. Ranges are [start, end] in UTF-16 units.
function passage(run, index, ranges = []) {
  const event = run.events[index];
  const call = run.calls.find((each) => each.action === index || each.results.includes(index));
  const name = event.source ?? say(event.kind === "goal" ? "user" : "unnamed");
  const use = event.failed ? "failed" : ["used", "ignored"].find((word) => run[word].includes(index));
  const quoted = ranges.length > 0;
  return h(
    "article.passage",
    h(
      "header",
      h("strong", visible(name)),
      facts(["call", "document", "position", "version", "ref"].map((key) => [key, event[key]])),
      use && (event.failed || !quoted) && h(`span.tag.${use}`, say(use)),
    ),
    quoted && event.kind === "observation" && callArguments(run, call),
    event.text == null ? h("p.note", say("notKept")) : highlighted(run.texts[event.text], ranges),
    event.gap && h("p.note", `${say("evidence_gap")}: ${visible(event.gap)}`),
  );
}

function callArguments(run, call) {
  if (call?.arguments == null) return null;
  return h("p.arguments", h("span", say("arguments")), " ", h("code", visible(run.texts[call.arguments])));
}

function highlighted(text, ranges) {
  if (!text) return h("p.note", say("empty"));
  const json = isJson(text);
  const layOut = json ? jsonLayout() : (piece) => piece;
  const pieces = [];
  let at = 0;
  for (const [start, end] of merged(ranges)) {
    const before = layOut(text.slice(at, start));
    const [, indent, quote] = layOut(text.slice(start, end)).match(/^(\s*)(.*)$/s);
    pieces.push(
      visible(before + indent),
      h(start <= ranges[0][0] && ranges[0][0] < end ? "mark.best" : "mark", visible(quote)),
    );
    at = end;
  }
  pieces.push(visible(layOut(text.slice(at))));
  return h(json ? "pre.text.json" : "pre.text", { ...prose(text), tabindex: 0 }, pieces);
}

function merged(ranges) {
  const result = [];
  for (const [start, end] of [...ranges].sort((a, b) => a[0] - b[0])) {
    const last = result.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else if (end > start) result.push([start, end]);
  }
  return result;
}

function isJson(text) {
  try {
    return /^\s*[[{]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

// Indents JSON that it is fed piece by piece, so that highlights keep their places. Parsing it and printing it
// again would lose them, and would round long numbers.
function jsonLayout() {
  let depth = 0;
  let inString = false;
  let previous = "";
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 20))}`;
  const outside = (token) => {
    if (!token.trim()) return "";
    const opened = previous === "{" || previous === "[";
    const closes = token === "}" || token === "]";
    if (closes) depth--;
    const lead = opened !== closes || previous === "," ? newLine() : previous === ":" ? " " : "";
    if (token === "{" || token === "[") depth++;
    inString = token === '"';
    previous = token;
    return lead + token;
  };
  const inside = (token) => {
    inString = token !== '"';
    return token.length === 6 ? String.fromCharCode(parseInt(token.slice(2), 16)) : token;
  };
  return (piece) => piece.replace(/\\u[0-9a-fA-F]{4}|\\.|./gs, (token) => (inString ? inside : outside)(token));
}

// Scrolls each box, and not the page, to its best quote, which need not be the first in the text.
function revealMarks(container) {
  for (const box of container.querySelectorAll(".text")) {
    const mark = box.querySelector(".best");
    if (mark && mark.offsetTop + mark.offsetHeight > box.clientHeight) {
      box.scrollTop = mark.offsetTop - Math.max(8, (box.clientHeight - mark.offsetHeight) / 2);
    }
  }
}
