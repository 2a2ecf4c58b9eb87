import assert from "node:assert/strict";
import { test } from "node:test";
import {
  BLANK,
  matching,
  operandsOf,
  type Plan,
  planOf,
  spell,
} from "../src/studio/rules/requirement";
import type { Tool } from "../src/studio/types";

const TOOLS: Tool[] = [
  {
    name: "get_user_details",
    calls: 2,
    arguments: { ".region": ["eu"], ".id": ["u1", "u2"] },
    result: { ".tier": ["gold"], ".orders#": [2] },
  },
  {
    name: "pay.out",
    calls: 1,
    arguments: { ".region": ["us"], ".id": ["u1"], ".sum": [5], ".urgent": [true] },
    result: {},
  },
];
const operands = operandsOf(["pay*"], TOOLS, ["user"]);
const spelt = (plan: Partial<Plan>) => spell({ ...BLANK, ...plan }, operands, []);

test("a pattern's only special sign is the star", () => {
  assert.equal(matching("*", TOOLS).length, 2);
  assert.equal(matching("get.user*", TOOLS).length, 0);
});

test("a typed value has the sort that the cases have, and stays text", () => {
  const condition = (name: string, value: string) =>
    spelt({ subject: `call.arguments.${name}`, value })?.condition;
  assert.equal(condition("sum", " 7.5"), "call.arguments.sum == 7.5");
  assert.equal(condition("id", "7"), 'call.arguments.id == "7"');
  assert.equal(condition("id", '"${x}\\'), 'call.arguments.id == "\\"\\${x}\\\\"');
  assert.equal(condition("id", ""), undefined);
  assert.throws(() => condition("sum", "7 or true"), /is a number/);
  assert.throws(() => condition("urgent", "maybe"), /`true` or `false`/);
});

test("an earlier result gets a free name, and is tied by the argument whose values recur", () => {
  const own = spelt({ subject: "count(user_2.orders)", operator: ">", value: "0" });
  assert.match(own?.needs[0] ?? "", /^let user_2 = .*if c.arguments.id == call.arguments.id\n/s);
  assert.match(own?.needs[1] ?? "", /exists\(user_2\)/);
});

test("a written condition is read back only if it would be written the same", () => {
  const plan = planOf('user_2.tier not in ["a", "b"]', operands);
  assert.deepEqual([plan?.operator, plan?.value], ["not in", "a, b"]);
  assert.equal(planOf('user_2.tier in ["a, b"]', operands), undefined);
  assert.equal(planOf("call.arguments.sum <= 1 + 2", operands), undefined);
});
