const ROW_HEIGHT = 52;
const SPARE_ROWS = 6;

/** The case list. Only the rows in view exist, so its length costs nothing. */
class CaseList {
  #list = byId("list");
  #rows = byId("rows");
  #entries = [];
  #chosen = -1;

  constructor(onChoose) {
    this.#list.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#list);
    this.#list.addEventListener("click", ({ target }) => {
      const row = target.closest(".row");
      if (row) onChoose(this.#entries[row.ariaPosInSet - 1].item);
    });
    this.#list.addEventListener("keydown", (event) => {
      const [page, all] = [Math.floor(this.#list.clientHeight / ROW_HEIGHT), this.#entries.length];
      const moves = {
        ArrowDown: 1,
        j: 1,
        ArrowUp: -1,
        k: -1,
        PageDown: page,
        PageUp: -page,
        End: all,
        Home: -all,
      };
      if (!(event.key in moves) || !all || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      onChoose(this.#entries[Math.min(Math.max(this.#chosen + moves[event.key], 0), all - 1)].item);
    });
  }

  /** Each entry is a case, `item`, with the `outcome` and `headline` to show for it. */
  fill(entries) {
    this.#entries = entries;
    this.#rows.style.height = `${entries.length * ROW_HEIGHT}px`;
    this.#list.scrollTop = 0;
  }

  choose(item) {
    this.#chosen = this.#entries.findIndex((entry) => entry.item === item);
    if (this.#chosen >= 0) {
      const [top, list] = [this.#chosen * ROW_HEIGHT, this.#list];
      list.scrollTop = Math.min(
        top,
        Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight),
      );
      list.setAttribute("aria-activedescendant", `row-${this.#chosen}`);
    } else {
      this.#list.removeAttribute("aria-activedescendant");
    }
    this.#draw();
  }

  #draw() {
    const first = Math.max(0, Math.floor(this.#list.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const count = Math.ceil(this.#list.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
    const shown = this.#entries.slice(first, first + count);
    this.#rows.replaceChildren(...shown.map((entry, offset) => this.#row(entry, first + offset)));
  }

  #row({ item, outcome, headline }, place) {
    const row = element(
      "div",
      {
        id: `row-${place}`,
        class: `row ${outcome}`,
        role: "option",
        "aria-selected": place === this.#chosen,
        "aria-posinset": place + 1,
        "aria-setsize": this.#entries.length,
      },
      sign(outcome),
      element("b", "", item.id),
      element("span", "score", headline),
      element("small", "", item.preview),
    );
    Object.assign(row.style, { top: `${place * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
    return row;
  }
}
