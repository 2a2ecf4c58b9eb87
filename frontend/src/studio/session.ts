// Joins the document to the server, the editor and the page. Every change of the text passes here.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { type Address, find, moved, nameIn, stepOf, type Thing } from "./address";
import { ask, messageOf } from "./api";
import type { Document, Typed } from "./document";
import type { Drafts } from "./drafts";
import { Editor } from "./editor";
import { merged } from "./merge";
import type { Checked, Chosen, Edited, Operation, Shown, Start } from "./types";

const MILLISECONDS = { afterTyping: 150, betweenLooks: 600 };

/** What to do with an edit after which the file would not compile. */
export type IfBroken = "ask" | "mend" | "keep";

export class Breakage extends Error {
  readonly edited: Edited;
  readonly retry: (ifBroken: IfBroken) => void;

  constructor(edited: Edited, retry: (ifBroken: IfBroken) => void) {
    super(edited.breaks.join(" "));
    [this.edited, this.retry] = [edited, retry];
  }
}

/** The metric on the diagram, and the node in the form. Without one, the form is the metric's. */
interface Selection {
  metric?: string;
  node?: string;
}

export class Session {
  readonly start: Start;
  readonly document: Document;
  readonly drafts: Drafts;
  readonly editor: Editor;
  checked: Checked | undefined;
  /** The metric on the diagram. It stays while a syntax error hides it from the compiler. */
  shown: Shown | undefined;
  selection: Selection;
  /** Why the server cannot be reached, and why the user's last action failed. */
  trouble: { connection?: string; action?: Error } = {};
  /** Why typed text was not applied. It is null while the server is being asked. */
  readonly refusals = new WeakMap<Typed, Error | null>();
  /** The typed text that an input is showing. */
  readonly onScreen = new Set<Typed>();
  onChange: () => void = () => undefined;
  #checkedText: string | undefined;
  #stamp = "";
  #keys = new Map<string, number>();
  #moves: [from: Address, to: Address][] = [];
  #queue: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(start: Start, document: Document, drafts: Drafts) {
    [this.start, this.document, this.drafts] = [start, document, drafts];
    this.selection = JSON.parse(sessionStorage.getItem(`selection ${start.file}`) ?? "{}");
    const [typed] = document.typed;
    if (typed)
      this.selection = { metric: nameIn(typed.at, "metric"), node: nameIn(typed.at, "node") };
    this.editor = new Editor(document.text, (text) =>
      this.update(() => document.change(text, Date.now())),
    );
    void this.#watch();
  }

  /** The form and the diagram are about to change. */
  get isBusy(): boolean {
    return this.#waiting > 0 || this.#checkedText !== this.document.text;
  }

  get isEditable(): boolean {
    return Boolean(this.shown?.is_editable) && !this.isStale;
  }

  get isStale(): boolean {
    return this.shown !== (this.checked?.shown ?? undefined);
  }

  /** The forms of the file, and of the metric on the diagram. */
  get file(): Thing | undefined {
    return this.checked && { ...this.checked.file, at: [] };
  }

  get metric(): Thing | undefined {
    const { shown } = this;
    return shown && { ...shown.form, at: [shown.is_editable ? stepOf(shown.form) : shown.name] };
  }

  /** What to run, unless the metric has errors. Results hold for as long as `version` does. */
  runnable(given: string): { chosen: Chosen; version: string } | undefined {
    const { shown, metrics = [] } = this.checked ?? {};
    if (!shown?.version) return undefined;
    const former = this.document.formerNames(shown.name, metrics);
    const chosen = { text: this.#checkedText ?? "", metric: shown.name, arguments: given, former };
    return { chosen, version: JSON.stringify([shown.version, shown.name, given]) };
  }

  /** A key for a thing's elements. It outlives a rename, so that the focus stays. */
  keyOf(at: Address): number {
    const name = JSON.stringify(at);
    if (!this.#keys.has(name)) this.#keys.set(name, Math.random());
    return this.#keys.get(name) ?? 0;
  }

  /** Changes the document or the selection, and has everything else follow. */
  update(change: () => void = () => undefined): void {
    try {
      change();
      this.drafts.keep(this.document.draft(Date.now()));
    } catch (error) {
      this.trouble.action = error as Error;
    }
    sessionStorage.setItem(`selection ${this.start.file}`, JSON.stringify(this.selection));
    this.editor.text = this.document.text;
    if (this.#checkedText !== this.document.text) {
      clearTimeout(this.#timer);
      // If the server is away, `#watch` says so.
      const check = () => this.#inTurn(() => this.#catchUp()).catch(() => undefined);
      this.#timer = setTimeout(check, MILLISECONDS.afterTyping);
    }
    this.onChange();
  }

  open(metric: string): Promise<void> {
    return this.#inTurn(async () => {
      this.selection = { metric };
      await this.#check();
    });
  }

  select(node: string | undefined): void {
    const form = find(this.shown?.form, [`node ${node}`]);
    if (form && this.isEditable) this.editor.goToLine(form.line);
    this.update(() => (this.selection.node = node));
  }

  /** A gesture, as one step of the undo history. `then` is what to select after it. */
  run(operations: Operation[], then?: Selection, ifBroken: IfBroken = "ask"): Promise<boolean> {
    const retry = (how: IfBroken) => void this.run(operations, then, how);
    return this.attempt(
      this.#inTurn(async () => {
        await this.#look();
        // A rename that was ahead in the queue may have changed the addresses.
        const now = (at: Address) => this.#moves.reduce((own, move) => moved(own, ...move), at);
        const current = operations.map((operation) => ({ ...operation, at: now(operation.at) }));
        await this.#operate(current, ifBroken, retry, then);
      }),
    );
  }

  /** Puts typed text into the document. If that fails, the text stays, and `refusals` says why. */
  apply(typed: Typed, ifBroken: IfBroken = "ask"): Promise<void> {
    this.refusals.set(typed, null);
    return this.#inTurn(() => this.#apply(typed, ifBroken));
  }

  /** Makes a request that gives new text, as one step of the undo history. */
  rewrite(request: (text: string) => Promise<string>): Promise<void> {
    return this.#inTurn(async () => {
      const before = this.document.text;
      this.#adopt(before, await request(before));
      await this.#check();
    });
  }

  /** Undo, redo and discarding wait for the edits that were asked for before them. */
  perform(action: "undo" | "redo" | "discard"): void {
    void this.attempt(this.#inTurn(async () => this.document[action]()));
  }

  save(): Promise<void> {
    const { document } = this;
    return this.#inTurn(async () => {
      for (const typed of document.typed) await this.#apply(typed, "ask");
      await this.#look();
      if (document.other) return;
      const { text } = document;
      const revision = await ask("save", { text, revision: document.base.revision });
      document.base = { text, revision };
      const metrics = this.checked?.is_parsed ? this.checked.metrics : [];
      for (const metric of metrics)
        for (const old of document.formerNames(metric, metrics))
          await ask("rename_labels", { old, new: metric });
      if (document.typed.length)
        throw new Error("The file is saved, except for the text that could not be applied.");
    });
  }

  /** For an action that has no place of its own to say why it failed. Gives whether it worked. */
  async attempt(action: Promise<unknown>): Promise<boolean> {
    const error = await action.then(
      () => undefined,
      (raised: Error) => raised,
    );
    this.update(() => (this.trouble.action = error));
    return !error;
  }

  async #apply(typed: Typed, ifBroken: IfBroken): Promise<void> {
    const { document } = this;
    if (!document.typed.includes(typed)) return;
    try {
      await this.#look();
      const { at, input, text } = typed;
      const now = find(this.checked?.file, at)?.inputs[input]?.text;
      if (text === now || text === typed.was) return document.drop(typed);
      // The input shows both versions, and waits for a choice.
      if (now !== undefined && now !== typed.was) return void this.refusals.delete(typed);
      const retry = (how: IfBroken) => void this.apply(typed, how);
      await this.#operate([{ do: "set", at, name: input, text }], ifBroken, retry);
      this.refusals.delete(typed);
      if (typed.text === text) document.drop(typed);
      else typed.was = find(this.checked?.file, typed.at)?.inputs[input]?.text ?? "";
    } catch (error) {
      this.refusals.set(typed, error as Error);
    }
  }

  async #operate(
    operations: Operation[],
    ifBroken: IfBroken,
    retry: Breakage["retry"],
    then?: Selection,
  ): Promise<void> {
    const before = this.document.text;
    const edited = await ask("edit", { text: before, operations });
    const isMended = ifBroken === "mend" && edited.mends.length > 0;
    if (edited.breaks.length && !isMended && ifBroken !== "keep") throw new Breakage(edited, retry);
    const text = isMended ? edited.mended : edited.text;
    const [from, to] = [operations.at(-1)?.at ?? [], edited.at];
    const follow = (at: Address) => moved(at, from, to);
    const metric = then?.metric ?? nameIn(follow([`metric ${this.selection.metric}`]), "metric");
    const checked = await ask("check", { text, metric: metric ?? null });

    // All at once, so that the page never shows a form under an address that is gone.
    this.#adopt(before, text);
    const selected = follow([`metric ${this.selection.metric}`, `node ${this.selection.node}`]);
    const node = then ? then.node : this.selection.node && nameIn(selected, "node");
    const [old, renamed] = [nameIn(from, "metric"), nameIn(to, "metric")];
    if (old && renamed && old !== renamed) this.document.renames.push([old, renamed]);
    this.selection = { metric, node };
    this.document.move(from, to);
    this.#moves.push([from, to]);
    for (const [name, key] of new Map(this.#keys)) {
      const now = JSON.stringify(follow(JSON.parse(name)));
      if (now !== name && this.#keys.delete(name)) this.#keys.set(now, key);
    }
    this.#show(text, checked);
  }

  /** Takes the server's edit of `before`, and keeps what was typed in the source meanwhile. */
  #adopt(before: string, after: string): void {
    const text = merged(before, after, this.document.text);
    if (text === undefined) throw new Error("The text changed meanwhile. Try again.");
    this.document.change(text);
  }

  /** One at a time, so that each edit sees the last, and a look never mistakes a save. */
  #inTurn(action: () => Promise<void>, isQuiet = false): Promise<void> {
    if (!isQuiet) this.update(() => this.#waiting++);
    const turn = this.#queue.then(action).finally(() => {
      if (!isQuiet) this.update(() => --this.#waiting || (this.#moves = []));
    });
    this.#queue = turn.catch(() => undefined);
    return turn;
  }

  async #check(): Promise<void> {
    const { text } = this.document;
    this.#show(text, await ask("check", { text, metric: this.selection.metric ?? null }));
  }

  async #catchUp(): Promise<void> {
    if (this.#checkedText !== this.document.text) await this.#check();
  }

  #show(text: string, checked: Checked): void {
    const { metric } = this.selection;
    [this.checked, this.#checkedText] = [checked, text];
    if (!checked.is_parsed && this.shown && checked.shown?.name !== metric) checked.shown = null;
    else this.shown = checked.shown ?? undefined;
    this.update(() => (this.selection.metric = this.shown?.name));
    if (text === this.document.text) this.editor.annotate(checked);
  }

  /** Takes in what other programs have changed. */
  async #look(): Promise<void> {
    const { document } = this;
    const state = () => `${document.base.revision} ${document.other?.revision}`;
    const [{ stamp, ...saved }, before] = [await ask("read", {}), state()];
    document.receive(saved);
    if (state() !== before) this.update();
    await (stamp === this.#stamp ? this.#catchUp() : this.#check());
    this.#stamp = stamp;
  }

  async #watch(): Promise<void> {
    const connection = await this.#inTurn(() => this.#look(), true).then(
      () => undefined,
      messageOf,
    );
    if (connection !== this.trouble.connection)
      this.update(() => (this.trouble.connection = connection));
    setTimeout(() => this.#watch(), MILLISECONDS.betweenLooks);
  }
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("There is no session.");
  return session;
}
