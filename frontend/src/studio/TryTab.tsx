import { useState } from "preact/hooks";
import { CaseView } from "../shared/CaseView";
import { Prose } from "../shared/Text";
import { ask } from "./api";
import { Dialog } from "./Dialog";
import { useKept } from "./drafts";
import { Item, Menu } from "./forms/Field";
import { useSession } from "./session";
import type { Chosen, Typed } from "./types";
import { type Job, type Runnable, useJob } from "./useJob";
import { useReply } from "./useReply";
import { Working } from "./Working";

/** What the user has typed over a case's fields. Null removes one. */
type Changes = Record<string, Typed | null>;

export interface Trial {
  /** The number of a loaded case, or null for the user's own. */
  index: number | null;
  changes: Changes;
  chosen: Chosen | undefined;
  job: Job;
  choose: (index: number | null) => void;
  change: (changes: Changes) => void;
}

const MOST_OFFERED = 1000;
const TEXTS = ["input", "output", "expected_output"];
const BLANK: Changes = { input: { text: "", json: false }, output: { text: "", json: false } };

/** It lives above its tab, so that nothing typed is lost by looking elsewhere. */
export function useTrial(runnable: Runnable | undefined): Trial {
  const { file, dataset } = useSession().start;
  const [index, choose] = useState<number | null>(null);
  const [changes, change] = useKept(
    `trial ${file} ${dataset} ${index}`,
    index === null ? BLANK : {},
  );
  const chosen = runnable?.chosen;
  const job = useJob(
    "trial",
    chosen && ((asks) => ({ chosen, index, changes, asks })),
    JSON.stringify([runnable?.version, index, changes]),
    200,
  );
  return { index, changes, chosen, job, choose, change };
}

export function TryTab({ trial, onSaved }: { trial: Trial; onSaved: () => void }) {
  const session = useSession();
  const { index, changes, chosen, job } = trial;
  const { rows, fields: known } = session.start;
  const [isSaving, setSaving] = useState(false);
  const { reply: loaded, error } = useReply("form", { index });
  const fields = Object.entries({ ...loaded, ...changes }).flatMap(([name, typed]) =>
    typed ? [{ name, ...typed }] : [],
  );
  const set = (name: string, typed: Typed | null) => trial.change({ ...changes, [name]: typed });
  const result = job.tried?.results[0];
  const problem =
    error ??
    job.error ??
    job.stopped ??
    (chosen ? undefined : "Fix the errors in the metric first.");
  return (
    <>
      <div class="toolbar">
        <select
          aria-label="Case"
          value={index ?? ""}
          onChange={({ currentTarget: { value } }) => trial.choose(value ? Number(value) : null)}
        >
          <option value="">My own case</option>
          {rows.map(
            (row, n) => (n < MOST_OFFERED || n === index) && <option value={n}>{row.id}</option>,
          )}
        </select>
        {index !== null && Object.keys(changes).length > 0 && (
          <button onClick={() => trial.change({})}>Undo my changes</button>
        )}
        <span class="hint" />
        <button
          disabled={!result || ["pending", "error"].includes(result.outcome)}
          onClick={() => setSaving(true)}
        >
          Save as a test
        </button>
        <button
          id="try"
          class="primary"
          title="Ctrl+Enter"
          disabled={!chosen || Boolean(job.since)}
          onClick={job.ask}
        >
          Try
        </button>
      </div>
      <div class="panel form typing">
        {fields.map(({ name, text, json }) => (
          <Item key={name} name={name} onRemove={() => set(name, null)}>
            <div class="heading">
              <label for={`field-${name}`} class="caption">
                {name}
              </label>
              <label class="muted">
                <input
                  type="checkbox"
                  checked={json}
                  onChange={() => set(name, { text, json: !json })}
                />{" "}
                JSON
              </label>
            </div>
            <textarea
              id={`field-${name}`}
              class={json ? "code" : "prose"}
              rows={1}
              spellcheck={!json}
              value={text}
              onInput={(event) => set(name, { text: event.currentTarget.value, json })}
            />
          </Item>
        ))}
        <Menu
          label="Add a field"
          options={known
            .filter((name) => !fields.some((field) => field.name === name))
            .map((name) => [name, name])}
          onChoose={(name) =>
            set(
              name,
              TEXTS.includes(name) || name.includes("context")
                ? { text: "", json: false }
                : { text: "null", json: true },
            )
          }
        />
      </div>
      {(problem || job.since || job.cost) && (
        <div class="run">
          {problem && (
            <p class="fault" role="alert">
              <Prose text={problem} />
            </p>
          )}
          {job.since ? <Working job={job} /> : job.cost && <span>Trying it takes {job.cost}.</span>}
        </div>
      )}
      {job.tried && (
        <CaseView key={index} fields={job.tried.fields} result={result} images={job.tried.images} />
      )}
      {isSaving && result && (
        <NewTest
          title={rows[index ?? -1]?.id ?? ""}
          outcome={result.outcome}
          onClose={(test) => {
            setSaving(false);
            if (!test || !chosen) return;
            const add = (text: string) =>
              ask("add_test", { chosen: { ...chosen, text }, index, changes, ...test });
            void session.attempt(session.rewrite(add).then(onSaved));
          }}
        />
      )}
    </>
  );
}

interface NewTestProps {
  title: string;
  outcome: string;
  onClose: (test?: { title: string; expected: string }) => void;
}

function NewTest({ title, outcome, onClose }: NewTestProps) {
  return (
    <Dialog title="Save as a test" onClose={() => onClose()}>
      <form
        class="form"
        onSubmit={(event) => {
          event.preventDefault();
          const given = new FormData(event.currentTarget);
          onClose({ title: String(given.get("title")), expected: String(given.get("expected")) });
        }}
      >
        <label class="input">
          <span>Title</span>
          <input name="title" required defaultValue={title} />
        </label>
        <label class="input">
          <span>The case should</span>
          <select name="expected">
            {Object.entries({
              passed: "pass",
              failed: "fail",
              skipped: "be skipped",
              ...(outcome === "labelled" && { labelled: "get this label" }),
            }).map(([value, words]) => (
              <option value={value} selected={value === outcome}>
                {words}
              </option>
            ))}
          </select>
        </label>
        <small>The test assumes the answers that the judge gave, so it costs nothing to run.</small>
        <button class="primary">Add the test</button>
      </form>
    </Dialog>
  );
}
