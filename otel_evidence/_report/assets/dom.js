// The one way that anything gets into the page: strings become text nodes, never markup.
const byId = (id) => document.getElementById(id);

// h("p.note", {title: "x", onclick: f}, "text", child, [more]); null and false children are left out.
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The policy forbids style attributes but allows the object model.
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, rest);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

// Attributes for users' text: its own direction, and for Han characters the glyphs of the right language.
function prose(text) {
  const sample = unescaped(text.slice(0, 500));
  const lang = /[\u3040-\u30ff]/.test(sample) ? "ja" : /\p{Script=Han}/u.test(sample) ? "zh" : null;
  return { dir: "auto", lang };
}

// Turns "\u9000" into 退, also where JSON within JSON has doubled the backslash. ASCII's escapes stay as they are.
function unescaped(text) {
  return text.replace(/\\{1,8}u(?!00[0-7])([0-9a-f]{4})/gi, (_, code) => String.fromCharCode(parseInt(code, 16)));
}

// Spells out what would be invisible or would reorder its neighbours: ESC and U+202E, but not a tab or a joiner.
function visible(text) {
  const unseen = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
  return unescaped(text).replace(unseen, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function sign(status) {
  return h(`span.sign.${status}`, { "aria-hidden": "true" }, SIGNS[status]);
}

// A description list of the [word, value] pairs that have a value.
function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null);
  return h(
    "dl.facts",
    known.map(([word, value]) => h("div", h("dt", say(word)), h("dd", visible(value)))),
  );
}

// A long list, built a batch at a time.
function batches(items, build, size = 100, first = size) {
  const rest = items.slice(first);
  const onclick = ({ target }) => {
    const next = batches(rest, build, size).filter(Boolean);
    target.replaceWith(...next);
    next[0].querySelector("summary, button, [tabindex]")?.focus();
  };
  return [
    ...items.slice(0, first).map(build),
    rest.length > 0 && h("button.more", { onclick }, say("more", rest.length)),
  ];
}
