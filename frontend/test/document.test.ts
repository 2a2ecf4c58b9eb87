import assert from "node:assert/strict";
import { test } from "node:test";
import { moved } from "../src/studio/address";
import { Document, type Version } from "../src/studio/document";
import { isClash, linesOf, merge, merged } from "../src/studio/merge";

const text = (words: string) => words.replaceAll(" ", "\n") + "\n";
const both = (...versions: [string, string, string]) =>
  merged(text(versions[0]), text(versions[1]), text(versions[2]));

test("changes to different lines merge, neighbours too", () => {
  assert.equal(both("a b c", "A b c", "a B c"), text("A B c"));
  assert.equal(both("a b c", "a x b c", "a B c"), text("a x B c"));
  assert.equal(both("a b c", "a c", "a b x c"), text("a x c"));
  assert.equal(both("a b c d", "a B c D", "a B c d"), text("a B c D"));
  assert.equal(merged("a\nb", "A\nb", "a\nb\nc"), text("A b c"));
});

test("changes to one line clash, and so do lines that are added at one place", () => {
  assert.equal(both("a b c", "a c", "a B c"), undefined);
  assert.equal(both("a b", "a x b", "a y b"), undefined);
  assert.deepEqual(merge(text("a b c d"), text("a X d"), text("a b x c d")).filter(isClash), [
    { line: 2, mine: "X\n", theirs: text("b x c") },
  ]);
});

test("typing is undone up to the last pause", () => {
  const document = new Document({ text: "", revision: "0" });
  for (const [typed, time] of [
    ["a", 1],
    ["ab", 100],
    ["abc", 5000],
  ] as const)
    document.change(typed, time);
  document.undo();
  assert.equal(document.text, "ab");
  document.undo();
  assert.equal(document.text, "");
});

test("a file that is gone leaves its text unsaved", () => {
  const document = new Document({ text: "a\n", revision: "0" });
  document.receive({ text: "", revision: null });
  assert.deepEqual([document.text, document.isUnsaved], ["a\n", true]);
});

test("typed text and labels follow a new name", () => {
  const document = new Document({ text: "", revision: "0" });
  document.type({ at: ["metric a", "node n"], input: "head", label: "", text: "x", was: "" });
  document.move(["metric a"], ["metric b"]);
  assert.equal(document.typedAt(["metric b", "node n"], "head")?.text, "x");
  assert.deepEqual(moved(["metric c"], ["metric a"], ["metric b"]), ["metric c"]);
  document.renames = [
    ["a", "b"],
    ["b", "c"],
  ];
  assert.deepEqual(document.formerNames("c", ["c"]), ["b", "a"]);
  assert.deepEqual(document.formerNames("c", ["a", "c"]), ["b"]);
});

/** Lines that differ from all others, between lines that repeat as a rule file's do. */
const START = ["s1", "}", "", "s2", "s3", "}", "", "s4", "}", "s5"];
const marksOf = (content: string) => new Set(content.match(/\w+/g));

test("random edits, outside changes, undos and reloads lose no accepted text", () => {
  const seen = { undone: 0, refused: 0, clashes: 0 };
  for (let seed = 1; seed <= 400; seed++) {
    let state = seed;
    const random = (count: number) => (state = (state * 48271) % 2147483647) % count;
    let file: Version = { text: START.join("\n") + "\n", revision: "0" };
    let document = new Document(file);
    // The lines that someone wrote and nobody took out, and those that another program took out.
    const [wanted, removed] = [marksOf(file.text), new Set<string>()];
    let history: { added: string[]; gone: string[] }[] = [];
    const difference = (a: string, b: string) => [...marksOf(a)].filter((m) => !marksOf(b).has(m));
    const edit = (content: string, mark: string) => {
      const lines = linesOf(content);
      const added = [[], [`${mark}\n`], [`${mark}\n`, "}\n"]][random(3)] ?? [];
      const gone = [
        ...marksOf(lines.splice(random(lines.length + 1), random(2), ...added).join("")),
      ];
      if (added.length) wanted.add(mark);
      gone.forEach((each) => wanted.delete(each));
      return { next: lines.join(""), added: added.length ? [mark] : [], gone };
    };

    for (let step = 1; step <= 40; step++) {
      const [action, before] = [random(8), document.text];
      if (action < 3) {
        const { next, ...change } = edit(before, `mine${step}`);
        document.change(next);
        if (next !== before) history.push(change);
      } else if (action < 5) {
        const { next, gone } = edit(file.text, `theirs${step}`);
        gone.forEach((each) => removed.add(each));
        document.receive((file = { text: next, revision: `${step}` }));
      } else if (action === 5 && history.length) {
        const { added, gone } = history.pop() ?? { added: [], gone: [] };
        try {
          document.undo();
          seen.undone++;
          added.forEach((each) => wanted.delete(each));
          gone.forEach((each) => removed.has(each) || wanted.add(each));
        } catch {
          seen.refused++;
          assert.equal(document.text, before);
        }
        assert.ok(
          difference(before, document.text).every((each) => added.includes(each)),
          `seed ${seed}`,
        );
      } else if (action === 6) {
        document = new Document(
          file,
          JSON.parse(JSON.stringify(document.draft(0) ?? null)) ?? undefined,
        );
        assert.equal(document.text, before);
        history = [];
      } else if (action === 7) {
        document.base = file = { text: document.text, revision: `${step}` };
      }
      if (document.other) {
        seen.clashes++;
        document.resolve([]);
      }
      const lost = [...wanted].filter((mark) => !marksOf(document.text).has(mark));
      assert.deepEqual(lost, [], `seed ${seed}, step ${step}`);
    }
  }
  assert.ok(
    Object.values(seen).every((count) => count > 5),
    JSON.stringify(seen),
  );
});
