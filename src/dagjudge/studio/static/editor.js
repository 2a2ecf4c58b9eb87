// The source. Its colours and problems come from the studio, which has the real lexer and compiler.
import * as cm from "./codemirror.js";
import { ask, byId, element, prose } from "./page.js";

const recolour = cm.StateEffect.define();
const colours = cm.StateField.define({
  create: () => cm.Decoration.none,
  update: (marks, { effects, changes }) =>
    effects.find((effect) => effect.is(recolour))?.value ?? marks.map(changes),
  provide: (field) => cm.EditorView.decorations.from(field),
});
const WORD = /^\p{XID_Continue}*$/u;

async function completions(context) {
  if (!context.explicit && !context.matchBefore(/[\p{XID_Continue}.]$/u)) return null;
  const request = { text: context.state.doc.toString(), offset: context.pos };
  const { from, options } = await ask("complete", request);
  const described = options.map(({ info, ...option }, rank) => ({
    ...option,
    sortText: String(rank).padStart(4, "0"),
    info: info ? () => prose(info) : undefined,
  }));
  return { from, options: described, validFor: WORD };
}

/** A line goes one step further in after an open bracket, and a closing one does not. */
function indentation(context, position) {
  const above = context.lineAt(position, -1).text;
  const opens = /[{[(]\s*$/.test(above);
  const closes = /^\s*[}\])]/.test(context.textAfterPos(position));
  return Math.max(0, above.search(/\S|$/) + context.unit * (opens - closes));
}

export class Editor {
  constructor(text, onChange) {
    const extensions = [
      cm.lintGutter(),
      cm.lineNumbers(),
      cm.history(),
      cm.highlightActiveLine(),
      cm.bracketMatching(),
      cm.closeBrackets(),
      cm.indentService.of(indentation),
      cm.autocompletion({ override: [completions], icons: false }),
      cm.keymap.of([
        { key: "Mod-Enter", run: () => true },
        { key: "Tab", run: cm.acceptCompletion },
        cm.indentWithTab,
        ...cm.defaultKeymap,
        ...cm.historyKeymap,
      ]),
      cm.EditorState.languageData.of(() => [
        { commentTokens: { line: "#" }, closeBrackets: { brackets: ["(", "[", "{"] } },
      ]),
      cm.EditorView.lineWrapping,
      cm.EditorView.contentAttributes.of({ "aria-label": "Rules" }),
      cm.EditorView.updateListener.of((update) => update.docChanged && onChange()),
      colours,
    ];
    this.view = new cm.EditorView({ doc: text, extensions, parent: byId("editor") });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  /** Replaces only what differs, so that the cursor stays. It can be undone. */
  set text(text) {
    const old = this.text;
    const most = Math.min(old.length, text.length);
    let [head, tail] = [0, 0];
    while (head < most && old[head] === text[head]) head++;
    while (head + tail < most && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    const changes = {
      from: head,
      to: old.length - tail,
      insert: text.slice(head, text.length - tail),
    };
    // Without an event's name, undoing it would also undo what was typed just before.
    if (old !== text) this.view.dispatch({ changes, userEvent: "replace" });
  }

  goTo(anchor) {
    const effects = cm.EditorView.scrollIntoView(anchor, { y: "center" });
    this.view.dispatch({ selection: { anchor }, effects });
    this.view.focus();
  }

  goToLine(number) {
    const { doc } = this.view.state;
    const line = doc.line(Math.min(number, doc.lines));
    this.goTo(line.from + line.text.search(/\S|$/));
  }

  annotate({ colours, problems }) {
    const marks = colours.map(([from, to, kind]) =>
      cm.Decoration.mark({ class: kind }).range(from, to),
    );
    const diagnostics = problems.map((p) => ({ ...p, renderMessage: () => prose(p.message) }));
    this.view.dispatch(cm.setDiagnostics(this.view.state, diagnostics), {
      effects: recolour.of(cm.Decoration.set(marks, true)),
    });
    byId("problems").replaceChildren(...problems.map((problem) => this.#row(problem)));
    const counts = ["error", "warning"].flatMap((severity) => {
      const count = problems.filter((problem) => problem.severity === severity).length;
      return count ? `${count} ${severity}${count === 1 ? "" : "s"}` : [];
    });
    byId("tally").textContent = counts.join(", ") || "No problems";
    byId("tally").className = counts[0]?.match(/error|warning/)[0] ?? "";
  }

  #row({ from, severity, message }) {
    const { doc } = this.view.state;
    const onclick = () => this.goTo(Math.min(from, this.view.state.doc.length));
    const line = element("b", {}, `Line ${doc.lineAt(from).number}`);
    return element("button", { className: severity, onclick }, line, prose(message));
  }
}
