import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect } from "preact/hooks";
import { Prose } from "../../shared/Text";
import { classes, printable } from "../../shared/words";
import type { Thing } from "../address";
import type { Typed } from "../document";
import { Breakage, useSession } from "../session";

interface Props {
  thing: Thing;
  /** The name of the thing's input. Without such an input, nothing is drawn. */
  input: string;
  label: string;
  /** The label is read out, but not drawn. */
  isBare?: boolean;
  /** It may grow to several lines. Prose always may. */
  isLong?: boolean;
  placeholder?: string;
  hint?: string;
  /** The id of a list of suggestions. */
  list?: string;
}

/** It edits the file on Enter, or when the focus leaves. Until then, the document keeps the text. */
export function Field({ thing, input, label, isBare, isLong, placeholder, hint, list }: Props) {
  const session = useSession();
  const id = useId();
  const { document, refusals, onScreen } = session;
  const [own, typed] = [thing.inputs[input], document.typedAt(thing.at, input)];
  useLayoutEffect(() => {
    if (!typed || !own) return undefined;
    session.update(() => onScreen.add(typed));
    return () => session.update(() => onScreen.delete(typed));
  }, [typed, Boolean(own)]);
  if (!own) return null;

  const isArea = own.text.includes("\n") || (!list && (isLong ?? own.is_prose));
  const apply = () => {
    const now = document.typedAt(thing.at, input);
    if (now && !refusals.has(now) && !clashes(now, own.text)) void session.apply(now);
  };
  const shared = {
    id,
    placeholder,
    value: typed?.text ?? own.text,
    class: own.is_prose ? "prose" : isArea || list ? "code" : "line",
    spellcheck: own.is_prose,
    "aria-label": isBare ? label : undefined,
    "aria-invalid": Boolean(typed && refusals.get(typed)),
    "data-changed": typed && "",
    onInput({ target }: Event) {
      const { value: text } = target as HTMLInputElement;
      if (typed) refusals.delete(typed);
      session.update(() => document.type({ at: thing.at, input, label, text, was: own.text }));
    },
    onBlur: apply,
    onKeyDown(event: KeyboardEvent) {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      apply();
    },
  };
  return (
    <div class="input">
      {!isBare && <label for={id}>{label}</label>}
      {isArea ? (
        <textarea {...shared} rows={1} />
      ) : (
        <input {...shared} list={list} autocomplete="off" />
      )}
      {isArea && <small class="keys">Enter applies. Shift+Enter adds a line.</small>}
      {typed && <Unsettled typed={typed} now={own.text} />}
      {hint && (
        <small>
          <Prose text={hint} />
        </small>
      )}
    </div>
  );
}

const clashes = ({ was, text }: Typed, now: string) => now !== was && now !== text;

/** Why typed text is not in the file, with the ways on. */
function Unsettled({ typed, now }: { typed: Typed; now: string }) {
  const session = useSession();
  const refusal = session.refusals.get(typed);
  const drop = (title: string) => (
    <button onClick={() => session.update(() => session.document.drop(typed))}>{title}</button>
  );
  if (refusal instanceof Breakage) return <Broken breakage={refusal}>{drop("Discard")}</Broken>;
  if (refusal === null || (!refusal && !clashes(typed, now))) return null;
  if (refusal)
    return (
      <div class="heading fault" role="alert">
        <Prose text={refusal.message} /> {drop("Discard")}
      </div>
    );
  return (
    <div class="notice clash" role="alert">
      <p>While you were typing, this was changed to:</p>
      <pre class="text">{printable(now) || "(nothing)"}</pre>
      <div class="buttons">
        <button onClick={() => session.apply(Object.assign(typed, { was: now }))}>Keep mine</button>
        {drop("Keep theirs")}
      </div>
    </div>
  );
}

/** What an edit would break, and the offer to mend that too. */
export function Broken({
  breakage,
  children,
}: {
  breakage: Breakage;
  children: ComponentChildren;
}) {
  const { breaks, mends } = breakage.edited;
  const lines = (texts: string[]) =>
    texts.map((text) => (
      <p>
        <Prose text={text} />
      </p>
    ));
  return (
    <div class="broken" role="alert">
      <div class="fault">{lines(breaks)}</div>
      {mends.length > 0 && (
        <div>
          <b>To mend that:</b>
          {lines(mends)}
        </div>
      )}
      <div class="buttons">
        {mends.length > 0 && (
          <button class="primary" onClick={() => breakage.retry("mend")}>
            Do it, and mend that
          </button>
        )}
        <button onClick={() => breakage.retry("keep")}>Do it anyway</button>
        {children}
      </div>
    </div>
  );
}

export function Group({
  title,
  hint,
  children,
}: {
  title: string;
  hint?: string;
  children: ComponentChildren;
}) {
  return (
    <fieldset>
      <legend>{title}</legend>
      {hint && (
        <small>
          <Prose text={hint} />
        </small>
      )}
      {children}
    </fieldset>
  );
}

interface ItemProps {
  name: string;
  /** What the button removes from the file, unless there is an `onRemove`. */
  thing?: Thing;
  onRemove?: () => void;
  isBoxed?: boolean;
  children: ComponentChildren;
}

/** One of several like parts, with a button that removes it. */
export function Item({ name, thing, onRemove, isBoxed, children }: ItemProps) {
  const session = useSession();
  const remove = onRemove ?? (() => thing && session.run([{ do: "remove", at: thing.at }]));
  return (
    <div class={classes("item", isBoxed && "boxed")} role="group" aria-label={name}>
      <div>{children}</div>
      <button class="icon quiet" aria-label={`Remove ${name}`} title="Remove" onClick={remove}>
        ×
      </button>
    </div>
  );
}

interface AddProps {
  to: Thing;
  /** The statements to add, and their `sort` if the text does not show it. */
  texts: string[];
  sort?: string;
  children: ComponentChildren;
}

export function Add({ to: { at }, texts, sort, children }: AddProps) {
  const session = useSession();
  const add = () => session.run(texts.map((text) => ({ do: "add", at, text, name: sort })));
  return (
    <button class="add" onClick={add}>
      {children}
    </button>
  );
}

interface MenuProps {
  label: string;
  options: [value: string, title: string][];
  onChoose: (value: string) => void;
}

/** A menu whose choice is an action. */
export function Menu({ label, options, onChoose }: MenuProps) {
  return (
    <select
      class="menu"
      aria-label={label}
      value=""
      onChange={({ currentTarget }) => {
        onChoose(currentTarget.value);
        currentTarget.value = "";
      }}
    >
      <option value="" hidden>
        {label}…
      </option>
      {options.map(([value, title]) => (
        <option value={value}>{title}</option>
      ))}
    </select>
  );
}
