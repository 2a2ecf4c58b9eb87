import { Prose } from "../shared/Text";
import { counted, printable } from "../shared/words";
import { Dialog } from "./Dialog";
import { useKept } from "./drafts";
import { useJob } from "./useJob";
import { Working } from "./Working";

/** Has the judge write rules from a policy. What it left out is shown before the draft is taken. */
export function Drafter({ onClose }: { onClose: (text?: string) => void }) {
  const [policy, setPolicy] = useKept("policy", "");
  const job = useJob("draft_rules", policy.trim() ? () => ({ policy }) : undefined, policy, null);
  const { draft } = job;
  return (
    <Dialog title="Draft rules from a policy" onClose={() => onClose()}>
      <textarea
        class="policy-text"
        aria-label="Your policy"
        placeholder="The agent never shows a card number. It apologises when an order is late."
        readOnly={Boolean(job.since)}
        value={policy}
        onInput={(event) => setPolicy(event.currentTarget.value)}
      />
      {job.error && (
        <p class="fault" role="alert">
          <Prose text={job.error} />
        </p>
      )}
      {draft && (
        <div class="scrolls form" role="status">
          <b>
            The draft covers {draft.covered.length} of{" "}
            {counted(draft.covered.length + draft.not_covered.length, "sentence")}. Read it before
            you trust it.
          </b>
          {draft.not_covered.map(([sentence, why]) => (
            <p>
              Not covered: {printable(sentence)} <small>{printable(why)}</small>
            </p>
          ))}
          {draft.problems.map((problem) => (
            <p class="fault">
              <Prose text={problem} />
            </p>
          ))}
        </div>
      )}
      {job.since ? (
        <Working job={job} />
      ) : (
        <div class="heading cost">
          <span class="muted">
            The judge is sent the policy and a few short values of your cases, in a few requests.
          </span>
          <button
            class="primary"
            disabled={!policy.trim()}
            onClick={draft ? () => onClose(draft.text) : job.ask}
          >
            {draft ? "Use this draft" : "Write a draft"}
          </button>
        </div>
      )}
    </Dialog>
  );
}
