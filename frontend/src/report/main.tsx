// The summary, the analyses and the rules are plain HTML. This adds the cases, or the flips.
import { render } from "preact";
import { restoreTheme, switchTheme } from "../shared/page";
import { prepareSearch } from "./data";
import { Explorer } from "./Explorer";
import { Flips } from "./Flips";

restoreTheme();
document.getElementById("theme")?.addEventListener("click", switchTheme);
// The address names the chosen case, so a link to a section leaves it as it is.
for (const link of document.querySelectorAll<HTMLAnchorElement>("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.hash)?.scrollIntoView();
  });
}
const section = document.getElementById("cases");
if (section) {
  render(<Explorer section={section} />, section);
  setTimeout(prepareSearch, 500);
}
const flips = document.getElementById("flips");
if (flips) render(<Flips section={flips} />, flips);
