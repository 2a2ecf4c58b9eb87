// The source, as a view of the document's text. Its colours and problems come from the real compiler.
import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  type CompletionContext,
  moveCompletionSelection,
} from "@codemirror/autocomplete";
import { defaultKeymap, indentWithTab } from "@codemirror/commands";
import {
  bracketMatching,
  type IndentContext,
  indentOnInput,
  indentService,
} from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightActiveLine,
  hoverTooltip,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { type ComponentChild, h, render } from "preact";
import { Prose } from "../shared/Text";
import { ask } from "./api";
import { hunksOf, linesOf } from "./merge";
import type { Checked, Help } from "./types";

const recolour = StateEffect.define<DecorationSet>();
const colours = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, { effects, changes }) =>
    effects.find((effect) => effect.is(recolour))?.value ?? marks.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

function element(content: ComponentChild): HTMLElement {
  const holder = document.createElement("div");
  render(content, holder);
  return holder;
}

const helpOf = ({ code, prose }: Help): HTMLElement =>
  element(h("div", { class: "help" }, code && h("pre", null, code), h(Prose, { text: prose })));

async function completions(context: CompletionContext) {
  if (!context.explicit && !context.matchBefore(/[\p{XID_Continue}.]$/u)) return null;
  const request = { text: context.state.doc.toString(), offset: context.pos };
  const [from, found] = await ask("complete", request).catch(() => []);
  const options = found?.map((option, rank) => ({
    label: option.name,
    // A signature or a form starts with the word itself.
    detail: option.code.startsWith(option.name)
      ? option.code.slice(option.name.length) || option.role
      : option.role,
    sortText: String(rank).padStart(4, "0"),
    info: option.prose ? () => helpOf(option) : undefined,
  }));
  return from !== undefined && options ? { from, options, validFor: /^\p{XID_Continue}*$/u } : null;
}

const hovering = hoverTooltip(async ({ state }, offset) => {
  const request = { text: state.doc.toString(), offset };
  const help = await ask("hover", request).catch(() => null);
  if (!help?.code && !help?.prose) return null;
  return { pos: offset, above: true, create: () => ({ dom: helpOf(help) }) };
});

/** A line goes one step further in after an open bracket, and a closing one goes back. */
function indentation(context: IndentContext, position: number): number {
  const { doc } = context.state;
  const start = context.simulatedBreak === position ? position : doc.lineAt(position).from;
  const above = doc.sliceString(0, start).trimEnd().split("\n").at(-1) ?? "";
  const opens = /[{[(]\s*(#[^"]*)?$/.test(above);
  const closes = /^\s*[}\])]/.test(context.textAfterPos(position));
  return Math.max(0, above.search(/\S|$/) + context.unit * (Number(opens) - Number(closes)));
}

export class Editor {
  readonly view: EditorView;

  constructor(text: string, onType: (text: string) => void) {
    const extensions = [
      lintGutter(),
      lineNumbers(),
      highlightActiveLine(),
      bracketMatching(),
      closeBrackets(),
      indentOnInput(),
      indentService.of(indentation),
      // Enter takes a completion only once an arrow has chosen it. Tab takes the first.
      autocompletion({ override: [completions], icons: false, selectOnOpen: false }),
      hovering,
      keymap.of([
        { key: "Mod-Enter", run: () => true },
        {
          key: "Tab",
          run: (view) =>
            acceptCompletion(view) ||
            (moveCompletionSelection(true)(view) && acceptCompletion(view)),
        },
        indentWithTab,
        ...closeBracketsKeymap,
        ...defaultKeymap,
      ]),
      EditorState.languageData.of(() => [
        {
          commentTokens: { line: "#" },
          closeBrackets: { brackets: ["(", "["] },
          indentOnInput: /^\s*[}\])]$/,
        },
      ]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Rules", tabindex: "0" }),
      EditorView.updateListener.of((update) => {
        const isTyped = update.transactions.some(
          (each) => each.docChanged && !each.isUserEvent("set"),
        );
        if (isTyped) onType(this.text);
      }),
      colours,
    ];
    this.view = new EditorView({ doc: text, extensions });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** Replaces only what differs, so that the cursor and the colours stay. */
  set text(text: string) {
    if (text === this.text) return;
    const old = linesOf(this.text);
    const offset = (line: number) => old.slice(0, line).join("").length;
    const changes = hunksOf(old, linesOf(text)).map(({ from, to, lines }) => {
      const [was, now] = [old.slice(from, to).join(""), lines.join("")];
      let [start, end] = [0, 0];
      const most = Math.min(was.length, now.length);
      while (start < most && was[start] === now[start]) start++;
      while (start + end < most && was.at(-1 - end) === now.at(-1 - end)) end++;
      return {
        from: offset(from) + start,
        to: offset(to) - end,
        insert: now.slice(start, now.length - end),
      };
    });
    this.view.dispatch({ changes, userEvent: "set" });
  }

  /** Puts the cursor there, and leaves the focus where it is. */
  goTo(offset: number): void {
    const anchor = Math.min(offset, this.view.state.doc.length);
    this.view.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "center" }),
    });
  }

  goToLine(number: number): void {
    const line = this.view.state.doc.line(Math.min(number, this.view.state.doc.lines));
    this.goTo(line.from + line.text.search(/\S|$/));
  }

  annotate({ colours, problems }: Checked): void {
    const marks = colours.map(([from, to, kind]) =>
      Decoration.mark({ class: kind }).range(from, to),
    );
    const diagnostics = problems.map((problem) => ({
      ...problem,
      from: problem.span[0],
      to: problem.span[1],
      renderMessage: () => element(h(Prose, { text: problem.message })),
    }));
    this.view.dispatch(setDiagnostics(this.view.state, diagnostics), {
      effects: recolour.of(Decoration.set(marks, true)),
    });
  }
}
