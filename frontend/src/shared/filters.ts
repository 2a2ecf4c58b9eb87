// Which cases are listed, in what order, and with what beside them.
import type { Brief, Outcome, Part, Route, Row } from "./types";

export interface Listed {
  index: number;
  row: Row;
  outcome: Outcome;
  /** Every outcome under which it is found. A case may fail one metric and skip another. */
  outcomes: Set<Outcome>;
  headline: string;
  /** Whether the headline counts passed metrics, and is no score. */
  isSeveral?: boolean;
  score: number | null;
  error?: string;
  /** Why it was skipped, if every metric did so. */
  skip?: string;
}

const PRECEDENCE: Outcome[] = ["failed", "error", "pending", "passed", "labelled", "skipped"];

export const OUTCOME_NAMES: [Outcome, string][] = [
  ["failed", "Failed"],
  ["error", "Errors"],
  ["passed", "Passed"],
  ["skipped", "Skipped"],
  ["labelled", "Labelled"],
  ["pending", "Not judged"],
];

/** Of a case's results, the one that most needs reading. */
export function foremost(results: Brief[], wanted?: Outcome): Brief | undefined {
  const ranked = results.toSorted(
    (a, b) => PRECEDENCE.indexOf(a.outcome) - PRECEDENCE.indexOf(b.outcome),
  );
  return (
    ranked.find((result) => (wanted === "error" ? result.error : result.outcome === wanted)) ??
    ranked[0]
  );
}

/** The rows that have a result of the metric or, with none given, all of them. */
export function listing(rows: Row[], metrics: string[], metric?: number): Listed[] {
  return rows.flatMap((row, index) => {
    const results = row.results.filter((result) => (metric ?? result.metric) === result.metric);
    if (!results.length && metric !== undefined && !(row.problem && metrics.length === 1))
      return [];
    const outcome = row.problem ? "error" : (foremost(results)?.outcome ?? "skipped");
    const erred = results.find((result) => result.error);
    const outcomes = new Set([outcome]);
    if (results.some((result) => result.outcome === "skipped")) outcomes.add("skipped");
    const scores = results.flatMap((result) => result.score ?? []);
    const decided = results.filter((result) =>
      ["passed", "failed", "error"].includes(result.outcome),
    );
    const passed = decided.filter((result) => result.outcome === "passed");
    const isSeveral = results.length > 1 && decided.length > 0;
    const name = results.length > 1 && erred ? `${metrics[erred.metric]}: ` : "";
    return {
      index,
      row,
      outcome,
      outcomes,
      headline: isSeveral ? `${passed.length}/${decided.length}` : (results[0]?.headline ?? ""),
      isSeveral,
      score: scores.length ? Math.min(...scores) : null,
      error: row.problem ?? (erred && name + erred.error),
      skip: outcome === "skipped" ? results[0]?.skip : undefined,
    };
  });
}

export function passesThrough(route: Route | undefined, { node, branch }: Part): boolean {
  if (branch === undefined) return route?.nodes.includes(node) ?? false;
  return route?.branches.some(([from, label]) => from === node && label === branch) ?? false;
}

export const isSamePart = (a: Part | undefined, b: Part): boolean =>
  a?.node === b.node && a.branch === b.branch;

export const nameOf = ({ node, branch }: Part): string =>
  branch === undefined ? node.replace(" -> ", " → ") : `${node} → ${branch}`;

/** The result that a sorted list goes by. */
export const lowest = (results: Brief[]): Brief | undefined =>
  results.filter(({ score }) => score !== null).toSorted((a, b) => a.score! - b.score!)[0];

/** Cases with no score come last, either way. Each row then shows the score that placed it. */
export function byScore(listed: Listed[], direction: 1 | -1): Listed[] {
  const rank = ({ score }: Listed) => (score === null ? 2 : score * direction);
  return listed
    .toSorted((a, b) => rank(a) - rank(b))
    .map((entry) => {
      const placing = entry.row.results.find(
        ({ score }) => score !== null && score === entry.score,
      );
      return entry.isSeveral && placing ? { ...entry, headline: placing.headline } : entry;
    });
}
