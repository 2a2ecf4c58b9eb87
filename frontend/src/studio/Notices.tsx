import { useState } from "preact/hooks";
import { Prose } from "../shared/Text";
import { counted, printable } from "../shared/words";
import { find, nameIn } from "./address";
import { Clash } from "./Clash";
import { Dialog } from "./Dialog";
import { Broken } from "./forms/Field";
import { Breakage, useSession } from "./session";

/** What stands between the page and the file, and what the user can do about it. */
export function Notices() {
  const session = useSession();
  const { connection, action } = session.trouble;
  const { other } = session.document;
  const dismiss = () => session.update(() => (session.trouble.action = undefined));
  return (
    <>
      {connection && <Disconnected message={connection} />}
      {action instanceof Breakage ? (
        <Dialog title="This would break the file" onClose={dismiss}>
          <div
            class="form"
            onClickCapture={({ target }) => target instanceof HTMLButtonElement && dismiss()}
          >
            <Broken breakage={action}>
              <button>Cancel</button>
            </Broken>
          </div>
        </Dialog>
      ) : (
        action &&
        !connection && (
          <p class="notice heading" role="alert">
            <Prose text={action.message} />
            <button class="link" onClick={dismiss}>
              Dismiss
            </button>
          </p>
        )
      )}
      {session.drafts.others > 0 && (
        <p class="notice heading">
          This file has {counted(session.drafts.others, "more unsaved draft")}.
          <a
            class="link"
            href={location.href}
            target="_blank"
            rel="noopener"
            onClick={() => session.update(() => session.drafts.others--)}
          >
            Open in a new tab
          </a>
        </p>
      )}
      {other && <Clash key={other.revision} />}
      <Unapplied />
    </>
  );
}

function Disconnected({ message }: { message: string }) {
  const session = useSession();
  const [problem, setProblem] = useState("");
  const carry = (address: string) => {
    try {
      session.drafts.carryTo(address);
    } catch (error) {
      setProblem((error as Error).message);
    }
  };
  return (
    <p id="notice" class="notice heading" role="alert">
      <Prose text={problem || message} />
      <input
        aria-label="New address"
        placeholder="Paste its new address here, to go on with this text"
        onChange={(event) => carry(event.currentTarget.value)}
      />
    </p>
  );
}

/** Typed text whose input is not on the screen, so that none is out of sight. */
function Unapplied() {
  const session = useSession();
  const { document, checked, refusals } = session;
  const own = document.typed.filter(
    (typed) => refusals.get(typed) !== null && !session.onScreen.has(typed),
  );
  if (!own.length || !checked) return null;
  return (
    <section class="notice unapplied" aria-label="Text that is not in the file">
      {own.map((typed) => {
        const isGone = !find(checked.file, typed.at)?.inputs[typed.input];
        const owner = typed.at.filter((step) => !step.startsWith("setting ")).join(", ");
        const show = async () => {
          await session.open(nameIn(typed.at, "metric") ?? session.shown?.name ?? "");
          session.select(nameIn(typed.at, "node"));
          globalThis.document.querySelector<HTMLElement>(".side [data-key=edit]")?.click();
        };
        return (
          <div class="heading">
            <span>
              <b>{printable(typed.label)}</b> of {printable(owner)}{" "}
              {isGone
                ? "has no place, since that is no longer in the file:"
                : "is not in the file yet:"}
            </span>
            <pre class="text">{printable(typed.text)}</pre>
            {!isGone && <button onClick={() => session.attempt(show())}>Show</button>}
            <button onClick={() => session.update(() => document.drop(typed))}>Discard</button>
          </div>
        );
      })}
    </section>
  );
}
