import { type Listed, nameOf } from "../shared/filters";
import { OutcomeTabs } from "../shared/OutcomeTabs";
import type { View } from "./address";
import { run } from "./data";

interface Props {
  view: View;
  /** The cases that every filter keeps, but for that of the outcome. */
  kept: Listed[];
  onChange: (changes: Partial<View>) => void;
}

export const NO_FILTER = { part: undefined, bin: undefined, kind: undefined };

export function Toolbar({ view, kept, onChange }: Props) {
  const { metric, part, bin, kind } = view;
  const filters = {
    kind: run.kinds[kind ?? -1]?.name,
    part: part && nameOf(part),
    bin: bin !== undefined && `scores ${bin / 10} to ${(bin + 1) / 10}`,
  };
  return (
    <div class="toolbar">
      <MetricMenu
        value={metric}
        onChange={(chosen) => onChange({ metric: chosen, ...NO_FILTER })}
      />
      <OutcomeTabs
        listed={kept}
        value={view.outcome}
        onChange={(outcome) => onChange({ outcome, result: undefined })}
      />
      {Object.entries(filters).map(
        ([key, name]) =>
          name && <Filter key={key} name={name} onRemove={() => onChange({ [key]: undefined })} />,
      )}
      <input
        id="search"
        type="search"
        placeholder="Search ( / )"
        aria-label="Search cases and reasons"
        autocomplete="off"
        spellcheck={false}
        value={view.query}
        onInput={(event) => onChange({ query: event.currentTarget.value })}
        onKeyDown={({ key }) => key === "Enter" && document.getElementById("list")?.focus()}
      />
      <select
        id="order"
        aria-label="Order"
        value={view.order ?? ""}
        onChange={({ currentTarget: { value } }) =>
          onChange({ order: (value || undefined) as View["order"], chosen: undefined })
        }
      >
        <option value="">Input order</option>
        <option value="lowest">Lowest score first</option>
        <option value="highest">Highest score first</option>
      </select>
    </div>
  );
}

export function MetricMenu(props: { value?: number; onChange: (metric?: number) => void }) {
  if (run.metrics.length < 2) return null;
  return (
    <select
      id="scope"
      aria-label="Metric"
      value={props.value ?? ""}
      onChange={({ currentTarget: { value } }) => props.onChange(value ? Number(value) : undefined)}
    >
      <option value="">All metrics</option>
      {run.metrics.map((name, n) => (
        <option value={n}>{name}</option>
      ))}
    </select>
  );
}

/** The button goes away with its filter, so it hands the focus to the list. */
export function Filter({ name, onRemove }: { name: string; onRemove: () => void }) {
  const remove = () => {
    onRemove();
    document.getElementById("list")?.focus();
  };
  return (
    <button class="filter" title="Remove this filter" onClick={remove}>
      {name}
    </button>
  );
}
