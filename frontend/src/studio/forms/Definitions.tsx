// The forms of what a file or a metric names: imports, values and parameters.
import { useState } from "preact/hooks";
import { partsOf, type Thing } from "../address";
import { useSession } from "../session";
import { asName, quoted, unused } from "../spelling";
import { Add, Field, Group, Item } from "./Field";

const freeName = (name: string, owner: Thing) =>
  unused(
    name,
    owner.parts.map((part) => part.name),
  );

export function Parameters({ owner }: { owner: Thing }) {
  const session = useSession();
  return (
    <>
      {partsOf(owner, "parameter").map((thing) => (
        <Item key={session.keyOf(thing.at)} name={`parameter ${thing.name}`} thing={thing}>
          <div class="pair">
            <Field thing={thing} input="name" label="Parameter" isBare />
            <span class="muted">=</span>
            <Field thing={thing} input="default" label="Default" isBare placeholder="No default" />
          </div>
        </Item>
      ))}
      <Add to={owner} sort="parameter" texts={[`${freeName("parameter", owner)} = 1`]}>
        Add a parameter
      </Add>
    </>
  );
}

export function Values({ owner, title }: { owner: Thing; title: string }) {
  const session = useSession();
  return (
    <Group title={title}>
      {partsOf(owner, "let").map((thing) => (
        <Item key={session.keyOf(thing.at)} isBoxed name={`value ${thing.name}`} thing={thing}>
          <div class="pair short-first">
            <Field thing={thing} input="name" label="Name of the value" isBare />
            <Field thing={thing} input="value" label="Value" isBare isLong />
          </div>
          <Field thing={thing} input="comment" label="What it is" isBare placeholder="What it is" />
          <Parameters owner={thing} />
        </Item>
      ))}
      <Add
        to={owner}
        texts={[`let ${freeName(owner.sort === "file" ? "shared" : "value", owner)} = 1`]}
      >
        Add a value
      </Add>
    </Group>
  );
}

export function Imports({ file }: { file: Thing }) {
  const session = useSession();
  const [path, setPath] = useState("");
  const add = async () => {
    const alias = freeName(asName(path.replace(/^.*[/\\]|\.dag$/g, "")), file);
    if (await session.run([{ do: "add", at: [], text: `import ${quoted(path)} as ${alias}` }]))
      setPath("");
  };
  return (
    <Group title="Other rule files" hint="Their metrics can then be inserted as nodes.">
      {partsOf(file, "import").map((thing) => (
        <Item key={session.keyOf(thing.at)} name={`import ${thing.name}`} thing={thing}>
          <div class="pair">
            <Field thing={thing} input="path" label="File" isBare isLong={false} />
            <span class="muted">as</span>
            <Field thing={thing} input="name" label="Name of the file" isBare />
          </div>
        </Item>
      ))}
      <div class="heading">
        <input
          aria-label="File to import"
          placeholder="common.dag"
          value={path}
          onInput={(event) => setPath(event.currentTarget.value)}
        />
        <button class="add" disabled={!path.trim()} onClick={add}>
          Import
        </button>
      </div>
    </Group>
  );
}
