/** One case: its results, and for the one in `result` every step. */
function showDetail(item, result, onResult) {
  const pane = byId("detail");
  pane.scrollTop = 0;
  if (!item) return pane.replaceChildren(element("p", "empty", "Choose a case to see its path and steps."));
  const [view, fields, problem] = unpack([result?.view, item.fields, item.problem]);
  const parts = [
    element("div", "heading", element("h3", "", item.id), chip(item.outcome, WORDS[item.outcome] ?? item.outcome)),
    item.results.length > 1 && resultButtons(item, result, onResult),
    problem && element("div", "verdict error", element("b", "", "This row could not be read"), text(problem)),
    view && verdictOf(view),
    fields.length > 0 && [element("h4", "", "Case"), valueOf({ entries: fields })],
    view?.steps && [element("h4", "", "Steps"), stepsOf(view.steps)],
  ];
  pane.replaceChildren(element("div", "", ...parts));
}

const text = (content, extra = "") => element("div", `text ${extra}`, content);
const chip = (tone, content) => element("span", `chip ${tone}`, content);

/** Its content is built when it is first opened, since a `use` may hold thousands of steps. */
function folded(title, build, isOpen = false) {
  const details = element("details", "", element("summary", "", title));
  if (isOpen) {
    details.append(build());
    details.open = true;
  } else {
    details.addEventListener("toggle", () => details.append(build()), { once: true });
  }
  return details;
}

function resultButtons(item, shown, onResult) {
  const buttons = item.results.map((result) => {
    const parts = [sign(result.outcome), data.metrics[result.metric], element("b", "", result.headline)];
    const button = element("button", { "aria-pressed": result === shown }, parts);
    button.onclick = () => {
      onResult(result.metric);
      byId("detail").querySelector(".results [aria-pressed=true]").focus();
    };
    return button;
  });
  return element("div", "results", buttons);
}

function verdictOf(view) {
  return element(
    "div",
    `verdict ${view.outcome}`,
    element("b", "", view.headline),
    view.path && element("code", "", view.path.join(" → ")),
    view.reason && text(view.reason),
    view.reported && valueOf({ entries: view.reported }),
    view.detail && folded("Details of the error", () => element("pre", "", view.detail)),
  );
}

function valueOf(view) {
  if (typeof view === "string") return text(view);
  if (Array.isArray(view)) return element("ol", "items", view.map((item) => element("li", "", valueOf(item))));
  if (!view.entries) return element("code", "", view.code);
  const rows = view.entries.map(([key, item]) => [element("dt", "", key), element("dd", "", valueOf(item))]);
  return element("dl", "entries", rows);
}

const stepsOf = (steps) => element("ol", "steps", steps.map(stepOf));

function stepOf(step) {
  const answer = step.branch && step.branch !== step.answer ? `${step.answer} → ${step.branch}` : step.answer;
  return element(
    "li",
    `step ${step.tone}`,
    element("div", "heading", element("b", "", step.node), element("span", "kind", step.kind), chip(step.tone, answer)),
    step.question && text(step.question, "question"),
    step.value && valueOf(step.value),
    step.reason && text(step.reason, "reason"),
    step.probabilities && oddsOf(step.probabilities),
    step.marked && passageOf(step.marked, step.units),
    step.units && element("ol", "units", step.units.map(unitOf)),
    step.steps && folded("Steps of the metric it used", () => stepsOf(step.steps), true),
    step.method && folded("Evaluation steps", () => valueOf(step.method)),
    step.evidence && folded("Evidence that the judge saw", () => valueOf(step.evidence)),
    factsOf(step.probabilities || step.units ? { facts: step.facts } : step),
  );
}

function factsOf({ confidence, facts = [] }) {
  const all = confidence ? [`${confidence} sure`, ...facts] : facts;
  return all.length > 0 && element("small", "", all.join(" · "));
}

function oddsOf(probabilities) {
  const rows = probabilities.map(([label, share]) => {
    const bar = element("div", "");
    bar.style.width = share;
    return [element("span", "", label), element("div", "meter", bar), element("span", "", share)];
  });
  return element("div", "odds", rows);
}

function passageOf({ field, pieces }, units) {
  const parts = pieces.map(([content, place]) => {
    if (place === undefined) return content;
    const { tone, answer, reason } = units[place];
    const title = reason ? `${answer}: ${reason}` : answer;
    return element("mark", { class: tone, title, "data-number": Number(place) + 1 }, content);
  });
  return element("div", "passage", element("small", "", field), text(parts));
}

function unitOf(unit, place) {
  const body = [
    unit.unit && valueOf(unit.unit),
    element("div", "heading", chip(unit.tone, unit.answer), factsOf(unit)),
    unit.reason && text(unit.reason, "reason"),
    unit.steps && folded("Steps", () => stepsOf(unit.steps)),
  ];
  return element("li", `unit ${unit.tone}`, element("b", "", `${place + 1}`), element("div", "", body));
}
