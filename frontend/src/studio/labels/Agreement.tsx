import { useState } from "preact/hooks";
import { Prose } from "../../shared/Text";
import { Sign } from "../../shared/Verdict";
import { classes, printable } from "../../shared/words";
import { useSession } from "../session";
import type { Finding, Proposal } from "../types";
import { type Runnable, useJob } from "../useJob";
import { useReply } from "../useReply";
import { Working } from "../Working";
import type { Labelling } from "./LabelTab";

/** How well the rule agrees with the labels, where it does not, and a way to mend it. */
export function Agreement({
  sheet,
  labels,
  answers,
  onExample,
  runnable,
}: Labelling & { runnable: Runnable }) {
  const { rows } = useSession().start;
  const given = Object.entries(labels.given);
  const { reply: findings, error } = useReply(
    "agreement",
    given.length ? { sheet: sheet.key } : undefined,
    labels,
  );
  const wrong = given.filter(([, { agrees }]) => agrees === false);
  if (!given.length) return <p class="empty">Label some cases first.</p>;
  return (
    <div class="panel form" tabIndex={0} role="group" aria-label="Agreement">
      {findings?.map((finding) => <FindingView finding={finding} />) ?? (
        <small>
          <Prose text={error ?? "Working out the agreement…"} />
        </small>
      )}
      {wrong.length > 0 && <h3>Disagreements</h3>}
      {wrong.map(([index, { label, note }]) => (
        <div class="heading disagreement">
          <Sign outcome={sheet.briefs[Number(index)]?.outcome ?? "pending"} />
          <span>
            <b>{rows[Number(index)]?.id}</b>{" "}
            <small>
              You said {printable(answers.get(label) ?? label)}. {printable(note)}
            </small>
          </span>
          {onExample && (
            <button onClick={() => onExample(Number(index))}>Make it an example</button>
          )}
        </div>
      ))}
      {onExample && <Tuning {...runnable} />}
    </div>
  );
}

function FindingView({ finding: { title, note, table } }: { finding: Finding }) {
  const [columns, ...rows] = table;
  return (
    <section class="finding" aria-label={title}>
      <h3>{title}</h3>
      {columns && (
        <table>
          <thead>
            <tr>
              {columns.map((column) => (
                <th>{printable(column)}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr>
                {row.map((cell) => (
                  <td>{printable(cell)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {note && (
        <small>
          <Prose text={note} />
        </small>
      )}
    </section>
  );
}

function Tuning({ chosen, version }: Runnable) {
  const [most, setMost] = useState(200);
  const job = useJob("tune", () => ({ chosen, max_requests: most }), version + chosen.text, null);
  return (
    <>
      <h3>Learn from the labels</h3>
      <small>
        It looks for a better rule on half of the labels, and proposes it only if the other half
        agrees.
      </small>
      {job.since ? (
        <Working job={job} />
      ) : (
        <div class="heading budget">
          <label>
            With at most{" "}
            <input
              type="number"
              min={0}
              value={most}
              onInput={(event) =>
                setMost(Math.max(0, Math.floor(event.currentTarget.valueAsNumber) || 0))
              }
            />{" "}
            requests
          </label>
          <button class="primary" onClick={job.ask}>
            Look for a better rule
          </button>
        </div>
      )}
      {job.error && (
        <p class="fault" role="alert">
          <Prose text={job.error} />
        </p>
      )}
      {job.proposal && <ProposalView proposal={job.proposal} base={chosen.text} />}
    </>
  );
}

function ProposalView({
  proposal: { verdict, diff, text, findings },
  base,
}: {
  proposal: Proposal;
  base: string;
}) {
  const session = useSession();
  const tones: Record<string, string> = { "+": "passed", "-": "failed" };
  return (
    <>
      <p id="verdict" role="status">
        <Prose text={verdict} />
      </p>
      {diff && (
        <>
          <pre class="diff">
            {diff
              .split("\n")
              .slice(2)
              .map((line) => (
                <span class={classes("text", tones[line[0] ?? ""])}>{printable(line)}</span>
              ))}
          </pre>
          <button
            class="primary"
            disabled={session.document.text !== base}
            onClick={() => session.attempt(session.rewrite(async () => text))}
          >
            Apply this change
          </button>
        </>
      )}
      {findings.map((finding) => (
        <FindingView finding={finding} />
      ))}
    </>
  );
}
