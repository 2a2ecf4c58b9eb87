// The forms of a metric about tool calls: its `on`, and its requirements.
import { useState } from "preact/hooks";
import { counted, printable } from "../../shared/words";
import { partsOf, textOf, type Thing } from "../address";
import { Field, Group, Item, Menu } from "../forms/Field";
import { useSession } from "../session";
import { quoted, unused } from "../spelling";
import type { Results } from "../types";
import { Builder } from "./Builder";
import { matching, operandsOf, OPERATORS, planOf, toolsOf } from "./requirement";

export type Stops = Results["stops"];

export function stopped(counts: Stops[string] | undefined, noun = "call"): string {
  if (!counts) return `No ${noun} in the cases has reached it.`;
  const { held = 0, stopped: count = 0, error = 0 } = counts;
  const errors = error ? ` It cannot be decided for ${error.toLocaleString("en")}.` : "";
  return `It stops ${count.toLocaleString("en")} of ${counted(held + count + error, noun)}.${errors}`;
}

/** A requirement in the builder's words, if the builder could have written it. */
function useSentence(metric: Thing): (node: Thing) => string | undefined {
  const operands = operandsOf(toolsOf(metric), useSession().start.tools, [], metric);
  const titleOf = (wanted?: string) => operands.find(({ code }) => code === wanted)?.title;
  return (node) => {
    const plan = planOf(textOf(node, "head"), operands);
    return (
      plan &&
      `${titleOf(plan.subject)} ${OPERATORS[plan.operator ?? ""]} ${titleOf(plan.other) ?? plan.value}`
    );
  };
}

const nounOf = (metric: Thing) =>
  textOf(metric, "on") ? "call" : textOf(metric, "each") ? "item" : "case";

export function Requirements({ metric, stops }: { metric: Thing; stops?: Stops }) {
  const session = useSession();
  const [isBuilding, setBuilding] = useState(false);
  const { tools } = session.start;
  const [names, sentenceOf] = [toolsOf(metric), useSentence(metric)];
  const setTools = (own: string[]) =>
    session.run([{ do: "set", at: metric.at, name: "on", text: own.map(quoted).join(", ") }]);
  const addPlain = () => {
    const node = unused(
      "requirement",
      metric.parts.map(({ name }) => name),
    );
    return session.run(
      [{ do: "add", at: metric.at, text: `require ${node}: not is_empty(output)` }],
      { node },
    );
  };
  return (
    <>
      {(names.length > 0 || (tools.length > 0 && !textOf(metric, "each"))) && (
        <Group
          title="When the agent calls"
          hint={names.length ? undefined : "With no tool, the metric runs once for the whole case."}
        >
          {names.map((name) => (
            <Item
              key={name}
              name={`tool ${name}`}
              onRemove={() => setTools(names.filter((each) => each !== name))}
            >
              <p class="tool">
                <code>{printable(name)}</code>{" "}
                <small>
                  {counted(
                    matching(name, tools).reduce((sum, { calls }) => sum + calls, 0),
                    "call",
                  )}{" "}
                  in the cases
                </small>
              </p>
            </Item>
          ))}
          <Menu
            label="Add a tool"
            options={tools
              .filter(({ name }) => !names.includes(name))
              .map(({ name }) => [name, printable(name)])}
            onChoose={(name) => setTools([...names, name])}
          />
          <Field
            thing={metric}
            input="if"
            label="Only if"
            isLong
            placeholder="For every such call"
          />
        </Group>
      )}
      <Group title="Requirements">
        {partsOf(metric, "node")
          .filter(({ kind }) => kind === "require")
          .map((node) => (
            <Item
              key={session.keyOf(node.at)}
              isBoxed
              name={`requirement ${node.name}`}
              thing={node}
            >
              <button class="link" onClick={() => session.select(node.name)}>
                <b>{node.name}</b>: {printable(sentenceOf(node) ?? textOf(node, "head"))}
              </button>
              {stops && <small>{stopped(stops[node.name], nounOf(metric))}</small>}
            </Item>
          ))}
        <button class="add" onClick={names.length ? () => setBuilding(true) : addPlain}>
          Add a requirement
        </button>
      </Group>
      {isBuilding && <Builder metric={metric} onClose={() => setBuilding(false)} />}
    </>
  );
}

export function Requirement({
  metric,
  node,
  stops,
}: {
  metric: Thing;
  node: Thing;
  stops?: Stops;
}) {
  const [isBuilding, setBuilding] = useState(false);
  const sentence = useSentence(metric)(node);
  return (
    <>
      {sentence && (
        <div class="heading cost">
          <span>Require that {printable(sentence)}.</span>
          <button onClick={() => setBuilding(true)}>Change</button>
        </div>
      )}
      <Field thing={node} input="head" label="Condition" isLong />
      <Field thing={node} input="reason" label="Otherwise say" />
      {stops && <p class="preview">{stopped(stops[node.name], nounOf(metric))}</p>}
      {isBuilding && <Builder metric={metric} node={node} onClose={() => setBuilding(false)} />}
    </>
  );
}
