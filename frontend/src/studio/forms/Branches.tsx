import { partsOf, textOf, type Thing } from "../address";
import { useSession } from "../session";
import { quoted, unused } from "../spelling";
import { branchesOf, UNDECIDED } from "../templates";
import { Add, Field, Group, Item } from "./Field";

const WORDS: Record<string, string> = {
  empty: "there is nothing to go through",
  unsure: "the judge is unsure",
  else: "anything else",
};

/** The branches that could be added, each with the words for its button. */
function additions(node: Thing): [title: string, branches: string[][]][] {
  const branches = partsOf(node, "branch");
  const labels = branches.map(({ name }) => name);
  const own = branches.filter(({ name }) => !["empty", "unsure"].includes(name));
  const found: [string, string[][]][] = [];
  const lacking = ["yes", "no"].filter((word) => !labels.includes(word));
  if (!own.length && !textOf(node, "options")) {
    const usual = textOf(node, "each") ? branchesOf("qag", 1) : branchesOf(node.kind);
    if (usual.length) found.push(["Branch on the answer", usual]);
  } else if (own.some(({ kind }) => kind === "label")) {
    found.push(["Add an option", [[quoted(unused("option", labels)), UNDECIDED]]]);
  } else if (own.some(({ kind }) => kind === "bound")) {
    const free = [0.25, 0.1, 0.05, 0.01].find((limit) => !labels.includes(`>= ${limit}`));
    found.push(["Add a bound", [[`>= ${free ?? 0}`, UNDECIDED]]]);
  } else if (lacking.length === 1 && !labels.includes("else")) {
    found.push([`Add “${lacking[0]}”`, [[`${lacking[0]}`, UNDECIDED]]]);
  }
  const isOffered = {
    else: own.length && lacking.length === 2 && node.kind !== "nonbinary",
    empty: textOf(node, "each"),
    unsure: ["binary", "nonbinary"].includes(node.kind),
  };
  for (const [word, is] of Object.entries(isOffered))
    if (is && !labels.includes(word)) found.push([`If ${WORDS[word]}…`, [[word, UNDECIDED]]]);
  return found;
}

export function Branches({ node }: { node: Thing }) {
  const session = useSession();
  const [branches, offered] = [partsOf(node, "branch"), additions(node)];
  if (!branches.length && !offered.length) return null;
  const hint = branches.length ? undefined : "With no branches, its own answer is its result.";
  return (
    <Group title={node.kind === "nonbinary" ? "Options" : "What happens next"} hint={hint}>
      {branches.map((branch) => (
        <Item key={session.keyOf(branch.at)} isBoxed name={`branch ${branch.name}`} thing={branch}>
          <Branch node={node} branch={branch} />
        </Item>
      ))}
      <div class="buttons">
        {offered.map(([title, added]) => (
          <Add key={title} to={node} texts={added.map((parts) => parts.join(" -> "))}>
            {title}
          </Add>
        ))}
      </div>
    </Group>
  );
}

function Branch({ node, branch }: { node: Thing; branch: Thing }) {
  const session = useSession();
  const target = textOf(branch, "target").split(/[\s"({]/)[0] ?? "";
  const ends: Record<string, string> = { verdict: "verdict 1", skip: UNDECIDED };
  const nodes = session.metric ? partsOf(session.metric, "node") : [];
  const others = nodes.filter(({ name, kind }) => name !== node.name && kind !== "require");
  const names = new Set([
    ...others.map(({ name }) => name),
    ...(Object.hasOwn(ends, target) ? [] : [target]),
  ]);
  const lead = (text: string) => session.run([{ do: "set", at: branch.at, name: "target", text }]);
  return (
    <>
      <div class="pair" data-branch={branch.name}>
        {branch.kind === "label" ? (
          <Field thing={branch} input="option" label="Option" isBare isLong={false} />
        ) : branch.kind === "bound" ? (
          <Field thing={branch} input="pattern" label="Bound" isBare />
        ) : (
          <b>If {WORDS[branch.name] ?? branch.name}</b>
        )}
        <span class="muted" aria-hidden="true">
          →
        </span>
        <select
          aria-label="Leads to"
          value={target}
          onChange={({ currentTarget: { value } }) =>
            lead(names.has(value) ? value : (ends[value] ?? ""))
          }
        >
          <option value="verdict">Give a score</option>
          <option value="skip">Skip the case</option>
          {[...names].map((name) => (
            <option value={name}>Go to {name}</option>
          ))}
        </select>
      </div>
      {node.kind === "nonbinary" && (
        <Field
          thing={branch}
          input="meaning"
          label="Meaning"
          isBare
          placeholder="What this option means, for the judge"
        />
      )}
      {branch.inputs.reason && (
        <div class={branch.inputs.head && "pair triple"}>
          <Field thing={branch} input="head" label="Score" />
          <Field thing={branch} input="reason" label="Reason" />
          <Field thing={branch} input="label" label="Label" placeholder="None" isLong={false} />
        </div>
      )}
    </>
  );
}
