import { useState } from "preact/hooks";
import { Fold } from "../../shared/Fold";
import { kindName } from "../../shared/words";
import { nameIn, partsOf, textOf, type Thing } from "../address";
import { Dialog } from "../Dialog";
import { Problems } from "../Problems";
import { Requirement, Requirements, type Stops } from "../rules/Requirements";
import { useSession } from "../session";
import { CHECKS } from "../templates";
import { Branches } from "./Branches";
import { Imports, Parameters, Values } from "./Definitions";
import { Evidence, Units } from "./Evidence";
import { Examples } from "./Examples";
import { Field, Group, Menu } from "./Field";
import { Lines, Setting } from "./Settings";

const HEADS: Record<string, [label: string, hint?: string]> = {
  check: ["Condition"],
  verdict: [
    "Score",
    "From 0 to 1. It may combine nodes by their names, as in `0.7 * facts + 0.3 * tone`.",
  ],
  use: ["Metric"],
  task: ["Instruction"],
  similar: ["Text to compare"],
};
const OWN_FIELDS = [
  "name",
  "comment",
  "head",
  "reason",
  "each",
  "against",
  "threshold",
  "on",
  "if",
];
const TAKES_EXAMPLES = ["binary", "nonbinary", "geval", "qag"];

/** The form of the chosen node, or of the metric. */
export function Inspector({ metric, stops }: { metric: Thing; stops?: Stops }) {
  const session = useSession();
  const [isAsking, setAsking] = useState(false);
  const node = partsOf(metric, "node").find(({ name }) => name === session.selection.node);
  const thing = node ?? metric;
  const why = session.shown?.name.includes(".")
    ? "This metric belongs to another file, so it cannot be changed here."
    : "Fix the syntax errors in the source to edit here.";
  const used = node?.kind === "use" && textOf(node, "head").split("(")[0]?.trim();
  const alias = session.shown?.name.match(/^(?!std\.)[^.]+\./)?.[0] ?? "";
  const remove = () => (setAsking(false), session.run([{ do: "remove", at: thing.at }], {}));
  return (
    <div
      key={session.keyOf(thing.at)}
      class="panel form"
      tabIndex={0}
      role="group"
      aria-label="Form"
    >
      {!session.isEditable && <p class="notice">{why}</p>}
      <div class="heading">
        <span class="kind" data-kind={node?.kind}>
          {node ? kindName(node.kind) : "Metric"}
        </span>
        {used && (
          <button
            onClick={() => session.attempt(session.open(used.includes(".") ? used : alias + used))}
          >
            Open {used}
          </button>
        )}
        <button
          class="danger"
          disabled={!session.isEditable}
          onClick={node ? remove : () => setAsking(true)}
        >
          Delete {node ? "node" : "metric"}
        </button>
      </div>
      <Problems only={({ at }) => at[0] === metric.at[0] && nameIn(at, "node") === node?.name} />
      <fieldset class="whole" disabled={!session.isEditable}>
        <Field thing={thing} input="name" label="Name" />
        <Field
          thing={thing}
          input="comment"
          label="Policy"
          placeholder="The rule in your own words. A failure quotes it."
        />
        {!node ? (
          <MetricFields metric={metric} stops={stops} />
        ) : node.kind === "require" ? (
          <Requirement metric={metric} node={node} stops={stops} />
        ) : (
          <NodeFields node={node} />
        )}
      </fieldset>
      <datalist id="paths">
        {session.start.paths.map((path) => (
          <option value={path} />
        ))}
      </datalist>
      {isAsking && (
        <Dialog title={`Delete the whole metric ${metric.name}?`} onClose={() => setAsking(false)}>
          <div class="buttons">
            <button class="danger" onClick={remove}>
              Delete it
            </button>
            <button autofocus onClick={() => setAsking(false)}>
              Cancel
            </button>
          </div>
        </Dialog>
      )}
    </div>
  );
}

function MoreSettings({ thing }: { thing: Thing }) {
  const names = Object.keys(thing.inputs).filter((name) => !OWN_FIELDS.includes(name));
  const lines = thing.parts.filter(({ sort, kind }) => sort === "setting" && kind !== "example");
  const given = new Set([
    ...names.filter((name) => textOf(thing, name)),
    ...lines.map(({ kind }) => kind),
  ]);
  if (!names.length) return null;
  return (
    <Fold summary={`More settings${given.size ? `: ${[...given].join(", ")}` : ""}`}>
      {thing.sort === "metric" && !textOf(thing, "on") && <Units thing={thing} />}
      {names.map((name) => (
        <Setting key={name} thing={thing} name={name} />
      ))}
      <Lines owner={thing} />
    </Fold>
  );
}

function MetricFields({ metric, stops }: { metric: Thing; stops?: Stops }) {
  const { file, isEditable } = useSession();
  const has = (owner: Thing, ...sorts: string[]) =>
    owner.parts.some(({ sort }) => sorts.includes(sort));
  return (
    <>
      <Requirements metric={metric} stops={stops} />
      <Field
        thing={metric}
        input="threshold"
        label="Pass mark"
        placeholder="The default"
        hint="A case passes when its score, from 0 to 1, reaches the pass mark."
      />
      <Fold summary="Values and parameters" isWanted={has(metric, "let", "parameter")}>
        <Values owner={metric} title="Named values" />
        <Group title="Parameters">
          <Parameters owner={metric} />
        </Group>
      </Fold>
      <MoreSettings thing={metric} />
      {file && isEditable && (
        <Fold summary="For the whole file">
          <Values owner={file} title="Shared values" />
          <Imports file={file} />
        </Fold>
      )}
      <ul class="tips">
        <li>Click a node to change it.</li>
        <li>
          Press <b>+</b> on a branch to insert a node there.
        </li>
        <li>Drag a branch's label onto a node to lead it there.</li>
      </ul>
    </>
  );
}

function NodeFields({ node }: { node: Thing }) {
  const session = useSession();
  const [label, hint] = HEADS[node.kind] ?? ["Question"];
  return (
    <>
      <Field thing={node} input="head" label={label} hint={hint} isLong />
      {node.kind === "check" && (
        <Menu
          label="Start from a common check"
          options={CHECKS.map(([title, head]) => [head, title])}
          onChoose={(text) => session.run([{ do: "set", at: node.at, name: "head", text }])}
        />
      )}
      <Field thing={node} input="reason" label="Reason" />
      <Setting thing={node} name="against" />
      <Units thing={node} />
      {!HEADS[node.kind] || node.kind === "task" ? <Evidence node={node} /> : null}
      <Branches node={node} />
      {TAKES_EXAMPLES.includes(node.kind) && <Examples node={node} />}
      <MoreSettings thing={node} />
    </>
  );
}
