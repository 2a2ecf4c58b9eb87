import { useState } from "preact/hooks";
import { switchTheme } from "../shared/page";
import { classes } from "../shared/words";
import { nameIn } from "./address";
import { Dialog } from "./Dialog";
import { useSession } from "./session";
import { Starters } from "./Starters";

export function Header({ hasSource, onSource }: { hasSource: boolean; onSource: () => void }) {
  const session = useSession();
  const { document, checked, shown } = session;
  const [isAdding, setAdding] = useState(false);
  const metrics = checked?.metrics.length ? checked.metrics : shown ? [shown.name] : [];
  const errors = checked?.problems.filter(({ severity }) => severity === "error") ?? [];
  const isBroken = (name: string) => errors.some(({ at }) => nameIn(at, "metric") === name);
  const saved = errors.length ? "Saved, with errors" : "Saved";
  return (
    <header class="bar">
      <span class="brand">
        <svg viewBox="0 0 24 24" width="22" height="22" aria-hidden="true">
          <path d="M12 5 5.5 18M12 5l6.5 13" stroke="#8a93a6" stroke-width="2" />
          <circle cx="12" cy="5" r="4" fill="#5b5bf0" />
          <circle cx="5.5" cy="18.5" r="3.6" fill="#16a46a" />
          <circle cx="18.5" cy="18.5" r="3.6" fill="#e5484d" />
        </svg>
        dagjudge
      </span>
      <h1>{session.start.name}</h1>
      {metrics.length > 0 && (
        <div class="buttons">
          <select
            id="metric"
            aria-label="Metric"
            value={shown?.name}
            onChange={(event) => session.attempt(session.open(event.currentTarget.value))}
          >
            {metrics.map((name) => (
              <option value={name}>
                {name}
                {isBroken(name) && " (has errors)"}
              </option>
            ))}
          </select>
          <button onClick={() => setAdding(true)}>New metric</button>
        </div>
      )}
      <div class="buttons last">
        <small id="saved" role="status" class={classes(document.isUnsaved && "unsaved")}>
          {document.isUnsaved ? "Unsaved" : document.base.revision ? saved : "New file"}
        </small>
        <button title="Ctrl+Z" disabled={!document.canUndo} onClick={() => session.perform("undo")}>
          Undo
        </button>
        <button
          title="Ctrl+Shift+Z"
          disabled={!document.canRedo}
          onClick={() => session.perform("redo")}
        >
          Redo
        </button>
        <button
          title="Go back to the saved file. Undo brings the edits back."
          disabled={!document.isUnsaved}
          onClick={() => session.perform("discard")}
        >
          Discard edits
        </button>
        <button id="source" aria-pressed={hasSource} onClick={onSource}>
          Source
        </button>
        <button
          id="save"
          class="primary"
          title="Ctrl+S"
          disabled={Boolean(document.other)}
          onClick={() => session.attempt(session.save())}
        >
          Save
        </button>
        <button class="icon" aria-label="Switch between light and dark" onClick={switchTheme}>
          ◐
        </button>
      </div>
      {isAdding && (
        <Dialog title="New metric" onClose={() => setAdding(false)}>
          <Starters onDone={() => setAdding(false)} />
        </Dialog>
      )}
    </header>
  );
}
