import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { CaseView } from "../../shared/CaseView";
import { counted, printable } from "../../shared/words";
import { useSession } from "../session";
import { useReply } from "../useReply";
import type { Labelling } from "./LabelTab";

interface Answer {
  label: string;
  note: string;
  drawn: string;
}

const KEYS: Record<string, string> = { yes: "y", no: "n" };

/** One case at a time. What the rule says of it is shown only after the user has answered. */
export function Queue({
  sheet,
  labels,
  answers,
  write,
  onExample,
  first,
}: Labelling & { first?: number }) {
  const { rows } = useSession().start;
  const [drawn, setDrawn] = useState("random");
  /** The case on the screen, unless it is simply the next one, and its answer. */
  const [held, hold] = useState<{ index?: number; answer?: Answer | "stored" }>({
    index: first,
    answer: "stored",
  });
  const [left, setLeft] = useState<number[]>([]);
  const [history, setHistory] = useState<number[]>([]);
  const lots = useMemo(() => rows.map(() => Math.random()), []);
  const order = useMemo(() => {
    // A score near the middle is where the rule is least sure.
    const rank = (n: number) =>
      (lots[n] ?? 0) +
      (drawn === "hard" ? 1000 * Math.abs((sheet.briefs[n]?.score ?? 2) - 0.5) : 0);
    return [...rows.keys()].filter((n) => !rows[n]?.problem).sort((a, b) => rank(a) - rank(b));
  }, [drawn]);
  const index = held.index ?? order.find((n) => !labels.given[n] && !left.includes(n));
  // A stored answer is not copied, because a change to it may still be on its way.
  const answer = held.answer === "stored" ? labels.given[held.index ?? -1] : held.answer;
  const opened = useReply(
    "case",
    index === undefined ? undefined : { index, sheet: sheet.key },
    sheet,
  ).reply;
  const choices = [...answers].map(([label, title], place) => ({
    label,
    title,
    key: (!labels.classes.length && KEYS[label]) || (place < 9 ? `${place + 1}` : ""),
  }));

  const give = async (own: Partial<Answer>) => {
    if (index === undefined || !opened) return;
    const next = { label: "", note: "", drawn, ...answer, ...own };
    hold({ index, answer: next });
    setHistory([...history.filter((n) => n !== index), index]);
    if (!(await write(index, next.label, next.note, next.drawn))) hold({ index, answer });
  };
  const keepNote = (field: HTMLInputElement) => {
    // Enter may or may not be followed by `change`, as browsers differ. The note is written once.
    if (field.value === field.defaultValue) return;
    field.defaultValue = field.value;
    void give({ note: field.value });
  };
  const next = () => {
    if (index !== undefined) setLeft((old) => [...old, index]);
    hold({});
  };
  const takeBack = () => {
    const last = answer ? index : history.at(-1);
    if (last === undefined) return;
    setHistory(history.filter((n) => n !== last));
    hold({ index: last });
    void write(last, null, "", drawn);
  };
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const isTyping = (event.target as Element).matches("input, textarea, [contenteditable]");
      const isModified = event.ctrlKey || event.metaKey || event.altKey;
      if (isTyping || isModified || document.querySelector("dialog")) return;
      const key = event.key.toLowerCase();
      const chosen = choices.find((choice) => choice.key === key);
      const action = chosen
        ? () => give({ label: chosen.label })
        : { arrowright: next, backspace: takeBack }[key];
      if (!action) return;
      // A menu that has the focus would take the key as a choice.
      event.preventDefault();
      if (!event.repeat) action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });

  if (index === undefined) {
    const skipped = new Set(left.filter((n) => !labels.given[n] && !history.includes(n))).size;
    return (
      <p class="empty">
        {skipped ? (
          <button onClick={() => setLeft(history)}>
            Go through the {counted(skipped, "skipped case")} again
          </button>
        ) : (
          `Every case has a label. They are in ${printable(labels.file)}.`
        )}
      </p>
    );
  }
  const known = labels.given[index];
  const agrees = known?.label === answer?.label ? known?.agrees : undefined;
  return (
    <>
      {opened ? (
        <CaseView
          key={index}
          fields={opened.fields}
          result={answer && opened.results[0]}
          images={opened.images}
        >
          <div class="heading">
            <h2>{rows[index]?.id}</h2>
            <select
              aria-label="Order of the queue"
              disabled={Boolean(answer)}
              value={drawn}
              onChange={(event) => setDrawn(event.currentTarget.value)}
            >
              <option value="random">At random</option>
              <option value="hard">Hard cases first</option>
            </select>
          </div>
        </CaseView>
      ) : (
        <p class="empty" />
      )}
      <div class="run labelling form">
        {answer ? (
          <p role="status" class={agrees === false ? "fault" : undefined}>
            You said <b>{printable(answers.get(answer.label) ?? answer.label)}</b>.{" "}
            {agrees !== undefined &&
              {
                true: "The rule agrees.",
                false: "The rule disagrees.",
                null: "The rule has not decided.",
              }[`${agrees}`]}
          </p>
        ) : (
          <b>What should the result be?</b>
        )}
        {answer && (
          <input
            key={index}
            aria-label="Note"
            placeholder="Why? A note helps to improve the rule."
            defaultValue={answer.note}
            onChange={(event) => keepNote(event.currentTarget)}
            onKeyDown={({ key, currentTarget: field }) => {
              if (!["Enter", "Escape"].includes(key)) return;
              keepNote(field);
              field.blur();
            }}
          />
        )}
        <div class="buttons answers">
          {choices.map(({ label, title, key }) => (
            <button
              key={label}
              class="answer"
              aria-pressed={label === answer?.label}
              disabled={!opened}
              onClick={() => give({ label })}
            >
              {printable(title)} {key && <kbd>{key}</kbd>}
            </button>
          ))}
          <button class="last" disabled={!answer && !history.length} onClick={takeBack}>
            Take back <kbd>⌫</kbd>
          </button>
          {agrees === false && onExample && (
            <button onClick={() => onExample(index)}>Make it an example</button>
          )}
          <button class={answer && "primary"} onClick={next}>
            {answer ? "Next" : "Not sure"} <kbd>→</kbd>
          </button>
        </div>
        {drawn === "hard" && (
          <small>Labels of hard cases improve the rule, and stay out of the estimates.</small>
        )}
      </div>
    </>
  );
}
