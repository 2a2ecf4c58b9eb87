// Keeps the editor and the file in step. Neither's text is dropped unless the user says so.
import { ask, attempt, byId } from "./page.js";

const MILLISECONDS_BETWEEN_LOOKS = 600;

export class FileLink {
  /** The revision that the editor's text started from. */
  #base;
  /** A later one that the user has yet to decide about. */
  #other = null;
  #queue = Promise.resolve();

  constructor(editor, base) {
    this.editor = editor;
    this.#base = base;
    byId("save").onclick = () => this.save();
    byId("mine").onclick = () => this.save(this.#other);
    byId("theirs").onclick = () => this.#adopt(this.#other);
    addEventListener("beforeunload", (event) => this.#isEdited && event.preventDefault());
    this.#watch();
  }

  get #isEdited() {
    return this.editor.text !== this.#base.text;
  }

  show() {
    const isGone = this.#other?.revision === null;
    byId("saved").textContent = this.#isEdited || this.#other ? "Unsaved" : "Saved";
    byId("saved").className = this.#isEdited || this.#other ? "warning" : "";
    byId("save").disabled = !this.#isEdited || !!this.#other;
    byId("conflict").hidden = !this.#other;
    byId("theirs").hidden = isGone;
    byId("mine").textContent = isGone ? "Save it again" : "Overwrite with mine";
    byId("conflict-text").textContent = isGone
      ? "The file was moved or deleted."
      : "Another program changed the file while you were editing here.";
  }

  save(replaced) {
    return this.#inTurn("save", async () => {
      const { text } = this.editor;
      try {
        const saved = await ask("save", { text, revision: (replaced ?? this.#base).revision });
        [this.#base, this.#other] = [{ text, ...saved }, null];
        this.show();
      } catch (error) {
        if (error.status !== 409) throw error;
        await this.#look();
      }
    });
  }

  /** One at a time, or a look could mistake a save for another program's change. */
  #inTurn(work, action) {
    return (this.#queue = this.#queue.then(() => attempt(work, action)));
  }

  async #watch() {
    await this.#inTurn("read", () => this.#look());
    setTimeout(() => this.#watch(), MILLISECONDS_BETWEEN_LOOKS);
  }

  async #look() {
    const found = await ask("read");
    this.#other = found.revision === this.#base.revision ? null : found;
    const losesNothing = !this.#isEdited || found.text === this.editor.text;
    if (this.#other && found.revision !== null && losesNothing) this.#adopt(found);
    this.show();
  }

  #adopt(found) {
    [this.#base, this.#other] = [found, null];
    this.editor.text = found.text;
    this.show();
  }
}
