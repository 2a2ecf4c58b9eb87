import { useEffect, useMemo, useState } from "preact/hooks";
import { isSamePart, listing, passesThrough } from "../shared/filters";
import { Panes } from "../shared/Panes";
import { Tabs } from "../shared/Tabs";
import type { Part } from "../shared/types";
import { nameIn } from "./address";
import { ask } from "./api";
import { Canvas } from "./Canvas";
import { CasesTab, type Filter } from "./CasesTab";
import { useKept } from "./drafts";
import { useFlips } from "./flips";
import { Inspector } from "./forms/Inspector";
import { LabelTab } from "./labels/LabelTab";
import { Problems } from "./Problems";
import { RunBar } from "./RunBar";
import { useSession } from "./session";
import { Starters } from "./Starters";
import { TestsTab } from "./TestsTab";
import { TryTab, useTrial } from "./TryTab";
import type { Problem } from "./types";
import { useJob } from "./useJob";
import { useReply } from "./useReply";

type Tab = "edit" | "cases" | "try" | "tests" | "label";

const focus = (selector: string) =>
  requestAnimationFrame(() => document.querySelector<HTMLInputElement>(selector)?.focus());

/** The source, the diagram with its results, and the panel beside them. */
export function Workbench({
  hasSource,
  showSource,
}: {
  hasSource: boolean;
  showSource: () => void;
}) {
  const session = useSession();
  const { shown, checked, start, metric, selection } = session;
  const given = useKept(`arguments ${start.file} ${shown?.name}`, "");
  const runnable = session.runnable(given[0]);
  const [tab, setTab] = useState<Tab>("edit");
  const [pane, setPane] = useState("drawing");
  const [chosen, choose] = useState<number>();
  const [filtering, setFiltering] = useState<Filter & { metric?: string }>({});
  const filter = filtering.metric === shown?.name ? filtering : {};
  const setFilter = (next: Filter) => setFiltering({ ...next, metric: shown?.name });
  const open = (next: Tab) => {
    setTab(next);
    setPane("side");
  };

  const job = useJob(
    "run",
    runnable && start.rows.length ? (asks) => ({ chosen: runnable.chosen, asks }) : undefined,
    runnable?.version,
  );
  const { sheet } = job;
  const [flips, accept] = useFlips(shown?.name, sheet);
  const trial = useTrial(tab === "try" ? runnable : undefined);
  // What a trial has asked is in the cache now, and may be all that a loaded case was waiting for.
  const isTrying = Boolean(trial.job.since);
  useEffect(() => (isTrying ? job.refresh : undefined), [isTrying]);

  const all = useMemo(() => {
    const waiting = {
      metric: 0,
      outcome: "pending",
      headline: "",
      score: null,
      bin: null,
      route: -1,
    } as const;
    return listing(
      start.rows.map((row, n) => ({
        ...row,
        results: row.problem ? [] : [sheet?.briefs[n] ?? waiting],
      })),
      [],
    );
  }, [sheet]);
  const routeOf = (index: number | undefined) =>
    sheet?.routes[sheet.briefs[index ?? -1]?.route ?? -1];
  const flipped = new Set(flips.map(({ index }) => index));
  const kept = all
    .filter(({ index }) => !filter.part || passesThrough(routeOf(index), filter.part))
    .filter(({ index }) => !filter.isFlipped || flipped.has(index));
  const listed = kept.filter(({ outcomes }) => !filter.outcome || outcomes.has(filter.outcome));
  const entry =
    tab === "cases" ? (listed.find(({ index }) => index === chosen) ?? listed[0]) : undefined;
  const opened = useReply(
    "case",
    entry && { index: entry.index, sheet: sheet?.key ?? null },
    sheet,
  ).reply;
  const lit = tab === "try" ? trial.job.tried : opened;

  const edit = (node: string | undefined, selector?: string) => {
    session.select(node);
    open("edit");
    if (selector) focus(selector);
  };
  const onPick = (part: Part | undefined) => {
    if (part && tab === "cases")
      return setFilter({ part: isSamePart(filter.part, part) ? undefined : part });
    const [node, branch = part?.branch] = part?.node.split(/ -> (.*)/s) ?? [];
    edit(
      node,
      branch === undefined ? ".form" : `.form [data-branch="${CSS.escape(branch)}"] select`,
    );
  };
  const showCase = (index: number) => {
    setFilter({});
    choose(index);
    open("cases");
  };
  const showLine = (line: number) => {
    showSource();
    setPane("source");
    requestAnimationFrame(() => session.editor.goToLine(line));
    focus(".cm-content");
  };
  const onProblem = async ({ at, line }: Problem) => {
    const home = nameIn(at, "metric");
    if (home && home !== shown?.name) await session.open(home);
    if (!home || hasSource || !checked?.is_parsed) showLine(line);
    else edit(nameIn(at, "node"));
  };

  const layout = sheet?.layout ?? shown?.layout;
  const source = (
    <>
      <div class="controls">
        <span class="hint">Ctrl+Space completes. Escape, then Tab, leaves the text.</span>
        <button
          id="format"
          title="Shift+Alt+F"
          onClick={() => session.attempt(session.rewrite((text) => ask("format", { text })))}
        >
          Format
        </button>
      </div>
      <div
        id="editor"
        ref={(holder) =>
          void (holder && !holder.firstChild && holder.append(session.editor.view.dom))
        }
      />
    </>
  );
  const drawing = (
    <>
      {layout ? (
        <Canvas
          key={shown?.name}
          layout={layout}
          route={lit?.route}
          result={lit?.results[0]}
          picked={
            tab === "cases"
              ? filter.part
              : tab === "edit" && selection.node
                ? { node: selection.node }
                : undefined
          }
          hint={
            tab === "cases"
              ? "Click a node or a branch to filter the cases"
              : "Click a node to change it"
          }
          onPick={onPick}
          onAdded={() => edit(session.selection.node, ".form input")}
        />
      ) : checked?.is_parsed && !shown ? (
        <div class="starters">
          <h2>How would you like to start?</h2>
          <Starters />
        </div>
      ) : (
        <p class="empty">
          {shown?.problem ?? (checked ? "Fix the syntax errors to see the diagram." : "")}
        </p>
      )}
      <Problems onChoose={(problem) => session.attempt(onProblem(problem))} />
      {shown && (
        <RunBar
          job={job}
          listed={all}
          flips={flips}
          isDiscreet={tab === "label"}
          given={given}
          onAccept={accept}
          onFlipped={() => {
            setFilter({ isFlipped: true });
            open("cases");
          }}
          onCase={showCase}
          onOutcome={(outcome) => {
            setFilter({ outcome });
            open("cases");
          }}
        />
      )}
    </>
  );
  const tests = checked?.tests ?? [];
  const passing = tests.filter(({ problems }) => !problems.length).length;
  const side = (
    <>
      <Tabs<Tab>
        label="Panel"
        value={tab}
        onChange={setTab}
        options={[
          ["edit", "Edit"],
          ["cases", "Cases"],
          ["try", "Try"],
          [
            "tests",
            <>
              Tests{" "}
              {tests.length > 0 && (
                <span class={`chip ${passing < tests.length ? "failed" : "passed"}`}>
                  {passing}/{tests.length}
                </span>
              )}
            </>,
          ],
          ["label", "Label"],
        ]}
      />
      {tab === "edit" && metric && <Inspector metric={metric} stops={sheet?.stops} />}
      {tab === "cases" && (
        <CasesTab
          kept={kept}
          listed={listed}
          filter={filter}
          entry={entry}
          opened={opened}
          onFilter={setFilter}
          onChoose={choose}
          onTry={(index) => {
            trial.choose(index);
            setTab("try");
          }}
        />
      )}
      {tab === "try" && <TryTab trial={trial} onSaved={() => setTab("tests")} />}
      {tab === "tests" && <TestsTab onLine={showLine} />}
      {tab === "label" && (
        <LabelTab
          key={shown?.name}
          sheet={sheet}
          runnable={runnable}
          onEdited={(node) => edit(node)}
        />
      )}
    </>
  );
  return (
    <Panes
      narrow={800}
      current={pane}
      onCurrent={setPane}
      panes={[
        { key: "source", title: "Source", share: 42, isHidden: !hasSource, content: source },
        { key: "drawing", title: "Diagram", share: 54, content: drawing },
        { key: "side", title: "Panel", share: 46, isHidden: !shown, content: side },
      ]}
    />
  );
}
