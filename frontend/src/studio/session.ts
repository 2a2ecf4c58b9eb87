// The text being edited, and what the compiler says of it. Every change of the text passes here.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { ask, messageOf } from "./api";
import { Editor } from "./editor";
import { draftOf, FileLink } from "./file";
import type { Checked, Chosen, Gesture, MetricForm, Saved, Shown, Start } from "./types";

const MILLISECONDS = { afterTyping: 150, betweenLooks: 600 };

export class Session {
  readonly start: Start;
  readonly editor: Editor;
  readonly file: FileLink;
  checked: Checked | undefined;
  /** The metric on the diagram. It stays while a syntax error hides it from the compiler. */
  shown: Shown | undefined;
  /** The node in the form. Without one, the form is the metric's. */
  node: string | undefined;
  /** Why the server cannot be reached, and why the user's last action failed. */
  trouble: { connection?: string; action?: string } = {};
  /** How many times another metric has been opened. */
  openings = 0;
  onChange: () => void = () => undefined;
  #checkedText = "";
  #metric: string | undefined;
  #arguments = new Map<string, string>();
  #renamed = new Map<string, string>();
  #queue: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(start: Start, saved: Saved) {
    const draft = draftOf(start.file);
    this.start = start;
    this.editor = new Editor(draft?.base.text ?? saved.text, () => this.#onEdit());
    this.file = new FileLink(this.editor, draft?.base ?? saved, start.file);
    if (draft) this.editor.text = draft.text;
    void this.#watch();
  }

  /** The form and the diagram are about to change. */
  get isBusy(): boolean {
    return this.#waiting > 0 || this.#checkedText !== this.editor.text;
  }

  get isStale(): boolean {
    return this.shown !== (this.checked?.shown ?? undefined);
  }

  get arguments(): string {
    return this.#arguments.get(this.shown?.name ?? "") ?? "";
  }

  set arguments(text: string) {
    this.#arguments.set(this.shown?.name ?? "", text);
    this.onChange();
  }

  /** What to run, unless the metric has errors. Results hold for as long as `version` does. */
  get runnable(): { chosen: Chosen; version: string } | undefined {
    const shown = this.checked?.shown;
    if (!shown?.version) return undefined;
    const chosen = { text: this.#checkedText, metric: shown.name, arguments: this.arguments };
    return { chosen, version: JSON.stringify([shown.version, shown.name, this.arguments]) };
  }

  open(metric: string): Promise<void> {
    return this.#inTurn(async () => {
      [this.#metric, this.node] = [metric, undefined];
      this.openings++;
      await this.#check();
    });
  }

  select(node: string | undefined): void {
    this.node = node;
    const form = this.shown?.form.nodes.find(({ name }) => name === node);
    if (form && this.shown?.isEditable) this.editor.goToLine(form.line);
    this.onChange();
  }

  /** The name that a node has now, if an edit that was waiting has renamed it. */
  nameOf(node: string): string {
    return this.#renamed.get(node) ?? node;
  }

  /** One step of the undo history. It is planned in its turn, from the form as it is by then. */
  edit(
    plan: Gesture[] | ((form: MetricForm) => Gesture[]),
    then?: { node?: string; metric?: string },
  ): Promise<void> {
    const metric = this.shown?.name;
    return this.#inTurn(async () => {
      if (this.#checkedText !== this.editor.text) await this.#check();
      const gestures = Array.isArray(plan) ? plan : this.shown ? plan(this.shown.form) : [];
      await this.#rewrite("edit", {
        text: this.editor.text,
        metric: this.shown?.name ?? metric ?? "",
        gestures,
      });
      for (const { edit, node, values } of gestures) {
        if (edit === "rename" && node && values?.[0]) this.#renamed.set(node, values[0]);
      }
      this.#metric = then?.metric ?? this.#metric;
      await this.#check(() => (this.node = then ? then.node : this.node && this.nameOf(this.node)));
    });
  }

  /** Makes a request that gives new text, as one step of the undo history. */
  rewrite(name: string, body: (text: string) => object): Promise<void> {
    return this.#inTurn(async () => {
      await this.#rewrite(name, body(this.editor.text));
      await this.#check();
    });
  }

  save(): Promise<void> {
    return this.#inTurn(() => this.file.save());
  }

  /** For an action that has no place of its own to say why it failed. */
  attempt(action: Promise<unknown>): void {
    const settle = (message?: string) => {
      this.trouble.action = message;
      this.onChange();
    };
    action.then(
      () => settle(),
      (error) => settle(messageOf(error)),
    );
  }

  async #rewrite(name: string, body: object): Promise<void> {
    const before = this.editor.text;
    const { text } = await ask<{ text: string }>(name, body);
    if (this.editor.text !== before) throw new Error("The text changed meanwhile. Try again.");
    this.editor.text = text;
  }

  #inTurn(action: () => Promise<void>): Promise<void> {
    this.#waiting++;
    this.onChange();
    const turn = this.#queue.then(action).finally(() => {
      if (!--this.#waiting) this.#renamed.clear();
      this.onChange();
    });
    this.#queue = turn.catch(() => undefined);
    return turn;
  }

  #onEdit(): void {
    this.file.keepDraft();
    clearTimeout(this.#timer);
    const check = async () => (this.#checkedText === this.editor.text ? undefined : this.#check());
    // If the server is away, `#watch` says so, and checks when it is back.
    this.#timer = setTimeout(
      () => this.#inTurn(check).catch(() => undefined),
      MILLISECONDS.afterTyping,
    );
    this.onChange();
  }

  async #check(before?: () => void): Promise<void> {
    const { text } = this.editor;
    const checked = await ask<Checked>("check", { text, metric: this.#metric ?? null });
    before?.();
    [this.checked, this.#checkedText] = [checked, text];
    const isHidden =
      !checked.isParsed && this.#metric !== undefined && checked.shown?.name !== this.#metric;
    if (isHidden) checked.shown = null;
    else this.shown = checked.shown ?? undefined;
    this.#metric = this.shown?.name;
    if (text === this.editor.text) this.editor.annotate(checked);
  }

  async #watch(): Promise<void> {
    const state = () =>
      JSON.stringify([this.trouble.connection, this.file.other?.revision, this.file.isEdited]);
    const [before, stamp] = [state(), this.file.stamp];
    try {
      await this.file.look();
      if (this.trouble.connection || stamp !== this.file.stamp)
        await this.#inTurn(() => this.#check());
      this.trouble.connection = undefined;
    } catch (error) {
      this.trouble.connection = messageOf(error);
    }
    if (state() !== before) this.onChange();
    setTimeout(() => this.#watch(), MILLISECONDS.betweenLooks);
  }
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("There is no session.");
  return session;
}
