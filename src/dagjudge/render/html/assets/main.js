byId("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const isDark = root.theme
    ? root.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
};

if (data.cases.length > 0) explore();

function explore() {
  // `filter` is a part of the scope's diagram or a bar of its histogram. `metric` is the one drawn.
  const state = { outcome: "all", filter: null, item: null, metric: 0 };
  const scope = () => (byId("scope").value === "" ? null : Number(byId("scope").value));
  const list = new CaseList(choose);
  const diagram = new DiagramPane((metric, part) =>
    narrow(metric, isSamePart(state.filter?.part, part) ? null : partFilter(part)),
  );

  function narrow(metric, filter) {
    byId("scope").value = metric ?? "";
    Object.assign(state, { filter, outcome: "all", metric: metric ?? state.metric });
    refresh();
  }

  function refresh() {
    const isFound = searchFor(byId("search").value);
    const matching = entriesFor(scope(), state.filter).filter((entry) => isFound(entry.item));
    const entries = ordered(withOutcome(matching, state.outcome), Number(byId("order").value));
    for (const button of byId("outcomes").children) {
      const { outcome } = button.dataset;
      const count = withOutcome(matching, outcome).length;
      button.lastElementChild.textContent = count.toLocaleString("en");
      button.ariaPressed = outcome === state.outcome;
      button.hidden = outcome === "none" && !count && outcome !== state.outcome;
    }
    byId("filter").hidden = !state.filter;
    byId("filter").textContent = state.filter?.title ?? "";
    const [shown, all] = [entries.length, data.cases.length].map((count) =>
      count.toLocaleString("en"),
    );
    byId("count").textContent = `${shown} of ${all} ${all === "1" ? "case" : "cases"}`;
    list.fill(entries);
    choose((entries.find((entry) => entry.item === state.item) ?? entries[0])?.item);
  }

  function choose(item) {
    state.item = item;
    list.choose(item);
    const worst = (outcome) => item?.results.find((result) => result.outcome === outcome);
    const telling = worst("failed") ?? worst("error") ?? (item && resultOf(item, state.metric));
    showResult(scope() ?? (telling ?? item?.results[0])?.metric ?? state.metric);
  }

  function showResult(metric) {
    state.metric = metric;
    const result = state.item && resultOf(state.item, metric);
    diagram.show(
      metric,
      result && data.routes[result.route],
      metric === scope() && state.filter?.part,
    );
    showDetail(state.item, result, showResult);
  }

  /** The address names the chosen case, so that it can be sent to someone. */
  function remember() {
    if (state.item && location.protocol !== "about:") {
      history.replaceState(null, "", `#${new URLSearchParams({ case: state.item.id })}`);
    }
  }

  function follow() {
    const id = new URLSearchParams(location.hash.slice(1)).get("case");
    const item = data.cases.find((candidate) => candidate.id === id);
    if (!item) return false;
    state.item = item;
    byId("search").value = "";
    narrow(data.metrics.length === 1 ? 0 : null, null);
    byId("cases").scrollIntoView();
    return true;
  }

  byId("search").oninput = byId("order").onchange = refresh;
  byId("scope").onchange = () => narrow(scope(), null);
  byId("filter").onclick = () => {
    narrow(scope(), null);
    byId("list").focus();
  };
  byId("outcomes").onclick = ({ target }) => {
    state.outcome = target.closest("button")?.dataset.outcome ?? state.outcome;
    refresh();
  };
  byId("summary").onclick = ({ target }) => {
    const picked = target.closest("[data-metric]");
    if (!picked) return;
    narrow(Number(picked.dataset.metric), picked.dataset.bin ? binFilter(picked) : null);
    byId("cases").scrollIntoView();
    byId("list").focus();
  };
  byId("list").onclick = byId("list").onkeyup = remember;
  window.onhashchange = follow;
  document.onkeydown = (event) => {
    const { key, target } = event;
    const isTyping = target === byId("search");
    if (event.ctrlKey || event.metaKey || event.isComposing) return;
    if (key === "/" && !isTyping) byId("search").focus();
    else if (isTyping && (key === "Enter" || key === "ArrowDown")) byId("list").focus();
    else if (key === "Escape" && !isTyping) state.filter ? narrow(scope(), null) : choose(null);
    else if ((key === "Enter" || key === " ") && target.matches("g[role=button]")) {
      target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    } else return;
    event.preventDefault();
  };

  if (!follow()) {
    state.item = data.cases.find((item) => item.outcome === "failed");
    refresh();
  }
}

function partFilter(part) {
  const isOnRoute = data.routes.map((route) => passesThrough(route, part));
  return { part, title: nameOf(part), accepts: (result) => isOnRoute[result.route] };
}

function binFilter(bar) {
  const title = `score ${bar.querySelector("title").textContent.split(":")[0]}`;
  return { title, accepts: (result) => result.bin === Number(bar.dataset.bin) };
}

/** The cases as one metric sees them or, for `null`, as all do. Unreadable rows are errors of each. */
function entriesFor(metric, filter) {
  return data.cases.flatMap((item) => {
    if (metric === null || (item.problem !== null && !filter)) return [overallEntry(item)];
    const result = resultOf(item, metric);
    if (!result || (filter && !filter.accepts(result))) return [];
    return [{ item, outcome: result.outcome, headline: result.headline, score: result.score }];
  });
}

function overallEntry(item) {
  const scores = item.results.map((result) => result.score).filter((score) => score !== null);
  const deciding = item.results.filter((result) => DECIDING.includes(result.outcome));
  const passed = deciding.filter((result) => result.outcome === "passed");
  const tally = deciding.length ? `${passed.length}/${deciding.length}` : "";
  const headline = item.problem === null ? tally : "unreadable";
  return {
    item,
    outcome: item.outcome,
    headline,
    score: scores.length ? Math.min(...scores) : null,
  };
}

function withOutcome(entries, outcome) {
  const groupOf = (entry) => (DECIDING.includes(entry.outcome) ? entry.outcome : "none");
  return outcome === "all" ? entries : entries.filter((entry) => groupOf(entry) === outcome);
}

/** Cases with no score come last, whichever way the scores run. */
function ordered(entries, direction) {
  const key = ({ score }) => (score === null ? 2 : score * direction);
  return direction ? entries.toSorted((first, second) => key(first) - key(second)) : entries;
}
