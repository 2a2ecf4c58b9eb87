import { type Listed, OUTCOME_NAMES } from "../shared/filters";
import { Prose } from "../shared/Text";
import type { Outcome } from "../shared/types";
import { Sign } from "../shared/Verdict";
import { counted } from "../shared/words";
import { partsOf } from "./address";
import type { Flip } from "./flips";
import { Field } from "./forms/Field";
import { useSession } from "./session";
import type { Job } from "./useJob";
import { Working } from "./Working";

interface Props {
  job: Job;
  listed: Listed[];
  flips: Flip[];
  /** While a case is being labelled, the rule's answers stay out of sight. */
  isDiscreet: boolean;
  /** For a metric of another file, whose defaults cannot be changed here. */
  given: [text: string, set: (text: string) => void];
  onAccept: () => void;
  onFlipped: () => void;
  onOutcome: (outcome: Outcome) => void;
  onCase: (index: number) => void;
}

const MOST_FLIPS = 12;

/** How the rule does on the cases, what the last edits changed, and what the rest would cost. */
export function RunBar({ job, listed, flips, isDiscreet, given, ...on }: Props) {
  const { onAccept, onFlipped, onOutcome, onCase } = on;
  const session = useSession();
  const { rows, dataset, has_more: hasMore } = session.start;
  const parameters = session.metric ? partsOf(session.metric, "parameter") : [];
  const counts = OUTCOME_NAMES.map(([outcome, name]) => ({
    outcome,
    name,
    count: listed.filter((each) => each.outcome === outcome).length,
  }));
  const countOf = (wanted: Outcome) => counts.find(({ outcome }) => outcome === wanted)?.count ?? 0;
  const isResting = job.sheet && !job.since;
  return (
    <section class="run" aria-label="Results" aria-busy={job.isWorking}>
      {session.isEditable ? (
        <div class="arguments">
          {parameters.map((thing) => (
            <Field
              key={session.keyOf(thing.at)}
              thing={thing}
              input="default"
              label={`Value of ${thing.name}`}
              placeholder="It is saved as the default"
            />
          ))}
        </div>
      ) : (
        parameters.length > 0 && (
          <label class="input" key={session.shown?.name}>
            <span>Arguments, for this page only</span>
            <input
              class="code"
              placeholder={parameters.map(({ name }) => `${name} = …`).join(", ")}
              defaultValue={given[0]}
              onChange={(event) => given[1](event.currentTarget.value)}
            />
          </label>
        )
      )}
      {!rows.length ? (
        <small>To see the rule on your data, start the studio with a file of cases.</small>
      ) : (
        <div class="heading tally">
          <span class="muted">
            {hasMore && "The first "}
            {counted(rows.length, "case")} of {dataset}
          </span>
          {!session.checked?.shown?.version && (
            <span class="muted">No results until the metric is whole</span>
          )}
          {!job.since && job.progress && (
            <span class="muted">Scoring: {job.progress.done.toLocaleString("en")} done</span>
          )}
          {job.sheet &&
            counts.map(
              ({ outcome, name, count }) =>
                count > 0 && (
                  <button class={`chip ${outcome}`} onClick={() => onOutcome(outcome)}>
                    {outcome === "error"
                      ? counted(count, "error")
                      : `${count.toLocaleString("en")} ${name.toLowerCase()}`}
                  </button>
                ),
            )}
        </div>
      )}
      {rows.length > 0 && (
        <div class="shares" aria-hidden="true">
          {job.sheet &&
            counts.map(({ outcome, count }) => (
              <span class={outcome} style={{ flexGrow: String(count) }} />
            ))}
        </div>
      )}
      {job.error && (
        <p class="fault" role="alert">
          <Prose text={job.error} />
        </p>
      )}
      {job.stopped && (
        <p class="fault" role="alert">
          <b>The run stopped.</b> <Prose text={job.stopped} /> When the judge is back, run the cases
          again. For another key or address, restart the studio; your edits are kept.
        </p>
      )}
      {job.since && <Working job={job} />}
      {isResting && countOf("pending") > 0 && (
        <div class="heading cost">
          <span>
            {job.cost
              ? `Judging the rest takes ${job.cost}.`
              : job.error
                ? ""
                : "Working out the cost…"}
          </span>
          <button class="primary" disabled={!job.cost} onClick={job.ask}>
            Run all cases
          </button>
        </div>
      )}
      {isResting &&
        !countOf("pending") &&
        listed.some(({ error, row }) => error && !row.problem) && (
          <div class="heading cost">
            <span class="muted">Cases with errors can be run again. That may ask the judge.</span>
            <button onClick={job.ask}>Run again</button>
          </div>
        )}
      {flips.length > 0 && !isDiscreet && (
        <div class="flips" role="group" aria-label="Flipped cases">
          <button class="link" title="List them" onClick={onFlipped}>
            <b>{counted(flips.length, "case")} flipped</b>
          </button>
          {flips.slice(0, MOST_FLIPS).map(({ index, was, is }) => (
            <button onClick={() => onCase(index)}>
              {rows[index]?.id} <Sign outcome={was} />→<Sign outcome={is} />
            </button>
          ))}
          {flips.length > MOST_FLIPS && (
            <button class="link" onClick={onFlipped}>
              and {flips.length - MOST_FLIPS} more
            </button>
          )}
          <button
            class="link"
            title="Compare later edits with the outcomes as they are now"
            onClick={onAccept}
          >
            Clear
          </button>
        </div>
      )}
    </section>
  );
}
