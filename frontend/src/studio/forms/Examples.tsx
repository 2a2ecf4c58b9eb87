import { partsOf, textOf, type Thing } from "../address";
import { useSession } from "../session";
import { quoted } from "../spelling";
import { Add, Field, Group, Item } from "./Field";

/** The answers that the node can give, as a rule file spells them, each with its title. */
export function answersOf(node: Thing): [code: string, title: string][] {
  if (node.kind === "nonbinary") {
    const listed = textOf(node, "options").matchAll(/(?:^|,)\s*"((?:[^"\\]|\\.)*)"/g);
    const options = partsOf(node, "branch").map((branch) => textOf(branch, "option"));
    return [...options.filter(Boolean), ...[...listed].map((found) => found[1] ?? "")].map(
      (option) => [quoted(option), option],
    );
  }
  const [low = 1, high = 5] = textOf(node, "scale").match(/-?\d+/g)?.map(Number) ?? [];
  const grades = Array.from({ length: Math.min(high - low + 1, 101) }, (_, n) => `${low + n}`);
  return (node.kind === "geval" ? grades : ["yes", "no"]).map((answer) => [answer, answer]);
}

const valuesOf = ({ inputs }: Thing) => Object.keys(inputs).filter((name) => name.endsWith(" ="));

export function Examples({ node }: { node: Thing }) {
  const session = useSession();
  const [answers, examples] = [answersOf(node), partsOf(node, "example")];
  const contradicts = (a: Thing, b: Thing) =>
    textOf(a, "answer") !== textOf(b, "answer") &&
    valuesOf(a).every((name) => textOf(a, name) === textOf(b, name));
  return (
    <Group title="Examples for the judge">
      {examples.map((example, place) => (
        <Item key={session.keyOf(example.at)} isBoxed name={`example ${place + 1}`} thing={example}>
          {valuesOf(example).map((input) => (
            <Field key={input} thing={example} input={input} label={input.slice(0, -2)} isLong />
          ))}
          <div class="pair short-first">
            <label class="input">
              <span>Answer</span>
              <select
                value={textOf(example, "answer")}
                onChange={({ currentTarget: { value: text } }) =>
                  session.run([{ do: "set", at: example.at, name: "answer", text }])
                }
              >
                {answers.map(([code, title]) => (
                  <option value={code}>{title}</option>
                ))}
              </select>
            </label>
            <Field thing={example} input="why" label="Why" />
          </div>
          {examples.some((other) => contradicts(example, other)) && (
            <p class="notice" role="alert">
              Another example shows the same and has a different answer. Remove one of them.
            </p>
          )}
        </Item>
      ))}
      <Add to={node} sort="example" texts={[`${answers[0]?.[0]} "Say why."`]}>
        Add an example
      </Add>
    </Group>
  );
}
