import { useState } from "preact/hooks";
import { Drafter } from "./Drafter";
import { Inserter } from "./Inserter";
import { Builder } from "./rules/Builder";
import { useSession } from "./session";
import { asName, unused } from "./spelling";
import { useReply } from "./useReply";

/** The ways to begin a metric. Each leaves a file that compiles. */
export function Starters({ onDone }: { onDone?: () => void }) {
  const session = useSession();
  const starters = useReply("starters", {}).reply ?? [];
  const [way, setWay] = useState<"rule" | "diagram" | "policy">();
  const metrics = session.checked?.metrics ?? [];
  const stem = asName(session.start.name.replace(/\.dag$/i, "")).replace(/^(?=\d|$)/, "rule_");
  const close = (isDone: boolean) => {
    setWay(undefined);
    if (isDone) onDone?.();
  };
  const begin = (text: string) =>
    session.attempt(session.rewrite(async (old) => `${old.trimEnd()}\n\n${text}`.trimStart()));
  const choice = (title: string, about: string, kind: string, onClick: () => void) => (
    <button class="choice" data-kind={kind} onClick={onClick}>
      <b>{title}</b>
      <small>{about}</small>
    </button>
  );
  return (
    <>
      <div class="choices">
        {choice(
          "A rule about tool calls",
          "Say what must hold when the agent calls a tool.",
          "check",
          () => setWay("rule"),
        )}
        {choice("From nothing", "Build the diagram one node at a time.", "use", () =>
          setWay("diagram"),
        )}
        {!metrics.length &&
          choice(
            "From a written policy",
            "Paste your policy, and the judge drafts the rules.",
            "use",
            () => setWay("policy"),
          )}
        {!metrics.length &&
          starters.map((text) =>
            choice(
              text.match(/^metric (\w+)/m)?.[1] ?? "",
              text.match(/^# (.*)/)?.[1] ?? "",
              "qag",
              () => begin(text),
            ),
          )}
      </div>
      {way === "rule" && <Builder onClose={close} />}
      {way === "diagram" && (
        <Inserter
          place={{ metric: unused(metrics.length ? "new_metric" : stem, metrics) }}
          onClose={close}
        />
      )}
      {way === "policy" && <Drafter onClose={(text) => (close(false), text && begin(text))} />}
    </>
  );
}
