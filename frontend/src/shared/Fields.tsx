import { Fold } from "./Fold";
import { below, useIsWanted } from "./marks";
import { Placed } from "./Placed";
import { Trace } from "./Trace";
import { Call } from "./Transcript";
import type { Entry, Value } from "./types";
import { flat, get } from "./values";
import { ValueView } from "./ValueView";
import { printable, shortened, timeOf } from "./words";

const STORIES = ["turns", "spans"];

/** A case. Beside a conversation or a trace, the other fields are folded above it. */
export function Fields({ fields }: { fields: Entry[] }) {
  const stories = fields.filter(([name]) => STORIES.includes(name));
  const hasTurns = stories.some(([name]) => name === "turns");
  const isAside = (name: string) =>
    hasTurns || ["metadata", "attributes", "usage", "metrics"].includes(name);
  if (!fields.length) return <p class="empty">This case has no fields.</p>;
  return (
    <div class="fields">
      {fields
        .filter((field) => !stories.includes(field))
        .map(([name, value]) => (
          <Field
            key={name}
            name={name}
            value={name === "duration" ? timeOf(Number(flat(value))) : value}
            isFolded={isAside(name) && (hasTurns || flat(value).length > 200)}
          />
        ))}
      {stories.map(([name, value]) => (
        <Field key={name} name={name} value={value} isFolded={false} />
      ))}
    </div>
  );
}

function Field({ name, value, isFolded }: { name: string; value: Value; isFolded: boolean }) {
  const address = below("", name);
  const isWanted = useIsWanted(address, value);
  const body = !Array.isArray(value) ? (
    <ValueView value={value} address={address} />
  ) : name === "spans" ? (
    <Trace value={value} address={address} />
  ) : name.includes("tools") ? (
    value.map((call, n) => <Call value={call} address={below(address, n)} />)
  ) : (
    <ValueView value={value} address={address} />
  );
  const isCalls = Array.isArray(value) && name.includes("tools");
  const gist = isCalls
    ? value.map((call) => flat(get(call, "name") ?? "")).join(", ")
    : flat(value);
  const summary = (
    <span class="gist">
      <b>{name}</b> {printable(shortened(gist, 200))}
    </span>
  );
  return (
    <Placed address={address} class="field">
      {isFolded ? (
        <Fold class="aside" summary={summary} isWanted={isWanted}>
          {body}
        </Fold>
      ) : (
        <>
          <p class="caption">{name}</p>
          {body}
        </>
      )}
    </Placed>
  );
}
