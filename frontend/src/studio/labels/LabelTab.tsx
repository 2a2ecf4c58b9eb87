import { useRef, useState } from "preact/hooks";
import { Tabs } from "../../shared/Tabs";
import { Prose } from "../../shared/Text";
import { counted, printable } from "../../shared/words";
import { ask } from "../api";
import { useSession } from "../session";
import type { Labels, Results } from "../types";
import type { Runnable } from "../useJob";
import { useReply } from "../useReply";
import { Agreement } from "./Agreement";
import { NewExample } from "./NewExample";
import { Queue } from "./Queue";

interface Props {
  sheet: Results | undefined;
  runnable: Runnable | undefined;
  onEdited: (node: string) => void;
}

/** What the views of the labels share. */
export interface Labelling {
  sheet: Results;
  labels: Labels;
  /** The labels to choose from, each with its title. */
  answers: Map<string, string>;
  /** A label of null takes the case's label back. */
  write: (index: number, label: string | null, note: string, drawn: string) => Promise<boolean>;
  onExample?: (index: number) => void;
}

export function LabelTab({ sheet, runnable, onEdited }: Props) {
  const session = useSession();
  const [view, setView] = useState<"queue" | "all" | "agreement">("queue");
  const [writes, setWrites] = useState(0);
  const [example, setExample] = useState<number>();
  const [wanted, setWanted] = useState<number>();
  const turn = useRef(Promise.resolve(true));
  const { reply: labels, error } = useReply("labels", sheet && { sheet: sheet.key }, writes, sheet);
  if (!session.start.rows.length)
    return <p class="empty">To label cases, start the studio with a file of them.</p>;
  if (error)
    return (
      <p class="empty" role="alert">
        <Prose text={error} />
      </p>
    );
  if (!sheet || !labels || !runnable)
    return <p class="empty">{runnable ? "" : "Fix the errors in the metric first."}</p>;

  /** In order, since a later row of the file replaces an earlier one. */
  const inTurn = (request: () => Promise<unknown>) =>
    (turn.current = session.attempt(
      turn.current.then(request).finally(() => setWrites((count) => count + 1)),
    ));
  const verdicts: [string, string][] = [
    ["yes", "Pass"],
    ["no", "Fail"],
  ];
  const labelling: Labelling = {
    sheet,
    labels,
    answers: new Map(labels.classes.length ? labels.classes.map((name) => [name, name]) : verdicts),
    write: (index, label, note, drawn) =>
      inTurn(() => ask("label", { sheet: sheet.key, index, label, note, drawn })),
    onExample: session.isEditable ? setExample : undefined,
  };
  const given = Object.values(labels.given);
  const decided = given.filter(({ agrees, aside }) => agrees !== null && !aside);
  const strays = Object.entries(labels.others).filter(
    ([name]) =>
      !given.length && !session.checked?.metrics.some((each) => each.split(".").at(-1) === name),
  );
  return (
    <>
      <div class="toolbar">
        <Tabs
          class="segments"
          label="Labels"
          options={[
            ["queue", "Queue"],
            ["all", "All labels"],
            ["agreement", "Agreement"],
          ]}
          value={view}
          onChange={(next) => (setWanted(undefined), setView(next))}
        />
        <span id="labelled" class="hint" title={labels.file}>
          {given.length} of {session.start.rows.length} labelled
          {decided.length > 0 &&
            ` · the rule agrees on ${decided.filter(({ agrees }) => agrees).length} of ${decided.length}`}
        </span>
      </div>
      {labels.notes.slice(0, 3).map((note) => (
        <p class="notice" role="alert">
          <Prose text={note} />
        </p>
      ))}
      {strays.map(([old, count]) => (
        <p class="notice heading">
          <Prose
            text={`The labels file has ${counted(count, "row")} for \`${old}\`, which is no metric of this file.`}
          />
          <button
            onClick={() =>
              inTurn(() => ask("rename_labels", { old, new: session.shown?.form.name ?? "" }))
            }
          >
            Use them here
          </button>
        </p>
      ))}
      {view === "queue" && <Queue key={wanted} {...labelling} first={wanted} />}
      {view === "all" && (
        <AllLabels {...labelling} onOpen={(index) => (setWanted(index), setView("queue"))} />
      )}
      {view === "agreement" && <Agreement {...labelling} runnable={runnable} />}
      {example !== undefined && (
        <NewExample
          sheet={sheet}
          index={example}
          given={labels.given[example]}
          onClose={(node) => {
            setExample(undefined);
            if (node) onEdited(node);
          }}
        />
      )}
    </>
  );
}

function AllLabels({
  labels,
  answers,
  write,
  onOpen,
}: Labelling & { onOpen: (index: number) => void }) {
  const { rows } = useSession().start;
  const given = Object.entries(labels.given).map(([index, own]) => [Number(index), own] as const);
  if (!given.length) return <p class="empty">Label some cases first.</p>;
  return (
    <div class="panel form all-labels" tabIndex={0} role="group" aria-label="All labels">
      {given.map(([index, { label, note, drawn }]) => (
        <div key={index} class="heading">
          <button class="link" onClick={() => onOpen(index)}>
            <b>{rows[index]?.id}</b> <small>{printable(note) || rows[index]?.preview}</small>
          </button>
          <select
            aria-label={`Label of ${rows[index]?.id}`}
            value={label}
            onChange={({ currentTarget: { value } }) => write(index, value || null, note, drawn)}
          >
            {[...new Map([[label, label], ...answers])].map(([value, title]) => (
              <option key={value} value={value}>
                {printable(title)}
              </option>
            ))}
            <option value="">No label</option>
          </select>
        </div>
      ))}
    </div>
  );
}
