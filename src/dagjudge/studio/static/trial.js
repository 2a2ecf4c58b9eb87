// The case that is tried: one of the file's, with any edits, or one typed here.
import { ask, byId, element, prose } from "./page.js";

export class Trial {
  #fields = {};
  #edits = {};
  #needed = [];

  constructor({ cases, more }, onChange) {
    this.onChange = onChange;
    const options = cases.map((title, index) => new Option(title, index));
    const note = `Only the first ${cases.length} cases are listed`;
    if (more) options.push(element("option", { disabled: true }, note));
    byId("case").append(...options, new Option("New case", ""));
    byId("case").onchange = () => this.load();
    byId("arguments").oninput = onChange;
    byId("add").onchange = ({ target: { value } }) => {
      this.#needed.push(value);
      this.#layOut();
      byId("fields").querySelector(`[name=${value}]`).focus();
    };
  }

  get request() {
    const [chosen, input] = [byId("case").value, byId("arguments")];
    return {
      index: chosen ? Number(chosen) : null,
      edits: this.#edits,
      arguments: input.parentElement.hidden ? "" : input.value,
    };
  }

  async load() {
    const { index } = this.request;
    [this.#fields, this.#edits] = [{}, {}];
    byId("fields").replaceChildren();
    this.onChange();
    try {
      const { fields } = await ask("case", { index });
      if (index === this.request.index) this.#fields = fields;
    } catch (error) {
      this.showError(error);
    }
    this.#layOut();
  }

  /** Offers what this metric reads, and says whom trying it would ask. */
  prepare({ fields, parameters, judges = [] }) {
    this.#needed = fields;
    this.#layOut();
    byId("arguments").parentElement.hidden = !parameters.length;
    byId("arguments").placeholder = parameters.map((name) => `${name} = …`).join(", ");
    byId("judges").textContent = judges.length ? `May ask ${judges.join(", ")}` : "Needs no judge";
  }

  showHint(text) {
    byId("result").replaceChildren(element("p", { className: "quiet" }, text));
  }

  showError({ message }) {
    byId("result").replaceChildren(element("p", { className: "error" }, prose(message)));
  }

  showResult({ verdict, score, facts, reason }) {
    const headline = element(
      "div",
      { className: "headline" },
      element("span", { className: `pill ${verdict}` }, verdict),
      element("b", {}, score),
      element("span", { className: "quiet" }, facts),
    );
    byId("result").replaceChildren(headline, element("p", {}, prose(reason)));
  }

  /** Only adds, so that nothing typed is lost when the rules change. */
  #layOut() {
    const absent = [];
    for (const [name, field] of Object.entries(this.#fields)) {
      if (byId("fields").querySelector(`[name=${name}]`)) continue;
      if (field.text === null && !this.#needed.includes(name)) absent.push(new Option(name));
      else byId("fields").append(this.#row(name, field));
    }
    byId("add").replaceChildren(element("option", { hidden: true }, "Add field"), ...absent);
  }

  #row(name, { text, json }) {
    const placeholder = text === "" ? "Empty text" : `Not given${json ? " (takes JSON)" : ""}`;
    const input = element("textarea", { name, value: text ?? "", placeholder, spellcheck: false });
    input.classList.toggle("json", json);
    input.oninput = () => {
      this.#edits[name] = input.value;
      if (!json) input.placeholder = "Empty text";
      this.onChange();
    };
    return element("label", {}, element("span", {}, name), input);
  }
}
