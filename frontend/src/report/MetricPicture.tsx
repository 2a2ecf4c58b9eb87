import { useState } from "preact/hooks";
import { Diagram } from "../shared/Diagram";
import { isSamePart } from "../shared/filters";
import type { Part, Result, Route } from "../shared/types";
import { run } from "./data";

interface Props {
  metric: number;
  route?: Route;
  result?: Result;
  picked?: Part;
  /** It gets nothing when the picked part is clicked again. */
  onPick: (part?: Part) => void;
}

/** A metric's diagram. It is expanded while the picked part lies inside a used metric. */
export function MetricPicture({ metric, picked, onPick, ...lit }: Props) {
  const [choice, choose] = useState(false);
  const { plain, expanded, problem } = run.pictures[metric] ?? {};
  if (!plain) return <p class="empty">{problem}</p>;
  const isInner = picked !== undefined && !plain.vertices.some(({ name }) => name === picked.node);
  const isExpanded = choice || isInner;
  const toggle = () => {
    choose(!isExpanded);
    if (isInner) onPick(undefined);
  };
  return (
    <Diagram
      key={metric}
      layout={(isExpanded && expanded) || plain}
      {...lit}
      picked={picked}
      onPick={(part) => {
        choose(isExpanded);
        onPick(isSamePart(picked, part) ? undefined : part);
      }}
      controls={
        <>
          <span class="hint">Click a node or a branch to filter</span>
          {expanded && (
            <button id="expand" aria-pressed={isExpanded} onClick={toggle}>
              Expand
            </button>
          )}
        </>
      }
    />
  );
}
