// A requirement as its builder holds it, and as the rule file spells it.
import { partsOf, textOf, type Thing } from "../address";
import { asName, quoted, unused } from "../spelling";
import type { Operation, Tool } from "../types";

/** Something that a requirement can compare. */
export interface Operand {
  code: string;
  /** Its words in a sentence, and the heading that it stands under in a menu. */
  title: string;
  group: string;
  word: string;
  examples: unknown[];
  /** The earlier call whose result it is read from. */
  lookup?: Lookup;
}

export interface Lookup {
  /** Of the `let` that holds the result. */
  name: string;
  tool: Tool;
  /** Whether the metric has that `let` already. */
  isWritten: boolean;
}

export interface Plan {
  tool: string;
  /** An operand's code, or `JUDGE`. */
  subject: string;
  operator: string;
  /** An operand's code. If it is empty, `value` is compared. */
  other: string;
  value: string;
  question: string;
  /** For each earlier tool, the argument that both calls must share, if not the likeliest. */
  same: Record<string, string>;
  reason: string;
  name: string;
  policy: string;
}

export const JUDGE = "judge";
export const OPERATORS: Record<string, string> = {
  "==": "is",
  "!=": "is not",
  "<=": "is at most",
  ">=": "is at least",
  "<": "is less than",
  ">": "is more than",
  in: "is one of",
  "not in": "is none of",
};
export const BLANK: Plan = {
  tool: "",
  subject: "",
  operator: "==",
  other: "",
  value: "",
  question: "",
  same: {},
  reason: "",
  name: "",
  policy: "",
};

/** The names in a metric's `on`. */
export const toolsOf = (metric: Thing | undefined): string[] =>
  [...textOf(metric, "on").matchAll(/"((?:[^"\\]|\\.)*)"/g)].map(([, name]) => name ?? "");

/** The tools of the cases that a name or a pattern with `*` stands for. */
export function matching(pattern: string, tools: Tool[]): Tool[] {
  const parts = pattern.split("*").map((part) => part.replace(/[^\w]/g, "\\$&"));
  return tools.filter(({ name }) => new RegExp(`^${parts.join(".*")}$`).test(name));
}

const wordsOf = (path: string) => path.replace(/[^\p{L}\p{N}]+/gu, " ").trim();

function operand(
  root: string,
  owner: string,
  group: string,
  path: string,
  examples: unknown[],
): Operand {
  const [isList, words] = [path.endsWith("#"), wordsOf(path)];
  return {
    code: isList ? `count(${root}${path.slice(0, -1)})` : root + path,
    title: `the ${owner}${isList ? "number of " : ""}${words}`,
    group,
    word: asName(words),
    examples,
  };
}

/** `taken` are the names that a new `let` may not have. */
export function operandsOf(
  patterns: string[],
  tools: Tool[],
  taken: string[],
  metric?: Thing,
): Operand[] {
  const called = patterns.flatMap((pattern) => matching(pattern, tools));
  const given = Object.entries(
    Object.assign({}, ...called.map((tool) => tool.arguments)) as Tool["arguments"],
  );
  const found = given.map((entry) =>
    operand("call.arguments", "", "An argument of the call", ...entry),
  );
  const names = [...taken, "call", ...(metric?.parts.map((part) => part.name) ?? [])];
  const lets = metric ? partsOf(metric, "let") : [];
  for (const tool of tools) {
    const start = `last([c.result for c in answered(call, ${quoted(tool.name)})`;
    const written = lets.find((each) =>
      textOf(each, "value").replace(/\s+/g, " ").replace("[ ", "[").startsWith(start),
    )?.name;
    const noun = asName(tool.name).replace(
      /^(get|find|look_?up|fetch|read)_|_(details|info)$/g,
      "",
    );
    const name = written ?? unused(noun === tool.name ? `last_${noun}` : noun, names);
    const lookup = { name, tool, isWritten: Boolean(written) };
    const [owner, group] = [`${wordsOf(name)}'s `, `What ${tool.name} gave earlier`];
    names.push(name);
    for (const entry of Object.entries(tool.result))
      found.push({ ...operand(name, owner, group, ...entry), lookup });
  }
  const earlier = tools.map(({ name }) => ({
    code: `count(earlier(call, ${quoted(name)}))`,
    title: `the number of earlier calls of ${name}`,
    group: "Earlier calls",
    word: `earlier_${asName(name)}`,
    examples: [0, 1],
  }));
  return [...found, ...earlier];
}

/** The arguments by which a call could be tied to an earlier one, the likeliest first. */
export function tiesOf(operands: Operand[], earlier: Tool): string[] {
  const shared = operands.flatMap(({ code, examples }) => {
    const path = code.replace(/^call\.arguments/, "");
    const theirs = earlier.arguments[path];
    return theirs
      ? [{ path, common: examples.filter((each) => theirs.includes(each)).length }]
      : [];
  });
  return shared.toSorted((a, b) => b.common - a.common).map(({ path }) => path);
}

/** A typed value as code. It is a number or a truth value where the cases have those. */
function literal(text: string, examples: unknown[]): string {
  const value = text.trim();
  if (examples.length && examples.every((each) => typeof each === "boolean")) {
    if (!/^(true|false|yes|no)$/.test(value)) throw new Error("Write `true` or `false`.");
    return value;
  }
  if (!examples.length || examples.some((each) => typeof each !== "number"))
    return quoted(value).replaceAll("${", "\\${");
  if (/^-?\d+,\d+$/.test(value))
    throw new Error(`Write \`${value.replace(",", ".")}\`, with a point.`);
  if (!/^-?\d+(\.\d+)?$/.test(value))
    throw new Error(`In the cases this is a number, and \`${value}\` is none.`);
  return value;
}

export interface Spelt {
  name: string;
  condition: string;
  reason: string;
  /** The statements that must come before the requirement. */
  needs: string[];
  lookups: Lookup[];
}

/** Undefined while a part is missing. Throws if a typed value is of the wrong sort. */
export function spell(plan: Plan, operands: Operand[], taken: string[]): Spelt | undefined {
  const named = (usual: string) => asName(plan.name) || unused(usual, taken);
  if (plan.subject === JUDGE) {
    if (!plan.question.trim()) return undefined;
    const name = named("approved");
    const node = unused(`${name}_question`, taken);
    const needs = [
      `binary ${node}: ${quoted(plan.question.trim())} {\n  sees conversation = dialogue(before(call)), call\n}`,
    ];
    return { name, condition: node, reason: plan.reason, needs, lookups: [] };
  }
  const [left, right] = [plan.subject, plan.other].map((code) =>
    operands.find((each) => each.code === code),
  );
  if (!left || (!right && !plan.value.trim())) return undefined;
  const items = () => plan.value.split(",").map((item) => literal(item, left.examples));
  const value =
    right?.code ??
    (plan.operator.endsWith("in") ? `[${items().join(", ")}]` : literal(plan.value, left.examples));
  const words = OPERATORS[plan.operator] ?? "";
  // A placeholder cannot hold quotes.
  const other = right && (right.code.includes('"') ? right.title : `\${${right.code}}`);
  const verb = words.replace("is not", "not is").replace(/\bis\b/, "be");
  const usual = `T${left.title.slice(1)} must ${verb} ${other ?? plan.value.trim().replaceAll("${", "\\${")}.`;
  const lookups = [...new Set([left.lookup, right?.lookup])].filter((each) => each !== undefined);
  const needs = lookups.flatMap(({ name, tool, isWritten }) => {
    const tie = plan.same[tool.name] ?? tiesOf(operands, tool)[0];
    const calls = `c.result for c in answered(call, ${quoted(tool.name)})`;
    const value = tie ? `\n  ${calls}\n  if c.arguments${tie} == call.arguments${tie}\n` : calls;
    const found = `require ${unused(`${name}_looked_up`, taken)}: exists(${name}) ${quoted(`Call ${tool.name} first.`)}`;
    return isWritten ? [] : [`let ${name} = last([${value}])`, found];
  });
  const name = named(
    right && right.word !== left.word
      ? asName(`${left.word} ${words.replace(/^is /, "")} ${right.word}`)
      : `${left.word}_allowed`,
  );
  const reason = plan.reason.trim() || usual;
  return { name, condition: `${left.code} ${plan.operator} ${value}`, reason, needs, lookups };
}

/** The plan that a written condition came from, if the builder could have written it. */
export function planOf(condition: string, operands: Operand[]): Partial<Plan> | undefined {
  for (const { code: subject } of operands) {
    const operator = Object.keys(OPERATORS).find((each) =>
      condition.startsWith(`${subject} ${each} `),
    );
    if (!operator) continue;
    const rest = condition.slice(`${subject} ${operator} `.length);
    if (operands.some(({ code }) => code === rest)) return { subject, operator, other: rest };
    try {
      const plan = { ...BLANK, subject, operator, value: [JSON.parse(rest)].flat().join(", ") };
      return spell(plan, operands, [])?.condition === condition ? plan : undefined;
    } catch {
      return undefined;
    }
  }
  return undefined;
}

const statementOf = ({ name, condition, reason }: Spelt) =>
  `require ${name}: ${condition}${reason ? ` ${quoted(reason)}` : ""}`;

export function newMetric(name: string, { tool, policy }: Plan, spelt: Spelt): Operation[] {
  const at = [`metric ${name}`];
  return [
    { do: "add", at: [], text: `metric ${name} {\n  on ${quoted(tool)}\n}` },
    ...addition(at, spelt),
    { do: "set", at, name: "comment", text: policy },
  ];
}

export function addition(at: string[], spelt: Spelt): Operation[] {
  return [...spelt.needs, statementOf(spelt)].map((text) => ({ do: "add", at, text }));
}

/** What a changed requirement needs comes before it, so that it is tried first. */
export function replacement(metric: Thing, node: Thing, spelt: Spelt): Operation[] {
  const isRequirement = (text: string) => text.startsWith("require ");
  return [
    ...spelt.needs.map((text): Operation =>
      isRequirement(text)
        ? { do: "insert", at: node.at, text }
        : { do: "add", at: metric.at, text },
    ),
    { do: "set", at: node.at, name: "head", text: spelt.condition },
    { do: "set", at: node.at, name: "reason", text: spelt.reason },
  ];
}
