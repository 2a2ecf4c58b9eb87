// Joins the parts. A lit path and a result are shown only for the text and case that gave them.
import { Editor } from "./editor.js";
import { FileLink } from "./file.js";
import { ask, attempt, byId, notify } from "./page.js";
import { Picture } from "./picture.js";
import { Trial } from "./trial.js";

const MILLISECONDS_OF_QUIET = 120;
const HINT = "Try the case to see its score, and its path in the diagram.";

async function start() {
  const [about, base] = await Promise.all([ask("start"), ask("read")]);
  const editor = new Editor(base.text, textChanged);
  const file = new FileLink(editor, base);
  const picture = new Picture((line) => editor.goToLine(line));
  const trial = new Trial(about, forgetResult);
  let checks = 0; // Replies to all but the latest check are dropped.
  let changes = 0; // So is the result of a trial that began before a change.
  let shown = null; // The diagram of the text, without a path.
  let isLit = false;
  let isTrying = false;
  let timer;

  function textChanged() {
    file.show();
    notify("format");
    forgetResult();
    clearTimeout(timer);
    timer = setTimeout(check, MILLISECONDS_OF_QUIET);
  }

  function forgetResult() {
    changes++;
    trial.showHint(HINT);
    if (isLit) picture.show(shown);
    isLit = false;
  }

  function check() {
    return attempt("check", async () => {
      const [turn, text, metric] = [++checks, editor.text, byId("metric").value || null];
      const reply = await ask("check", { text, metric });
      if (turn !== checks || text !== editor.text) return;
      editor.annotate(reply);
      const isBroken = reply.problems.some((problem) => problem.severity === "error");
      // A syntax error can hide the chosen metric for a moment, which must not lose the choice.
      if (isBroken && metric && metric !== reply.metric) {
        delete reply.diagram;
      } else {
        byId("metric").replaceChildren(...reply.metrics.map((name) => new Option(name)));
        byId("metric").value = reply.metric;
      }
      byId("metric").hidden = !byId("metric").length;
      byId("try").disabled = isBroken || !reply.diagram;
      // An imported file may have changed, with the same text here.
      const isSame = JSON.stringify(reply.diagram) === JSON.stringify(shown);
      if (isLit && !isSame) forgetResult();
      shown = reply.diagram;
      if (shown) trial.prepare(shown);
      if (!shown && isBroken) picture.fade();
      else if (!isLit) picture.show(shown ?? { error: "Write a `metric` to see its diagram." });
    });
  }

  async function tryCase() {
    if (isTrying || byId("try").disabled) return;
    forgetResult();
    const turn = changes;
    trial.showHint("Trying…");
    byId("try").ariaBusy = isTrying = true;
    try {
      const request = { text: editor.text, metric: byId("metric").value, ...trial.request };
      const { diagram, result } = await ask("measure", request);
      if (turn !== changes) return;
      await check();
      if (turn !== changes || !shown) return;
      isLit = true;
      picture.show(diagram);
      trial.showResult(result);
    } catch (error) {
      if (turn === changes) trial.showError(error);
    } finally {
      byId("try").ariaBusy = isTrying = false;
    }
  }

  function format() {
    return attempt("format", async () => {
      const { text } = editor;
      const reply = await ask("format", { text });
      if (text === editor.text) editor.text = reply.text;
    });
  }

  byId("name").textContent = about.name;
  document.title = `${about.name} · dagjudge studio`;
  byId("try").onclick = tryCase;
  byId("format").onclick = format;
  byId("metric").onchange = () => {
    forgetResult();
    check();
  };
  addEventListener("focus", check);
  addEventListener("keydown", (event) => {
    const isCommand = event.ctrlKey || event.metaKey;
    // By its place too, since under a Korean or Russian layout the key is no "s".
    if (isCommand && (event.key === "s" || event.code === "KeyS")) file.save();
    else if (isCommand && event.key === "Enter") tryCase();
    else if (event.shiftKey && event.altKey && event.code === "KeyF") format();
    else return;
    event.preventDefault();
  });
  await Promise.all([trial.load(), check()]);
}

addEventListener("hashchange", () => location.reload());
attempt("start", start);
