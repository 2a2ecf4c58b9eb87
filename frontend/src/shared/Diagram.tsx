import type { ComponentChildren, CSSProperties, TargetedPointerEvent } from "preact";
import { isSamePart, nameOf, passesThrough } from "./filters";
import type { Box, Edge, Layout, Line, Part, Point, Result, Route, Step, Vertex } from "./types";
import { Viewport } from "./Viewport";
import { classes, kindName, printable, shortened } from "./words";

/** What the studio adds to a diagram. */
export interface Editing {
  onTitle: () => void;
  /** What the button on an edge does, if a node can be inserted there. */
  inserter: (edge: Edge) => (() => void) | undefined;
  onDrag: (event: TargetedPointerEvent<HTMLElement>, edge: Edge) => void;
  /** The nodes that have a problem. */
  faulty: string[];
  overlay: ComponentChildren;
}

interface Props {
  layout: Layout;
  /** The path and the answers of one case. */
  route?: Route;
  result?: Result;
  picked?: Part;
  onPick: (part: Part) => void;
  controls?: ComponentChildren;
  editing?: Editing;
}

const placed = ([x, y, width, height]: Box): CSSProperties => ({
  left: `${x}px`,
  top: `${y}px`,
  width: `${width}px`,
  height: `${height}px`,
});

/** A metric, where Graphviz has placed its parts. */
export function Diagram({ layout, route, result, picked, onPick, controls, editing }: Props) {
  const answers = answersOf(result?.steps ?? []);
  const isLit = (part: Part) => passesThrough(route, part);
  const lit = layout.vertices.filter(({ name }) => isLit({ node: name }));
  const chosen = layout.vertices.filter(({ name }) => name === picked?.node);
  const wanted = [
    layout.title,
    ...lit.toSorted((a, b) => Number(b.named) - Number(a.named) || a.box[1] - b.box[1]),
    ...(editing ? chosen : []),
  ];
  const stateOf = (isOn: boolean, isFaded: boolean) =>
    isOn ? "lit" : route || (isFaded && !editing) ? "faded" : undefined;
  const edgeState = ({ role, tail, head, branch, faded }: Edge) => {
    const ends = role === "entry" ? [head] : [tail, head];
    return stateOf(
      role === "branch" ? isLit({ node: tail, branch }) : ends.every((node) => isLit({ node })),
      faded,
    );
  };
  const label = (edge: Edge) => {
    const part =
      edge.role === "entry" ? { node: edge.head } : { node: edge.tail, branch: edge.branch };
    const [x, y] = edge.label;
    return (
      <div
        key={`${edge.role} ${nameOf(part)}`}
        class={classes("branch", edgeState(edge))}
        style={{ left: `${x}px`, top: `${y}px` }}
      >
        {edge.role === "branch" && (
          <button
            data-from={edge.tail}
            data-branch={edge.branch}
            title={`Branch ${nameOf(part)}`}
            aria-pressed={isSamePart(picked, part)}
            onClick={() => onPick(part)}
            onPointerDown={(event) => editing?.onDrag(event, edge)}
          >
            {edge.text} {edge.count && <b>{edge.count}</b>}
          </button>
        )}
        {editing?.inserter(edge) && (
          <button
            class="plus"
            aria-label={
              edge.role === "entry"
                ? "Insert a node at the start"
                : `Insert a node on ${nameOf(part)}`
            }
            onClick={editing.inserter(edge)}
          >
            +
          </button>
        )}
      </div>
    );
  };
  const labelsOf = (name: string) =>
    layout.edges.filter(({ role, tail }) => role === "branch" && tail === name).map(label);
  const title = (
    <>
      <b>{layout.title.name}</b>
      <Lines lines={layout.title.lines} />
    </>
  );
  return (
    <Viewport size={layout.size} wanted={wanted.map(({ box }) => box)} controls={controls}>
      <div
        class={classes("diagram", editing && "editable")}
        role="group"
        aria-label={`Diagram of ${layout.title.name}`}
      >
        {layout.frames.map(({ name, box }) => (
          <div class="frame" style={placed(box)}>
            {name}
          </div>
        ))}
        <svg width={layout.size[0]} height={layout.size[1]} aria-hidden="true">
          {layout.edges.map((edge) => (
            <Arrow edge={edge} state={edgeState(edge)} />
          ))}
          {editing?.overlay}
        </svg>
        {editing ? (
          <button
            class="title"
            style={placed(layout.title.box)}
            aria-pressed={!picked}
            onClick={editing.onTitle}
          >
            {title}
          </button>
        ) : (
          <div class="title" style={placed(layout.title.box)}>
            {title}
          </div>
        )}
        {layout.edges.filter(({ role }) => role === "entry").map(label)}
        {layout.vertices.flatMap((vertex) => [
          <button
            key={vertex.name}
            class={classes(
              "node",
              vertex.named ? "named" : "leaf",
              toneOf(vertex),
              stateOf(isLit({ node: vertex.name }), vertex.faded),
              editing?.faulty.includes(vertex.name) && "faulty",
            )}
            style={placed(vertex.box)}
            data-node={vertex.name}
            data-kind={vertex.kind}
            title={vertex.tooltip}
            aria-pressed={isSamePart(picked, { node: vertex.name })}
            onClick={() => onPick({ node: vertex.name })}
          >
            <Card vertex={vertex} answer={answers.get(vertex.name)} />
          </button>,
          ...labelsOf(vertex.name),
        ])}
      </div>
    </Viewport>
  );
}

function Card({
  vertex: { kind, named, reported, lines, footer },
  answer,
}: {
  vertex: Vertex;
  answer?: Step[];
}) {
  return (
    <>
      {named && (
        <span class="kind">
          {kindName(kind)}
          {reported && " · reported"}
        </span>
      )}
      <Lines lines={lines} />
      {footer.length > 0 && (
        <span class="footer">
          {footer.map(([role, text]) => (
            <span class={role}>{text}</span>
          ))}
        </span>
      )}
      {answer && (
        <span
          class={classes(
            "chip",
            ["error", "failed"].find((bad) => answer.some(({ tone }) => tone === bad)) ?? "plain",
          )}
        >
          {printable(shortened(tally(answer), answer.length > 1 ? 14 : 12))}
        </span>
      )}
    </>
  );
}

/** Several answers as `1× no, 3× yes`. The rarest comes first, so that it is never cut off. */
function tally(steps: Step[]): string {
  return [...Map.groupBy(steps, ({ answer }) => answer)]
    .toSorted(([, a], [, b]) => a.length - b.length)
    .map(([answer, own]) => (steps.length > 1 ? `${own.length}× ${answer}` : answer))
    .join(", ");
}

const Lines = ({ lines }: { lines: Line[] }) => (
  <>
    {lines.map(([role, text]) => (
      <span class={`words as-${role}`}>{text} </span>
    ))}
  </>
);

function Arrow({ edge: { curve, tip, role, width }, state }: { edge: Edge; state?: string }) {
  const [start, ...rest] = curve;
  const [x, y] = (role === "reads" ? start : rest.at(-1)) ?? tip;
  const angle = (Math.atan2(tip[1] - y, tip[0] - x) * 180) / Math.PI;
  const spelt = (point: Point | undefined) => point?.join(" ");
  return (
    <g class={classes("edge", role, state)}>
      <path d={`M${spelt(start)}C${rest.map(spelt).join(" ")}`} stroke-width={width + 0.3} />
      <path
        class="tip"
        d="M0 0L-11 -5V5z"
        transform={`translate(${spelt(tip)}) rotate(${angle})`}
      />
    </g>
  );
}

function toneOf({ kind, score }: Vertex): string | undefined {
  if (kind !== "verdict" || score === null) return undefined;
  return score === 1 ? "passed" : score === 0 ? "failed" : "partial";
}

/** A node of a used metric is named `outer.inner`, and has a step for each unit, as under `on`. */
function answersOf(
  steps: Step[],
  outer = "",
  found = new Map<string, Step[]>(),
): Map<string, Step[]> {
  for (const step of steps) {
    const name = outer + step.node;
    if (["on", "each"].includes(step.kind)) {
      for (const unit of step.units ?? []) answersOf(unit.steps ?? [], outer, found);
      continue;
    }
    found.set(name, [...(found.get(name) ?? []), step]);
    for (const answer of [step, ...(step.units ?? [])])
      answersOf(answer.steps ?? [], `${name}.`, found);
  }
  return found;
}
