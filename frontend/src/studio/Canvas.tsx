import type { TargetedKeyboardEvent } from "preact";
import { useState } from "preact/hooks";
import { Diagram, type Editing } from "../shared/Diagram";
import { drag } from "../shared/Panes";
import type { Layout, Part, Point, Result, Route } from "../shared/types";
import { classes } from "../shared/words";
import { nameIn } from "./address";
import { Inserter } from "./Inserter";
import { useSession } from "./session";

interface Props {
  layout: Layout;
  route?: Route;
  result?: Result;
  picked?: Part;
  hint: string;
  onPick: (part: Part | undefined) => void;
  onAdded: () => void;
}

const LEAST_DRAG = 6;

const nodeAt = ({ clientX, clientY }: PointerEvent): string | undefined =>
  document.elementFromPoint(clientX, clientY)?.closest<HTMLElement>(".node.named")?.dataset.node;

/** The diagram, with the gestures that edit it. */
export function Canvas({ layout, route, result, picked, hint, onPick, onAdded }: Props) {
  const session = useSession();
  const [adding, setAdding] = useState<{ at?: Part }>();
  const [line, setLine] = useState<[from: Point, to: Point]>();
  const { shown, checked, isStale, isEditable } = session;
  const nodeAddress = (node: string) => [`metric ${shown?.name}`, `node ${node}`];

  const isDecision = (name: string) =>
    layout.vertices.some((each) => each.name === name && each.named && each.kind !== "require");

  const editing: Editing = {
    onTitle: () => onPick(undefined),
    inserter({ role, tail, head, branch }) {
      if (role === "branch" && isDecision(tail))
        return () => setAdding({ at: { node: tail, branch } });
      // The chain of `on` and the requirements is fixed. A node can only come after its end.
      if (isDecision(head)) return () => setAdding({ at: { node: head } });
      return head === `${tail} -> yes` ? () => setAdding({}) : undefined;
    },
    onDrag(start, { tail, branch, label }) {
      if (!isDecision(tail)) return;
      const frame = start.currentTarget.closest(".canvas")?.getBoundingClientRect();
      const scale = (frame?.width ?? 1) / layout.size[0];
      let hasMoved = false;
      drag(
        start,
        (x, y, { clientX, clientY }) => {
          hasMoved ||= Math.hypot(x, y) > LEAST_DRAG;
          if (hasMoved && frame)
            setLine([label, [(clientX - frame.x) / scale, (clientY - frame.y) / scale]]);
        },
        (end) => {
          const target = hasMoved && end.type === "pointerup" && nodeAt(end);
          setLine(undefined);
          const at = [...nodeAddress(tail), `branch ${branch}`];
          if (target && target !== tail && isDecision(target))
            void session.run([{ do: "set", at, name: "target", text: target }]);
        },
      );
    },
    faulty:
      checked?.problems.flatMap(
        ({ at, severity }) =>
          (nameIn(at, "metric") === shown?.name && severity === "error" && nameIn(at, "node")) ||
          [],
      ) ?? [],
    overlay: line && <path class="dragged" d={`M${line[0].join(" ")}L${line[1].join(" ")}`} />,
  };
  const onKeyDown = ({ key, repeat, target }: TargetedKeyboardEvent<HTMLElement>) => {
    const node = (target as Element).closest<HTMLElement>(".node.named")?.dataset.node;
    if (isEditable && node && key === "Delete" && !repeat)
      void session.run([{ do: "remove", at: nodeAddress(node) }], {});
  };
  return (
    <div class={classes("stage", isStale && "stale", line && "dragging")} onKeyDown={onKeyDown}>
      <Diagram
        layout={layout}
        route={route}
        result={result}
        picked={picked}
        onPick={onPick}
        editing={isEditable ? editing : undefined}
        controls={
          <>
            {isEditable && <button onClick={() => setAdding({})}>Add a node</button>}
            <span class="hint">{hint}</span>
          </>
        }
      />
      {adding && (
        <Inserter
          place={adding.at ?? "loose"}
          onClose={(isAdded) => {
            setAdding(undefined);
            if (isAdded) onAdded();
          }}
        />
      )}
    </div>
  );
}
