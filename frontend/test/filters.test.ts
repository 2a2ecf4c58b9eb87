import assert from "node:assert/strict";
import { test } from "node:test";
import { byScore, foremost, listing, passesThrough } from "../src/shared/filters";
import { addressOf } from "../src/shared/marks";
import { holds, termsOf } from "../src/shared/search";
import type { Brief, Outcome, Row } from "../src/shared/types";

const brief = (metric: number, outcome: Outcome, score: number | null = null): Brief => ({
  metric,
  outcome,
  score,
  headline: outcome,
  bin: null,
  route: 0,
  ...(outcome === "error" && { error: "No judge." }),
});
const row = (id: string, ...results: Brief[]): Row => ({ id, preview: "", results });

test("a case is listed by its worst outcome, with the cause of an error", () => {
  const results = [brief(0, "passed", 1), brief(1, "error"), brief(2, "failed", 0)];
  const [listed] = listing([row("x", ...results)], ["a", "b", "c"]);
  assert.equal(listed?.outcome, "failed");
  assert.equal(listed.error, "b: No judge.");
  assert.equal(foremost(results, "error")?.metric, 1);
});

test("a row that could not be read is listed once, and not for each metric", () => {
  const rows = [row("own", brief(0, "passed")), row("other", brief(1, "passed"))];
  rows.push({ ...row("bad"), problem: "Not JSON." });
  const ids = (metric?: number) => listing(rows, ["a", "b"], metric).map((each) => each.row.id);
  assert.deepEqual(ids(), ["own", "other", "bad"]);
  assert.deepEqual(ids(0), ["own"]);
});

test("a case with no score comes last in either order", () => {
  const rows = [null, 0.9, 0.1].map((score) => row(`${score}`, brief(0, "passed", score)));
  const order = (direction: 1 | -1) =>
    byScore(listing(rows, ["a"]), direction).map(({ score }) => score);
  assert.deepEqual(order(1), [0.1, 0.9, null]);
  assert.deepEqual(order(-1), [0.9, 0.1, null]);
});

test("a route passes through its own nodes and branches only", () => {
  const route = { nodes: ["a"], branches: [["a", "yes"] as [string, string]] };
  assert.ok(passesThrough(route, { node: "a" }));
  assert.ok(passesThrough(route, { node: "a", branch: "yes" }));
  assert.ok(!passesThrough(route, { node: "a", branch: "no" }));
  assert.ok(!passesThrough(undefined, { node: "a" }));
});

test("a search takes phrases and signs as they are typed", () => {
  const finds = (query: string, text: string) => termsOf(query).every((term) => holds(text, term));
  assert.ok(finds(`“can't  go” $5.00`, "I CAN’T\ngo for $5.00"));
  assert.ok(!finds(`"go for" 5.0`, "go for 540"));
});

test("the address of a place starts with that of what holds it, and of nothing else", () => {
  assert.ok(addressOf('turns[1]["a.b"]').startsWith(addressOf("turns[1]")));
  assert.ok(!addressOf("turns[10]").startsWith(addressOf("turns[1]")));
});
