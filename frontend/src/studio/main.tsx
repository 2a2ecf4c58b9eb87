import { render } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { Prose } from "../shared/Text";
import { ask, messageOf } from "./api";
import { Document } from "./document";
import { Drafts } from "./drafts";
import { Header } from "./Header";
import { Notices } from "./Notices";
import { Session, SessionContext } from "./session";
import { Workbench } from "./Workbench";

function onKey(event: KeyboardEvent, session: Session): void {
  const target = event.target as HTMLElement;
  const click = (id: string) => document.getElementById(id)?.click();
  const hasControl = event.ctrlKey || event.metaKey;
  const key = event.key.toLowerCase();
  // A field has its own history until its text is in the file.
  const hasOwnHistory = target.closest("[data-changed], .typing, dialog, .labelling");
  if (hasControl && key === "s") click("save");
  else if (hasControl && key === "enter") click("try");
  else if (event.shiftKey && event.altKey && event.code === "KeyF") click("format");
  else if (hasControl && ["z", "y"].includes(key) && !hasOwnHistory)
    session.perform(key === "y" || event.shiftKey ? "redo" : "undo");
  else return;
  event.preventDefault();
}

/** The second click of a double click would land on whatever has moved into that place. */
function onClick(event: MouseEvent): void {
  const button = (event.target as Element).closest(".form button, dialog button");
  if (event.detail > 1 && button) event.stopPropagation();
}

function Studio({ session }: { session: Session }) {
  const [, setChanges] = useState(0);
  const [hasSource, setSource] = useState(localStorage.getItem("source") === "true");
  useLayoutEffect(() => {
    session.onChange = () => setChanges((count) => count + 1);
    addEventListener("keydown", (event) => onKey(event, session));
    addEventListener("click", onClick, { capture: true });
  }, []);
  const show = (isShown: boolean) => {
    localStorage.setItem("source", String(isShown));
    setSource(isShown);
  };
  return (
    <SessionContext.Provider value={session}>
      <Header hasSource={hasSource} onSource={() => show(!hasSource)} />
      <main aria-busy={session.isBusy || !session.checked}>
        <Notices />
        <Workbench key="workbench" hasSource={hasSource} showSource={() => show(true)} />
      </main>
    </SessionContext.Provider>
  );
}

// A new token belongs to a new start, which may have other cases. The unsaved text is kept.
addEventListener("hashchange", () => location.reload());
try {
  const start = await ask("start", {});
  const drafts = new Drafts(start.file);
  const [draft, { text, revision }] = await Promise.all([drafts.open(), ask("read", {})]);
  const session = new Session(start, new Document({ text, revision }, draft), drafts);
  document.title = `${start.name} · dagjudge studio`;
  render(<Studio session={session} />, document.body);
} catch (error) {
  render(
    <p id="notice" class="notice" role="alert">
      <Prose text={messageOf(error)} />
    </p>,
    document.body,
  );
}
