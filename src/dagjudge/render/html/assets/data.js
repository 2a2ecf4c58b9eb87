// The scripts are joined into one module. Users' text only ever becomes text nodes.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const SIGNS = { passed: "✓", failed: "✕", error: "!", labelled: "•" };
const DECIDING = ["passed", "failed", "error"];
const WORDS = { none: "no outcome" };

/** An element. Children that are missing are left out, so that `value && element(…)` works. */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  const given = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(given))
    if (value !== "") made.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) made.append(child);
  return made;
}

function sign(outcome) {
  const attributes = {
    class: `sign ${outcome}`,
    role: "img",
    "aria-label": WORDS[outcome] ?? outcome,
  };
  return element("span", attributes, SIGNS[outcome] ?? "–");
}

/** In a packed view, each number stands for one of `data.texts`. */
function unpack(view) {
  if (typeof view === "number") return data.texts[view];
  if (Array.isArray(view)) return view.map(unpack);
  return view && Object.fromEntries(Object.entries(view).map(([key, item]) => [key, unpack(item)]));
}

function citedBy(view, places = []) {
  if (typeof view === "number") places.push(view);
  else if (view) for (const part of Object.values(view)) citedBy(part, places);
  return places;
}

const fold = (text) => text.normalize("NFC").toLowerCase();
let foldedTexts;

/** A test for cases that hold every word, or "quoted phrase", in their id, fields or results. */
function searchFor(query) {
  const terms = [...fold(query).matchAll(/"([^"]+)"?|[^\s"]+/g)].map(([word, phrase]) => {
    const term = phrase ?? word;
    foldedTexts ??= data.texts.map(fold);
    return { term, isIn: foldedTexts.map((text) => text.includes(term)) };
  });
  return (item) =>
    terms.every(({ term, isIn }) => {
      item.cited ??= citedBy([item.problem, item.fields, item.results.map(({ view }) => view)]);
      return item.cited.some((place) => isIn[place]) || fold(item.id).includes(term);
    });
}

const resultOf = (item, metric) => item.results.find((result) => result.metric === metric);

/** Whether a route goes through a part of the diagram: `{node}`, `{from, branch}` or a data edge. */
function passesThrough(route, part) {
  if (part.node) return route.nodes.includes(part.node);
  if (part.reader) return route.nodes.includes(part.reader) && route.nodes.includes(part.read);
  return route.branches.some(([from, branch]) => from === part.from && branch === part.branch);
}
