import { useMemo, useState } from "preact/hooks";
import { CaseList } from "../shared/CaseList";
import { Fields } from "../shared/Fields";
import { type Listed, nameOf, passesThrough } from "../shared/filters";
import { Fold } from "../shared/Fold";
import { ReadingContext } from "../shared/marks";
import { followIntoDetail } from "../shared/page";
import { Panes } from "../shared/Panes";
import { Steps } from "../shared/Steps";
import { Tabs } from "../shared/Tabs";
import { Prose } from "../shared/Text";
import type { Flip, Part, Side } from "../shared/types";
import { counted, printable } from "../shared/words";
import { detailOf, run } from "./data";
import { MetricPicture } from "./MetricPicture";
import { Filter, MetricMenu } from "./Toolbar";

/** A flip's row has two results: the old one and the new one. */
function flipsOf(metric: number | undefined, part: Part | undefined): Listed[] {
  return run.rows.flatMap((row, index) => {
    const [was, now] = row.results;
    if (!was || !now || (metric ?? now.metric) !== now.metric) return [];
    if (part && ![was, now].some(({ route }) => passesThrough(run.routes[route], part))) return [];
    const [before, after] = [was, now].map(({ headline }) => headline.split(" · ")[0]);
    const preview = run.metrics.length > 1 ? `${run.metrics[now.metric]}: ` : "";
    return {
      index,
      row: { ...row, preview: preview + row.preview },
      outcome: now.outcome,
      outcomes: new Set([now.outcome]),
      headline: `${before} → ${after}`,
      score: now.score,
    };
  });
}

/** The change in traffic, the list of flipped cases, and the chosen one in both runs. */
export function Flips({ section }: { section: HTMLElement }) {
  const [scope, setScope] = useState<{ metric?: number; part?: Part }>({});
  const [direction, setDirection] = useState("all");
  const [chosen, choose] = useState<number>();
  const [pane, setPane] = useState("listing");
  const kept = useMemo(() => flipsOf(scope.metric, scope.part), [scope]);
  const going = (way: string) =>
    kept.filter(({ index }) => ["all", run.directions[index]].includes(way));
  const listed = going(direction);
  const entry = listed.find(({ index }) => index === chosen) ?? listed[0];
  const metric = scope.metric ?? entry?.row.results[0]?.metric ?? 0;

  const diagram = (
    <MetricPicture
      metric={metric}
      picked={scope.part}
      onPick={(part) => setScope({ metric, part })}
    />
  );
  const list = (
    <>
      <p id="count" role="status">
        {listed.length.toLocaleString("en")} of {counted(run.rows.length, "flip")}
      </p>
      <CaseList
        listed={listed}
        chosen={entry?.index}
        arrangement={JSON.stringify([scope, direction])}
        onChoose={(index, isOpened) => {
          choose(index);
          if (isOpened) setPane("detail");
          if (isOpened) followIntoDetail(section);
        }}
      />
    </>
  );
  const detail = entry ? (
    <FlipView key={entry.index} title={entry.row.id} metric={metric} flip={detailOf(entry.index)} />
  ) : (
    <p class="empty">{run.rows.length ? "No flip matches." : "No case flipped."}</p>
  );
  return (
    <>
      <div class="toolbar">
        <MetricMenu value={scope.metric} onChange={(picked) => setScope({ metric: picked })} />
        <Tabs
          class="segments"
          label="Direction"
          options={["all", ...new Set(run.directions)].map((way) => [
            way,
            <>
              {way[0]?.toUpperCase() + way.slice(1)} <b>{going(way).length.toLocaleString("en")}</b>
            </>,
          ])}
          value={direction}
          onChange={setDirection}
        />
        {scope.part && <Filter name={nameOf(scope.part)} onRemove={() => setScope({ metric })} />}
      </div>
      <Panes
        narrow={860}
        current={pane}
        onCurrent={setPane}
        panes={[
          { key: "drawing", title: "Diagram", share: 38, content: diagram },
          { key: "listing", title: "List", share: 17, content: list },
          { key: "detail", title: "Chosen case", share: 45, content: detail },
        ]}
      />
    </>
  );
}

function FlipView({ title, metric, flip }: { title: string; metric: number; flip: Flip }) {
  const [old, now] = flip.sides;
  const isSame = ![...old.output, ...now.output].some(([, isChanged]) => isChanged);
  return (
    <ReadingContext.Provider value={{ marks: [], terms: [], images: run.images }}>
      <article class="case">
        <div class="heading">
          <h2>
            {title} <small>{run.metrics[metric]}</small>
          </h2>
        </div>
        <div class="reading flip" tabIndex={0} role="group" aria-label="The case in both runs">
          <p>
            <Prose text={flip.turning + (isSame ? " The output is the same in both runs." : "")} />
          </p>
          <div class="sides">
            <SideView title="Old" side={old} other={now} Mark="del" />
            <SideView title="New" side={now} other={old} Mark="ins" />
          </div>
          {flip.fields.length > 0 && <Fields fields={flip.fields} />}
        </div>
      </article>
    </ReadingContext.Provider>
  );
}

interface SideProps {
  title: string;
  side: Side;
  other: Side;
  Mark: "del" | "ins";
}

function SideView({ title, side: { result, output }, other, Mark }: SideProps) {
  return (
    <section class={`side ${result.outcome}`} aria-label={title}>
      <div class="verdict">
        <p class="heading">
          <span class="kind">{title}</span>
          <b class="outcome">{result.outcome}</b>
          <b>{printable(result.headline)}</b>
        </p>
        <p class="path">
          {result.path?.map((node) => (
            <code class={other.result.path?.includes(node) ? undefined : "own"}>
              {printable(node)}
            </code>
          ))}
        </p>
        {result.reason && <p class="text">{printable(result.reason)}</p>}
        {result.steps && (
          <Fold summary="Steps">
            <Steps steps={result.steps} />
          </Fold>
        )}
      </div>
      <p class="output text">
        {output.map(([text, isChanged]) =>
          isChanged ? <Mark>{printable(text)}</Mark> : printable(text),
        )}
        {!output.length && <span class="muted">No output</span>}
      </p>
    </section>
  );
}
