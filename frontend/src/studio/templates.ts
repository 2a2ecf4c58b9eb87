// The nodes that can be added, as they first stand in the file.
import type { Part } from "../shared/types";
import { find, textOf, type Thing } from "./address";
import type { Operation } from "./types";

export interface Template {
  kind: string;
  name: string;
  title?: string;
  about: string;
  head: string;
  settings?: string[];
  /** The score from which it passes, if that is not 0.5. */
  mark?: number;
}

const FAILS = 'verdict 0 "Say here what went wrong."';
export const UNDECIDED = 'skip "Nothing is checked here yet."';

/** `field` is what the loaded cases have to judge: an output, or a conversation. */
export function templates(field: string): Template[] {
  const sees = `sees ${field}`;
  const each =
    field === "turns"
      ? 'turn in turns if turn.role == "assistant"'
      : `sentence in sentences(${field})`;
  return [
    {
      kind: "check",
      name: "rule",
      about: "A word, a pattern or a count. It is exact and free.",
      head: `not is_empty(${field})`,
    },
    {
      kind: "binary",
      name: "question",
      about: "The judge answers yes or no.",
      head: '"Is the answer helpful?"',
      settings: [sees],
    },
    {
      kind: "nonbinary",
      name: "choice",
      about: "The judge picks one of your options.",
      head: '"What is this about?"',
      settings: [sees],
    },
    {
      kind: "geval",
      name: "grade",
      about: "The judge grades it on a scale.",
      head: '"How good is the answer?"',
      settings: [sees],
    },
    {
      kind: "qag",
      name: "each_part",
      about: "One question, for every sentence, turn or call.",
      head: '"Is this correct?"',
      settings: [`each ${each}`],
      mark: 1,
    },
    {
      kind: "similar",
      name: "closeness",
      about: "How close two texts are in meaning.",
      head: "output",
      settings: ["against expected_output"],
    },
    { kind: "verdict", name: "total", about: "A score, which may combine other nodes.", head: "1" },
    {
      kind: "task",
      name: "notes",
      about: "The judge writes text for other nodes to read.",
      head: '"List the claims that are made."',
      settings: [sees, "gives list"],
    },
    {
      kind: "arena",
      name: "winner",
      about: "The judge compares several outputs.",
      head: '"Which answer is better?"',
      settings: ["among contestants"],
    },
  ];
}

export function using(
  prefix: string,
  name: string,
  about = "",
  needs: string[] = [],
  mark?: number,
): Template {
  const given = needs.length ? `(${needs.map((parameter) => `${parameter} = ""`).join(", ")})` : "";
  return {
    kind: "use",
    name: name.split(".").at(-1) ?? name,
    title: name,
    about,
    mark,
    head: prefix + name + given,
  };
}

/** A node's first branches. The first of them is the way on. */
export function branchesOf(kind: string, mark = 0.5): [pattern: string, target: string][] {
  if (["verdict", "task"].includes(kind)) return [];
  if (["check", "binary"].includes(kind))
    return [
      ["yes", "verdict 1"],
      ["no", FAILS],
    ];
  if (kind === "nonbinary")
    return [
      ['"this"', "verdict 1"],
      ['"other"', UNDECIDED],
    ];
  if (kind === "arena")
    return [
      ['"tie"', "verdict 0.5"],
      ["else", "verdict 1"],
    ];
  return [
    [`>= ${mark}`, "verdict 1"],
    ["else", FAILS],
  ];
}

function nodeText(
  { kind, head, settings = [] }: Template,
  name: string,
  branches: [string, string][],
): string {
  const lines = [...settings, ...branches.map((branch) => branch.join(" -> "))];
  return `${kind} ${name}: ${head}${lines.length ? ` {\n  ${lines.join("\n  ")}\n}` : ""}`;
}

const decides = ({ kind }: Template) => ["check", "binary", "nonbinary"].includes(kind);

export function firstNode(template: Template, name: string, metric: string): Operation | undefined {
  if (template.kind === "task") return undefined;
  const node = nodeText(template, name, decides(template) ? branchesOf(template.kind) : []);
  return { do: "add", at: [], text: `metric ${metric} {\n  ${node.replaceAll("\n", "\n  ")}\n}` };
}

export function looseNode(template: Template, name: string, { at }: Thing): Operation {
  const branches = template.kind === "nonbinary" ? branchesOf(template.kind) : [];
  return { do: "add", at, text: nodeText(template, name, branches) };
}

/** Puts a node on a branch, or before the start. What was there moves onto a branch of the node. */
export function insertion(
  template: Template,
  name: string,
  metric: Thing,
  { node, branch }: Part,
): Operation | undefined {
  const path = [`node ${node}`, ...(branch === undefined ? [] : [`branch ${branch}`])];
  const old = branch === undefined ? undefined : find(metric, path);
  const target = old ? textOf(old, "target") : node;
  const isPlain = ["verdict 1", UNDECIDED].includes(target);
  const operation = (head: string, branches: [string, string][], onward = ""): Operation => ({
    do: "insert",
    at: [...metric.at, ...path],
    text: nodeText({ ...template, head }, name, branches),
    name: onward.replaceAll('"', ""),
  });
  if (template.kind === "task") return undefined;
  if (template.kind === "verdict") {
    // The server moves a verdict's score, reason and label into the new node.
    if (/^skip\b/.test(target)) return isPlain ? operation("1", []) : undefined;
    return operation(/^verdict\b/.test(target) ? "1" : target, []);
  }
  // Where the branch only passed, a node that gives a score needs no branches of its own.
  if (isPlain && !decides(template)) return operation(template.head, []);
  const branches = branchesOf(template.kind, template.mark);
  const isFailure = old?.inputs.head && Number(textOf(old, "head")) < 0.5;
  return operation(template.head, branches, branches.at(isFailure ? -1 : 0)?.[0]);
}

export const CHECKS: [title: string, expression: string][] = [
  ["The output holds a word", 'contains(output, "refund", case_sensitive = false)'],
  ["The output matches a pattern", 'matches(output, r"\\d{4}")'],
  ["The output is short", "count(sentences(output)) <= 3"],
  ["The output is not empty", "not is_empty(output)"],
  ["The output is JSON", "is_json(output)"],
  ["The output is as expected", "output == expected_output"],
  ["A tool was called", 'any(call.name == "find_order" for call in tools_called)'],
  ["It was quick", "duration <= 2"],
];
