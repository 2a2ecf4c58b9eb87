import { Fold } from "./Fold";
import { below, useIsWanted } from "./marks";
import { Placed } from "./Placed";
import { Text } from "./Text";
import type { Value } from "./types";
import { codeOf, entriesOf, flat, get, isNothing } from "./values";
import { Entries, type ValueProps } from "./ValueView";
import { classes, timeOf } from "./words";

const numberAt = (span: Value | undefined, key: string): number => Number(codeOf(get(span, key)));

/** Spans as a tree, each with a bar for its share of the longest one's time. */
export function Trace({ value: spans, address }: ValueProps<Value[]>) {
  const children = Map.groupBy(spans.keys(), (n) => numberAt(spans[n], "parent"));
  const longest = spans.reduce<number>(
    (most, span) => Math.max(most, numberAt(span, "duration") || 0),
    0,
  );
  const order: [number, number][] = [];
  const stack = (children.get(NaN) ?? []).map((n): [number, number] => [n, 0]).toReversed();
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [n, depth] = next;
    order.push(next);
    for (const child of (children.get(n) ?? []).toReversed()) stack.push([child, depth + 1]);
  }
  return (
    <div class="trace">
      {order.map(([n, depth]) => (
        <Span value={spans[n] ?? ""} address={below(address, n)} depth={depth} longest={longest} />
      ))}
    </div>
  );
}

function Span({ value, address, depth, longest }: ValueProps & { depth: number; longest: number }) {
  const seconds = numberAt(value, "duration");
  const hasFailed = get(value, "status") === "error";
  const shown = ["name", "duration", "depth", "parent", "status"];
  const rest = entriesOf(value).filter(([key, item]) => !shown.includes(key) && !isNothing(item));
  const summary = (
    <span class={classes("timing", hasFailed && "broken")}>
      <span>
        <Text text={flat(get(value, "name") ?? "")} /> {hasFailed && <b>failed</b>}
      </span>
      <span class="meter">
        <span style={{ width: `${(100 * seconds) / longest || 0}%` }} />
      </span>
      <small>{Number.isNaN(seconds) ? "" : timeOf(seconds)}</small>
    </span>
  );
  return (
    <div style={{ "--depth": Math.min(depth, 12) }}>
      <Placed address={address} class="span">
        <Fold
          summary={summary}
          isWanted={useIsWanted(below(address, "attributes"), { entries: rest })}
        >
          {rest.length ? (
            <Entries value={rest} address={address} />
          ) : (
            <span class="muted">No attributes</span>
          )}
        </Fold>
      </Placed>
    </div>
  );
}
