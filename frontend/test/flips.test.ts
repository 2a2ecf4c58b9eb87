import assert from "node:assert/strict";
import { test } from "node:test";
import type { Brief, Outcome } from "../src/shared/types";
import { baselineOf, flipsOf } from "../src/studio/flips";

const briefs = (...outcomes: Outcome[]) => outcomes.map((outcome) => ({ outcome }) as Brief);

test("a case flips from its first decided outcome, and never from an outage", () => {
  const later = briefs("failed", "passed", "passed", "pending");
  const baseline = baselineOf(
    baselineOf([], briefs("passed", "error", "pending", "failed")),
    later,
  );
  assert.deepEqual(flipsOf(baseline, later), [{ index: 0, was: "passed", is: "failed" }]);
});
