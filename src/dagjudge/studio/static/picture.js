// The diagram: fitted to its pane, zoomed, and with nodes that lead to their lines.
import { byId, element, prose } from "./page.js";

const MARGIN = 24;
const [SMALLEST_FIT, LARGEST_FIT] = [0.75, 1.5];

export class Picture {
  #pane = byId("diagram");
  #zoom = 1;

  constructor(goToLine) {
    const follow = ({ target }) => {
      const node = target.closest("[data-line]");
      if (node) goToLine(Number(node.dataset.line));
    };
    this.#pane.onclick = follow;
    this.#pane.onkeydown = (event) => {
      if (event.key !== "Enter" || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      follow(event);
    };
    byId("zoom-in").onclick = () => this.#resize(Math.min(this.#zoom * 1.25, 8));
    byId("zoom-out").onclick = () => this.#resize(Math.max(this.#zoom / 1.25, 0.1));
    byId("zoom-fit").onclick = () => this.#resize(1);
    new ResizeObserver(() => this.#resize(this.#zoom)).observe(this.#pane.parentElement);
  }

  show({ svg, error }) {
    this.#pane.classList.remove("stale");
    byId("diagram-note").textContent = "";
    if (error) return this.#pane.replaceChildren(element("p", {}, prose(error)));
    const drawn = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
    for (const node of drawn.querySelectorAll("[data-line]")) node.tabIndex = 0;
    this.#pane.replaceChildren(drawn);
    this.#resize(this.#zoom);
  }

  /** The last diagram stays while the text is between two working states. */
  fade() {
    if (!this.#pane.querySelector("svg")) return this.show({ error: "Fix the errors to see it." });
    this.#pane.classList.add("stale");
    byId("diagram-note").textContent = "The last version that compiled";
  }

  #resize(zoom) {
    this.#zoom = zoom;
    const svg = this.#pane.querySelector("svg");
    if (!svg) return;
    const { width, height } = svg.viewBox.baseVal;
    const across = (this.#pane.offsetWidth - MARGIN) / width;
    const down = (this.#pane.offsetHeight - MARGIN) / height;
    // A tall diagram scrolls before its text gets too small to read.
    const scale = zoom * Math.min(across, Math.max(down, SMALLEST_FIT), LARGEST_FIT);
    Object.assign(svg.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  }
}
