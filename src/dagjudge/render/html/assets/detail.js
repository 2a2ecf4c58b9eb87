/** One case: its results, and for the one in `result` every step. */
function showDetail(item, result, onResult) {
  const pane = byId("detail");
  pane.scrollTop = 0;
  if (!item)
    return pane.replaceChildren(element("p", "empty", "Choose a case to see its path and steps."));
  const [view, fields, problem] = unpack([result?.view, item.fields, item.problem]);
  const parts = [
    element(
      "div",
      "heading",
      element("h3", "", item.id),
      chip(item.outcome, WORDS[item.outcome] ?? item.outcome),
    ),
    item.results.length > 1 && resultButtons(item, result, onResult),
    problem &&
      element(
        "div",
        "verdict error",
        element("b", "", "This row could not be read"),
        text(problem),
      ),
    view && verdictOf(view),
    fields.length > 0 && [element("h4", "", "Case"), fieldsOf(fields, view?.steps ?? [])],
    view?.steps && [element("h4", "", "Steps"), stepsOf(view.steps)],
  ];
  pane.replaceChildren(element("div", "", ...parts));
}

const text = (content, extra = "") => element("div", `text ${extra}`, content);
const chip = (tone, content) => element("span", `chip ${tone}`, content);

/** Shows only the top of long content, until the reader asks for the rest. */
function clipped(content, longest = 420) {
  const { textContent } = content;
  const lines = textContent.split("\n").length + content.querySelectorAll("li, dt").length;
  if (textContent.length <= longest && lines <= 7) return content;
  const button = element("button", "link more", "Show all");
  const frame = element("div", "clipped", content, button);
  button.onclick = () =>
    (button.textContent = frame.classList.toggle("clipped") ? "Show all" : "Show less");
  return frame;
}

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
    const parts = [
      sign(result.outcome),
      data.metrics[result.metric],
      element("b", "", result.headline),
    ];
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
    view.reason && clipped(text(view.reason), 340),
    view.reported && valueOf({ entries: view.reported }),
    view.detail && folded("Details of the error", () => element("pre", "", view.detail)),
  );
}

/** A field that exactly one node cut into units carries that node's marks. */
function fieldsOf(fields, steps) {
  const withInner = (step) => [step, ...(step.steps ?? []).flatMap(withInner)];
  const marking = steps.flatMap(withInner).filter((step) => step.marked);
  return entriesOf(fields, (view) => {
    const [step, other] = marking.filter(
      ({ marked }) => marked.pieces.map(([part]) => part).join("") === view,
    );
    if (!step || other) return clipped(valueOf(view));
    return [
      clipped(marksOf(step), 900),
      element("small", "", "marks from ", element("b", "", step.node)),
    ];
  });
}

function valueOf(view) {
  if (typeof view === "string") return text(view);
  if (Array.isArray(view))
    return element(
      "ol",
      "items",
      view.map((item) => element("li", "", valueOf(item))),
    );
  if (!view.entries) return element("code", "", view.code);
  return entriesOf(view.entries, valueOf);
}

function entriesOf(entries, show) {
  const rows = entries.map(([key, item]) => [
    element("dt", "", key),
    element("dd", "", show(item)),
  ]);
  return element("dl", "entries", rows);
}

const stepsOf = (steps) => element("ol", "steps", steps.map(stepOf));

function stepOf(step) {
  const answer =
    step.branch && step.branch !== step.answer ? `${step.answer} (${step.branch})` : step.answer;
  return element(
    "li",
    `step ${step.tone}`,
    element(
      "div",
      "heading",
      element("b", "", step.node),
      element("span", "kind", step.kind),
      chip(step.tone, answer),
    ),
    step.question && clipped(text(step.question, "question")),
    step.evidence &&
      element(
        "div",
        { class: "evidence", role: "group", "aria-label": "Evidence" },
        clipped(valueOf(step.evidence)),
      ),
    step.value && clipped(valueOf(step.value)),
    step.reason && clipped(text(step.reason, "reason")),
    step.probabilities && oddsOf(step.probabilities),
    step.marked &&
      element("div", "passage", element("small", "", step.marked.field), marksOf(step)),
    step.units && element("ol", "units", step.units.map(unitOf)),
    step.steps && folded("Steps of the metric it used", () => stepsOf(step.steps), true),
    step.method && folded("Evaluation steps", () => valueOf(step.method)),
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

function marksOf({ marked, units }) {
  const parts = marked.pieces.map(([content, place]) => {
    if (place === undefined) return content;
    const { tone, answer, reason } = units[place];
    const title = reason ? `${answer}: ${reason}` : answer;
    return element("mark", { class: tone, title, "data-number": Number(place) + 1 }, content);
  });
  return text(parts, "marked");
}

function unitOf(unit, place) {
  const body = [
    unit.unit && clipped(valueOf(unit.unit)),
    element("div", "heading", chip(unit.tone, unit.answer), factsOf(unit)),
    unit.reason && text(unit.reason, "reason"),
    unit.steps && folded("Steps", () => stepsOf(unit.steps)),
  ];
  return element(
    "li",
    `unit ${unit.tone}`,
    element("b", "", `${place + 1}`),
    element("div", "", body),
  );
}
