import { partsOf, textOf, type Thing } from "../address";
import { useSession } from "../session";
import { asName, unused } from "../spelling";
import { Field, Group, Item, Menu } from "./Field";

export function Evidence({ node }: { node: Thing }) {
  const session = useSession();
  const pieces = partsOf(node, "sees");
  const add = (path: string) => {
    // An example names each piece of evidence, so a path needs a name of one word.
    const last =
      path
        .replace(/\W+$/, "")
        .split(/[.[]"?/)
        .at(-1) ?? "";
    const name = unused(
      asName(last),
      pieces.map((piece) => piece.name),
    );
    const text = name === path ? path : `${name} = ${path}`;
    return session.run([{ do: "add", at: node.at, name: "sees", text }]);
  };
  const written =
    session.shown?.form.parts.filter(({ kind, sort }) => kind === "task" || sort === "let") ?? [];
  const call = textOf(session.metric, "on") ? ["call"] : [];
  const offered = [...call, ...session.start.paths, ...written.map(({ name }) => name)]
    .filter((path) => !pieces.some((piece) => textOf(piece, "value") === path))
    .map((path): [string, string] => [path, path]);
  return (
    <Group title="The judge sees" hint="It sees nothing else of the case.">
      {pieces.map((piece) => (
        <Item key={session.keyOf(piece.at)} name={`evidence ${piece.name}`} thing={piece}>
          <div class="pair">
            <Field thing={piece} input="value" label="Field" isBare list="paths" />
            <span class="muted">as</span>
            <Field thing={piece} input="name" label="Shown as" isBare placeholder={piece.name} />
          </div>
        </Item>
      ))}
      <Menu
        label="Show a field"
        options={[...offered, ["case.id", "Something else"]]}
        onChoose={add}
      />
    </Group>
  );
}

const LISTS: Record<string, string[]> = {
  output: ["sentence in sentences(output)"],
  turns: ["turn in turns", 'turn in turns if turn.role == "assistant"'],
  tools_called: ["call in tools_called"],
  retrieval_context: ["passage in retrieval_context"],
  spans: ["span in spans"],
};

export function Units({ thing }: { thing: Thing }) {
  const { paths } = useSession().start;
  return (
    <>
      <Field
        thing={thing}
        input="each"
        label="For each"
        list="lists"
        placeholder="Only once, for the whole case"
      />
      <datalist id="lists">
        {paths
          .flatMap((path) => LISTS[path] ?? [])
          .map((value) => (
            <option value={value} />
          ))}
      </datalist>
    </>
  );
}
