import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { CaseList } from "../shared/CaseList";
import { CaseView } from "../shared/CaseView";
import { byScore, foremost, type Listed, listing, lowest, passesThrough } from "../shared/filters";
import { followIntoDetail, isTyping } from "../shared/page";
import { Panes } from "../shared/Panes";
import { holds, termsOf } from "../shared/search";
import { Sign } from "../shared/Verdict";
import { counted, printable } from "../shared/words";
import { addressOf, type View, viewOf } from "./address";
import { detailOf, haystackOf, run } from "./data";
import { MetricPicture } from "./MetricPicture";
import { NO_FILTER, Toolbar } from "./Toolbar";

function keptBy({ metric, part, bin, kind }: View, terms: RegExp[], all: Listed[]): Listed[] {
  const members = kind === undefined ? undefined : new Set(run.kinds[kind]?.rows);
  return all.filter(({ index, row }) => {
    if (members && !members.has(index)) return false;
    const result = row.results.find((each) => each.metric === metric);
    if (part && !passesThrough(run.routes[result?.route ?? -1], part)) return false;
    if (bin !== undefined && result?.bin !== bin) return false;
    return terms.every((term) => holds(haystackOf(index, row), term));
  });
}

/** The diagram, the list of cases and the chosen case. */
export function Explorer({ section }: { section: HTMLElement }) {
  const [view, setView] = useState(() => viewOf(location.hash));
  const [pane, setPane] = useState(
    view.chosen === undefined && !view.unknown ? "listing" : "detail",
  );
  const [isUnlit, setUnlit] = useState(false);
  const isTouched = useRef(false);
  const change = (changes: Partial<View>) => {
    isTouched.current = true;
    setUnlit(false);
    setView((now) => ({ ...now, unknown: undefined, ...changes }));
  };

  const terms = useMemo(() => termsOf(view.query), [view.query]);
  const all = useMemo(() => listing(run.rows, run.metrics, view.metric), [view.metric]);
  const kept = useMemo(
    () => keptBy(view, terms, all),
    [all, terms, view.part, view.bin, view.kind],
  );
  const listed = useMemo(() => {
    const found = kept.filter(({ outcomes }) => !view.outcome || outcomes.has(view.outcome));
    return view.order ? byScore(found, view.order === "lowest" ? 1 : -1) : found;
  }, [kept, view.outcome, view.order]);
  const arrangement = addressOf({ ...view, chosen: undefined, result: undefined });
  const first =
    (arrangement === "#" && listed.find(({ outcome }) => outcome === "failed")) || listed[0];
  const entry = view.unknown
    ? undefined
    : (listed.find(({ index }) => index === view.chosen) ?? first);
  const results = entry?.row.results ?? [];
  const brief =
    results.find(({ metric }) => metric === (view.metric ?? view.result)) ??
    (view.order && lowest(results)) ??
    foremost(results, view.outcome);
  const detail = useMemo(() => entry && detailOf(entry.index), [entry?.index]);
  const result = brief && detail?.results[results.indexOf(brief)];
  const metric = view.metric ?? brief?.metric ?? 0;

  const address = addressOf({
    ...view,
    chosen: entry?.index,
    result: view.metric === undefined ? brief?.metric : undefined,
  });
  useLayoutEffect(() => {
    if (isTouched.current) history.replaceState(null, "", address);
    if (entry && isTouched.current)
      setView((now) => (now.chosen === entry.index ? now : { ...now, chosen: entry.index }));
  }, [address, view]);

  useLayoutEffect(() => {
    const done = new AbortController();
    const follow = () => {
      if (!location.hash.includes("=")) return;
      isTouched.current = false;
      setView(viewOf(location.hash));
      setPane("detail");
      section.scrollIntoView();
    };
    const onSummary = (event: Event) => {
      const pressed = (event.target as Element).closest("[data-metric], [data-kind-number]");
      const { metric, bin, kindNumber } = (pressed as HTMLElement | null)?.dataset ?? {};
      if (!pressed || (event instanceof KeyboardEvent && !["Enter", " "].includes(event.key)))
        return;
      event.preventDefault();
      const kind = kindNumber ? Number(kindNumber) : undefined;
      const own = metric ? Number(metric) : run.kinds[kind ?? -1]?.metric;
      change({
        ...viewOf(""),
        ...(typeof own === "number" && { metric: own }),
        kind,
        bin: bin ? Number(bin) : undefined,
      });
      setPane("listing");
      requestAnimationFrame(() => document.getElementById("list")?.focus({ preventScroll: true }));
      section.scrollIntoView();
    };
    const onKey = (event: KeyboardEvent) => {
      if (isTyping(event)) return;
      if (event.key === "/") {
        event.preventDefault();
        setPane("listing");
        if (section.querySelector(".narrow .detail:not([hidden])"))
          requestAnimationFrame(() => document.getElementById("search")?.focus());
        else document.getElementById("search")?.focus();
      } else if (event.key === "Escape") {
        if (section.querySelector(".filter")) change(NO_FILTER);
        else setUnlit(true);
      }
    };
    if (location.hash.includes("=")) section.scrollIntoView();
    addEventListener("hashchange", follow, done);
    addEventListener("keydown", onKey, done);
    for (const type of ["click", "keydown"])
      document.getElementById("summary")?.addEventListener(type, onSummary, done);
    return () => done.abort();
  }, []);

  const diagram = (
    <MetricPicture
      metric={metric}
      route={isUnlit ? undefined : run.routes[brief?.route ?? -1]}
      result={isUnlit ? undefined : result}
      picked={view.part}
      onPick={(part) => change({ metric, part })}
    />
  );
  const list = (
    <>
      <p id="count" role="status">
        {listed.length.toLocaleString("en")} of {counted(run.rows.length, "case")}
      </p>
      <CaseList
        listed={listed}
        chosen={entry?.index}
        arrangement={arrangement}
        onChoose={(chosen, isOpened) => {
          change({ chosen, result: undefined });
          if (isOpened) setPane("detail");
          if (isOpened) followIntoDetail(section);
        }}
      />
    </>
  );
  const reading =
    entry && detail ? (
      <CaseView
        key={entry.index}
        fields={detail.fields}
        result={result}
        images={run.images}
        terms={terms}
      >
        <div class="heading">
          <h2>
            {entry.row.id}
            {entry.row.attempt !== undefined && <small> try {entry.row.attempt}</small>}
          </h2>
          <CopyLink address={address} />
        </div>
        {entry.row.problem && (
          <p class="verdict error">This row could not be read. {entry.row.problem}</p>
        )}
        {!entry.row.problem && !results.length && (
          <p class="verdict skipped">No metric ran on this case.</p>
        )}
        {results.length > 1 && view.metric === undefined && (
          <div class="results" role="group" aria-label="Metric of this case">
            {results.map((each) => (
              <button
                aria-pressed={each === brief}
                onClick={() => change({ chosen: entry.index, result: each.metric })}
              >
                <Sign outcome={each.outcome} /> {run.metrics[each.metric]}
              </button>
            ))}
          </div>
        )}
      </CaseView>
    ) : (
      <p class="empty" role={view.unknown ? "alert" : undefined}>
        {view.unknown
          ? `This run has no ${printable(view.unknown)}. Choose a case from the list.`
          : "No case matches."}
      </p>
    );
  return (
    <>
      <Toolbar view={view} kept={kept} onChange={change} />
      <Panes
        narrow={860}
        current={pane}
        onCurrent={setPane}
        panes={[
          { key: "drawing", title: "Diagram", share: 41, content: diagram },
          { key: "listing", title: "List", share: 18, content: list },
          { key: "detail", title: "Chosen case", share: 41, content: reading },
        ]}
      />
    </>
  );
}

function CopyLink({ address }: { address: string }) {
  const [state, setState] = useState<{ address: string; words: string }>();
  const copy = async () => {
    history.replaceState(null, "", address);
    try {
      await navigator.clipboard.writeText(location.href);
      setState({ address, words: "Copied" });
    } catch {
      setState({ address, words: "Copy it from the address bar" });
    }
  };
  return (
    <button id="copy" aria-live="polite" onClick={copy}>
      {state?.address === address ? state.words : "Copy link"}
    </button>
  );
}
