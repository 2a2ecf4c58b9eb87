// The one model of what is being edited: the text, the file that it came from, and what has been
// typed into forms but is not in the text yet. No text is dropped unless the user says so.
import { type Address, moved } from "./address";
import { isClash, merge, merged, type Region } from "./merge";
import type { Saved } from "./types";

export type Version = Pick<Saved, "text" | "revision">;
export type Side = "mine" | "theirs" | "both";

/** Text in a form's input that is not in the document's text yet. */
export interface Typed {
  at: Address;
  input: string;
  label: string;
  text: string;
  /** What the input held when the typing began. */
  was: string;
}

/** All of a document that must outlive its tab. */
export interface Draft {
  version: 1;
  time: number;
  text: string;
  base: Version;
  typed: Typed[];
  renames: [string, string][];
}

/** One of the user's own changes. */
interface Change {
  before: string;
  after: string;
  /** What was being typed, if the change discarded it. */
  typed?: Typed[];
  /** When it last grew, if it is typing in the source. */
  time?: number;
}

const PAUSE_IN_TYPING = 700;
const MOST_CHANGES = 200;

export class Document {
  text: string;
  /** The file as it was last read or written. */
  base: Version;
  /** A later version of the file, whose changes clash with those here. */
  other: Version | undefined;
  typed: Typed[] = [];
  /** Each metric's old and new name, since its labels must follow it. */
  renames: [string, string][] = [];
  #done: Change[] = [];
  #undone: Change[] = [];

  constructor(saved: Version, draft?: Draft) {
    this.base = draft?.base ?? saved;
    this.text = this.base.text;
    if (!draft) return;
    this.change(draft.text);
    [this.typed, this.renames] = [draft.typed, draft.renames];
    this.receive(saved);
  }

  /** Whether the page shows anything that the file does not hold. */
  get isUnsaved(): boolean {
    const isGone = this.base.revision === null && this.text !== "";
    return this.text !== this.base.text || isGone || this.typed.length > 0;
  }

  get canUndo(): boolean {
    return this.#done.length > 0;
  }

  get canRedo(): boolean {
    return this.#undone.length > 0;
  }

  draft(time: number): Draft | undefined {
    const { text, base, typed, renames } = this;
    return this.isUnsaved ? { version: 1, time, text, base, typed, renames } : undefined;
  }

  /** An edit of the user's own. Typing gives its `time`, and is undone up to the last pause. */
  change(text: string, time?: number): void {
    if (text === this.text) return;
    const last = this.#done.at(-1);
    if (time && last?.time && last.after === this.text && time - last.time < PAUSE_IN_TYPING)
      Object.assign(last, { after: text, time });
    else
      this.#done = [...this.#done, { before: this.text, after: text, time }].slice(-MOST_CHANGES);
    [this.text, this.#undone] = [text, []];
  }

  /** Goes back to the file's text. This can be undone. */
  discard(): void {
    this.#done.push({ before: this.text, after: this.base.text, typed: this.typed });
    [this.text, this.typed, this.#undone] = [this.base.text, [], []];
    if (this.other) this.receive(this.other);
  }

  undo(): void {
    const change = this.#done.pop();
    if (!change) return;
    this.#replay(change.after, change.before);
    this.typed = [
      ...(change.typed ?? []).filter((old) => !this.typedAt(old.at, old.input)),
      ...this.typed,
    ];
    this.#undone.push({ before: change.before, after: change.after });
  }

  redo(): void {
    const change = this.#undone.pop();
    if (!change) return;
    this.#replay(change.before, change.after);
    this.#done.push(change);
  }

  /** Makes that change to the text as it is now, which may hold changes of another program. */
  #replay(from: string, to: string): void {
    const text = merged(from, to, this.text);
    if (text === undefined)
      throw new Error("Another program has changed those lines since, so they stay as they are.");
    this.text = text;
  }

  /** Takes in the file as it is now. If its changes clash with those here, it waits in `other`. */
  receive({ text, revision }: Version): void {
    this.other = undefined;
    if (revision === this.base.revision) return;
    // A file that is gone leaves its text here, to be saved again or merged if it comes back.
    if (revision === null) return void (this.base = { text: this.base.text, revision });
    const both = merged(this.base.text, this.text, text);
    if (both === undefined) this.other = { text, revision };
    else [this.text, this.base] = [both, { text, revision }];
  }

  regions(): Region[] {
    return this.other ? merge(this.base.text, this.text, this.other.text) : [this.text];
  }

  /** Takes in `other`, with a side for each clash. */
  resolve(sides: Side[]): void {
    const choices = sides.values();
    const pieces = this.regions().map((region) =>
      isClash(region)
        ? { ...region, both: region.mine + region.theirs }[choices.next().value ?? "both"]
        : region,
    );
    [this.text, this.base, this.other] = [pieces.join(""), this.other ?? this.base, undefined];
  }

  typedAt(at: Address, input: string): Typed | undefined {
    return this.typed.find((each) => each.input === input && `${each.at}` === `${at}`);
  }

  /** Notes what an input now holds. */
  type(typed: Typed): void {
    const earlier = this.typedAt(typed.at, typed.input);
    if (earlier) earlier.text = typed.text;
    else this.typed = [...this.typed, typed];
  }

  drop(typed: Typed): void {
    this.typed = this.typed.filter((each) => each !== typed);
  }

  /** A thing has a new name, and what is being typed in it goes along. */
  move(from: Address, to: Address): void {
    for (const typed of this.typed) typed.at = moved(typed.at, from, to);
  }

  /** The names that a metric has had, and that no metric of the file has now. */
  formerNames(metric: string, metrics: string[]): string[] {
    const names = new Set([metric]);
    // An undo may have turned a rename round, so it counts in both directions.
    for (const name of names)
      for (const pair of this.renames.filter((each) => each.includes(name)))
        for (const other of pair) if (!metrics.includes(other)) names.add(other);
    return [...names].slice(1);
  }
}
