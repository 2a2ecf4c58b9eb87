// All that the reader has chosen, as the part of the address after `#`.
import { OUTCOME_NAMES } from "../shared/filters";
import type { Outcome, Part } from "../shared/types";
import { run } from "./data";

export interface View {
  /** The number of the chosen row. */
  chosen?: number;
  /** The metric whose result is read, where the list is of all metrics. */
  result?: number;
  metric?: number;
  outcome?: Outcome;
  part?: Part;
  bin?: number;
  /** The number of a kind of failure, error or skip. */
  kind?: number;
  query: string;
  order?: "lowest" | "highest";
  /** What the address names that this run lacks. */
  unknown?: string;
}

const sharing = (id: string | undefined): number[] =>
  id === undefined ? [] : [...run.rows.keys()].filter((n) => run.rows[n]?.id === id);

export function addressOf(view: View): string {
  const id = run.rows[view.chosen ?? -1]?.id;
  const occurrence = sharing(id).indexOf(view.chosen ?? -1) + 1;
  const parts = {
    case: id,
    n: occurrence > 1 ? occurrence : undefined,
    result: run.metrics[view.result ?? -1],
    metric: run.metrics.length > 1 ? run.metrics[view.metric ?? -1] : undefined,
    outcome: view.outcome,
    ...view.part,
    bin: view.bin,
    kind: view.kind,
    search: view.query || undefined,
    order: view.order,
  };
  const given = Object.entries(parts).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)]],
  );
  return `#${new URLSearchParams(given)}`;
}

export function viewOf(address: string): View {
  const parts = new URLSearchParams(address.slice(1));
  const part = (key: string) => parts.get(key) ?? undefined;
  const numberOf = (name?: string) =>
    name && run.metrics.includes(name) ? run.metrics.indexOf(name) : undefined;
  const [id, metric, node, order] = ["case", "metric", "node", "order"].map(part);
  const chosen = sharing(id)[Number(part("n") ?? 1) - 1];
  const lacksCase = id !== undefined && chosen === undefined && `case “${id}”`;
  const lacksMetric =
    metric !== undefined && numberOf(metric) === undefined && `metric “${metric}”`;
  return {
    chosen,
    result: numberOf(part("result")),
    metric: run.metrics.length === 1 ? 0 : numberOf(metric),
    outcome: OUTCOME_NAMES.find(([outcome]) => outcome === part("outcome"))?.[0],
    part: node === undefined ? undefined : { node, branch: part("branch") },
    bin: /^\d$/.test(part("bin") ?? "") ? Number(part("bin")) : undefined,
    kind: run.kinds[Number(part("kind"))] && Number(part("kind")),
    query: part("search") ?? "",
    order: order === "lowest" || order === "highest" ? order : undefined,
    unknown: lacksCase || lacksMetric || undefined,
  };
}
