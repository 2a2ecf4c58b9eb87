const PIXELS_A_POINT = { least: 0.6, legible: 0.75, most: 1.2 };
const SCROLLBAR = 16;

/** The picture of one metric. It reports the node or branch that is clicked to `onPick`. */
class DiagramPane {
  #pane = byId("diagram");
  #metric = null;
  #scale = null;
  #route = null;
  #picked = null;

  constructor(onPick) {
    this.#pane.addEventListener("click", ({ target }) => {
      const part = target.closest("[role=button]");
      if (part) onPick(this.#metric, { ...part.dataset });
    });
    byId("zoom-in").onclick = () => this.#zoom(this.#scale * 1.25);
    byId("zoom-out").onclick = () => this.#zoom(this.#scale / 1.25);
    byId("zoom-fit").onclick = () => this.#zoom(this.#fitting());
    byId("expand").onclick = ({ target }) => {
      target.ariaPressed = target.ariaPressed !== "true";
      this.#load();
      this.#paint();
    };
    new ResizeObserver(() => this.#zoom(this.#legible())).observe(this.#pane.parentElement);
  }

  show(metric, route, picked) {
    [this.#route, this.#picked] = [route, picked];
    if (metric !== this.#metric) {
      this.#metric = metric;
      this.#load();
    }
    this.#paint();
  }

  get #svg() {
    return this.#pane.querySelector("svg");
  }

  #load() {
    const expanded = byId(`expanded-${this.#metric}`);
    const template =
      (byId("expand").ariaPressed === "true" && expanded) || byId(`plain-${this.#metric}`);
    byId("expand").hidden = !expanded;
    this.#pane.replaceChildren(template?.content.cloneNode(true) ?? "");
    for (const part of this.#pane.querySelectorAll("[data-node], [data-from]")) {
      part.setAttribute("role", "button");
      part.setAttribute("tabindex", 0);
      part.setAttribute("aria-label", `Cases through ${nameOf(part.dataset)}`);
      if (part.dataset.from) {
        // A thin line is hard to hit.
        const target = part.querySelector("path").cloneNode();
        target.classList.add("target");
        part.append(target);
      }
    }
    this.#zoom(this.#legible());
  }

  #paint() {
    this.#svg?.classList.toggle("lighting", Boolean(this.#route));
    for (const part of this.#pane.querySelectorAll("[data-node], [data-from], [data-reader]")) {
      part.classList.toggle(
        "lit",
        Boolean(this.#route) && passesThrough(this.#route, part.dataset),
      );
      if (!part.dataset.reader) part.ariaPressed = isSamePart(this.#picked, part.dataset);
    }
  }

  #fitting() {
    const { width, height } = this.#svg?.viewBox.baseVal ?? {};
    const { offsetWidth, offsetHeight } = this.#pane;
    return Math.min((offsetWidth - 2) / width, (offsetHeight - 2) / height, PIXELS_A_POINT.most);
  }

  /** A tall diagram scrolls before its text gets too small, and a wide one only later. */
  #legible() {
    const across = (this.#pane.offsetWidth - SCROLLBAR) / this.#svg?.viewBox.baseVal.width;
    return Math.max(
      this.#fitting(),
      Math.min(across, PIXELS_A_POINT.legible),
      PIXELS_A_POINT.least,
    );
  }

  #zoom(scale) {
    const [svg, pane] = [this.#svg, this.#pane];
    if (!svg) return;
    this.#scale = Math.min(Math.max(scale, 0.05), 4);
    svg.setAttribute("width", svg.viewBox.baseVal.width * this.#scale);
    svg.setAttribute("height", svg.viewBox.baseVal.height * this.#scale);
    pane.scrollLeft = (pane.scrollWidth - pane.clientWidth) / 2;
  }
}

function nameOf(part) {
  return part.node?.replace(" -> ", " → ") ?? `${part.from} → ${part.branch}`;
}

function isSamePart(first, second) {
  return Boolean(first) && ["node", "from", "branch"].every((key) => first[key] === second[key]);
}
