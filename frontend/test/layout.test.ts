import assert from "node:assert/strict";
import { test } from "node:test";
import { fittingScale, limitedShare, SCALE, scrolledTo } from "../src/shared/layout";

test("a picture fits by its tighter side, and a small one keeps its size", () => {
  const room = { width: 414, height: 814 };
  assert.equal(fittingScale([800, 800], room), 0.5);
  assert.equal(fittingScale([100, 3200], room), 0.25);
  assert.equal(fittingScale([10, 10], room), SCALE.natural);
});

test("a box comes into view with the least movement", () => {
  assert.equal(scrolledTo(100, 200, 50, 400), 100);
  assert.equal(scrolledTo(100, 600, 50, 400), 274);
  assert.equal(scrolledTo(100, 50, 50, 400), 26);
  assert.equal(scrolledTo(0, 600, 900, 400), 576);
});

test("a border cannot be dragged until a pane is gone", () => {
  assert.deepEqual(
    [-50, 40, 500].map((wanted) => limitedShare(wanted, 100)),
    [15, 40, 85],
  );
});
