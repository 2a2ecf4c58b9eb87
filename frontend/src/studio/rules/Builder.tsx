import { useEffect, useState } from "preact/hooks";
import { Prose } from "../../shared/Text";
import { printable } from "../../shared/words";
import { textOf, type Thing } from "../address";
import { ask, follow, messageOf } from "../api";
import { Dialog } from "../Dialog";
import { useKept } from "../drafts";
import { useSession } from "../session";
import { asName, unused } from "../spelling";
import type { Operation } from "../types";
import {
  addition,
  BLANK,
  JUDGE,
  newMetric,
  type Operand,
  operandsOf,
  OPERATORS,
  type Plan,
  planOf,
  replacement,
  spell,
  type Spelt,
  tiesOf,
  toolsOf,
} from "./requirement";
import { stopped, type Stops } from "./Requirements";

interface Props {
  /** The metric to add a requirement to, and the one to change. With neither, a metric is made. */
  metric?: Thing;
  node?: Thing;
  onClose: (isDone: boolean) => void;
}

const LONGEST_NAME = 30;
const AFTER_TYPING = 250;

/** Builds a requirement from the tools and values of the loaded cases. */
export function Builder({ metric, node, onClose }: Props) {
  const session = useSession();
  const { tools, fields, file } = session.start;
  const reserved = [...fields, ...(session.checked?.file.parts.map(({ name }) => name) ?? [])];
  const [kept, keep] = useKept<Partial<Plan>>(`plan ${file} ${(node ?? metric)?.at}`, {});
  const tool = kept.tool ?? "";
  const operands = operandsOf(metric ? toolsOf(metric) : [tool], tools, reserved, metric);
  const plan = {
    ...BLANK,
    ...(node && planOf(textOf(node, "head"), operands)),
    reason: textOf(node, "reason"),
    ...kept,
  };
  const set = (name: keyof Plan) => ({
    value: plan[name] as string,
    onInput: ({ target }: Event) => keep({ ...kept, [name]: (target as HTMLInputElement).value }),
  });

  let spelt: Spelt | undefined, problem: string | undefined;
  try {
    spelt = spell(plan, operands, metric?.parts.map(({ name }) => name) ?? []);
  } catch (error) {
    problem = messageOf(error);
  }
  const subject = operands.find(({ code }) => code === plan.subject);
  const long = asName(`${tool} ${subject?.word ?? "rule"}`);
  const name = metric?.name ?? unused(long.length > LONGEST_NAME ? asName(tool) : long, reserved);
  const operations = !spelt
    ? undefined
    : metric && node
      ? replacement(metric, node, spelt)
      : metric
        ? addition(metric.at, spelt)
        : newMetric(name, plan, spelt);
  const preview = usePreview(name, operations);
  const submit = async (event: Event) => {
    event.preventDefault();
    if (!operations || !(await session.run(operations, { metric: name, node: node?.name }))) return;
    keep({});
    onClose(true);
  };

  const menu = (offered: Operand[]) =>
    [...Map.groupBy(offered, ({ group }) => group)].map(([group, own]) => (
      <optgroup label={printable(group)}>
        {own.map(({ code, title, examples }) => (
          <option value={code}>{printable(`${title} (${examples.slice(0, 3).join(", ")})`)}</option>
        ))}
      </optgroup>
    ));
  const sortOf = (operand?: Operand) => typeof operand?.examples[0];
  const isList = plan.operator.endsWith("in");
  const own = spelt && preview.stops?.[node?.name ?? spelt.name];
  return (
    <Dialog
      title={
        node ? `Change ${node.name}` : metric ? "Add a requirement" : "A rule about tool calls"
      }
      onClose={() => onClose(false)}
    >
      <form class="form builder scrolls" onSubmit={submit}>
        {!tools.length && (
          <p class="notice">
            To choose from tools and their fields, start the studio with cases that call them.
          </p>
        )}
        {!metric && (
          <label class="input">
            <span>When the agent calls</span>
            <select
              autofocus
              aria-label="When the agent calls"
              value={tool}
              onChange={({ currentTarget }) =>
                keep({ tool: currentTarget.value, policy: plan.policy })
              }
            >
              <option value="" hidden>
                Choose a tool
              </option>
              {tools.map((each) => (
                <option value={each.name}>
                  {printable(each.name)} ({each.calls.toLocaleString("en")} in the cases)
                </option>
              ))}
            </select>
          </label>
        )}
        <label class="input">
          <span>Require that</span>
          <select aria-label="Require that" disabled={!metric && !tool} {...set("subject")}>
            <option value="" hidden>
              Choose what to check
            </option>
            {menu(operands)}
            {!node && <option value={JUDGE}>the judge answers yes to a question</option>}
          </select>
        </label>
        {plan.subject === JUDGE && (
          <label class="input">
            <span>Ask the judge</span>
            <input placeholder="Did the customer agree to this?" {...set("question")} />
            <small>It sees the call, and the conversation before it.</small>
          </label>
        )}
        {subject && (
          <div class="pair short-first">
            <select
              aria-label="Comparison"
              {...set("operator")}
              onChange={({ currentTarget: { value } }) =>
                value.endsWith("in") && keep({ ...kept, operator: value, other: "" })
              }
            >
              {Object.entries(OPERATORS).map(
                ([operator, words]) =>
                  (sortOf(subject) === "number" || !/[<>]/.test(operator)) && (
                    <option value={operator}>{words}</option>
                  ),
              )}
            </select>
            <select aria-label="Compared with" disabled={isList} {...set("other")}>
              <option value="">{isList ? "these values" : "this value"}</option>
              {menu(
                operands.filter((each) => each !== subject && sortOf(each) === sortOf(subject)),
              )}
            </select>
          </div>
        )}
        {subject && !plan.other && (
          <>
            <input
              aria-label="Value"
              list="examples"
              autocomplete="off"
              placeholder={`Such as ${subject.examples.slice(0, isList ? 3 : 1).join(", ")}`}
              {...set("value")}
            />
            <datalist id="examples">
              {subject.examples.map((example) => (
                <option value={String(example)} />
              ))}
            </datalist>
          </>
        )}
        {spelt?.lookups.map(({ name: lookup, tool: earlier, isWritten }) => {
          const ties = tiesOf(operands, earlier);
          const choose = (tie: string) =>
            keep({ ...kept, same: { ...plan.same, [earlier.name]: tie } });
          return (
            !isWritten && (
              <label class="input">
                <span>Read the last call of {printable(earlier.name)}</span>
                <select
                  value={plan.same[earlier.name] ?? ties[0] ?? ""}
                  onChange={(event) => choose(event.currentTarget.value)}
                >
                  {ties.map((tie) => (
                    <option value={tie}>with the same {printable(tie.replace(/^\./, ""))}</option>
                  ))}
                  <option value="">whatever it was about</option>
                </select>
                <small>
                  If there is no such call, the rule fails too.{" "}
                  {preview.stops && stopped(preview.stops[`${lookup}_looked_up`])}
                </small>
              </label>
            )
          );
        })}
        <label class="input">
          <span>Otherwise say</span>
          <input placeholder={spelt?.reason} {...set("reason")} />
        </label>
        {!node && (
          <label class="input">
            <span>Name of the requirement</span>
            <input placeholder={spelt?.name} {...set("name")} />
          </label>
        )}
        {!metric && (
          <label class="input">
            <span>The policy in your own words</span>
            <input {...set("policy")} />
          </label>
        )}
        <div class="heading cost">
          <span role="status" class={problem || preview.problem ? "fault" : "preview"}>
            <Prose
              text={
                problem ??
                preview.problem ??
                (!preview.stops
                  ? ""
                  : plan.subject === JUDGE
                    ? "The judge is asked when you run the cases."
                    : stopped(own))
              }
            />
          </span>
          <button class="primary" disabled={!operations || session.isBusy}>
            {node ? "Change it" : "Add it"}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

/** How the metric would do on the cases after these operations. No judge is asked. */
function usePreview(metric: string, operations: Operation[] | undefined) {
  const { text } = useSession().document;
  const key = JSON.stringify([text, operations]);
  const [preview, setPreview] = useState<{ key?: string; stops?: Stops; problem?: string }>({});
  useEffect(() => {
    if (!operations) return undefined;
    const done = new AbortController();
    const look = async () => {
      const edited = await ask("edit", { text, operations });
      if (edited.breaks.length) throw new Error(edited.breaks.join(" "));
      const body = { chosen: { text: edited.text, metric }, asks: false, keeps: false };
      for await (const { sheet } of follow("run", body, done.signal))
        if (sheet) return { stops: sheet.stops };
      return {};
    };
    const show = (found: object) =>
      done.signal.aborted || (setPreview({ key, ...found }), done.abort());
    const timer = setTimeout(
      () => look().then(show, (error) => show({ problem: messageOf(error) })),
      AFTER_TYPING,
    );
    return () => (clearTimeout(timer), done.abort());
  }, [key]);
  return preview.key === key ? preview : {};
}
