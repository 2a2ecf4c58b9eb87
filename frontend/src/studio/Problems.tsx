import { Prose } from "../shared/Text";
import { nameIn } from "./address";
import { useSession } from "./session";
import type { Problem } from "./types";

interface Props {
  only?: (problem: Problem) => boolean;
  /** With it, each is a button that says where it is. */
  onChoose?: (problem: Problem) => void;
}

export function Problems({ only = () => true, onChoose }: Props) {
  const problems = useSession().checked?.problems.filter(only) ?? [];
  if (!problems.length) return null;
  return (
    <ul class="problems" aria-label="Problems">
      {problems.map((problem) => (
        <li class={problem.severity === "error" ? "failed" : "partial"}>
          {onChoose ? (
            <button class="link" onClick={() => onChoose(problem)}>
              <b>{nameIn(problem.at, "node") ?? problem.at[0] ?? `Line ${problem.line}`}</b>{" "}
              <Prose text={problem.message} />
            </button>
          ) : (
            <Prose text={problem.message} />
          )}
        </li>
      ))}
    </ul>
  );
}
