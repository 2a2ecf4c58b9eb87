import { useState } from "preact/hooks";
import { nameOf } from "../shared/filters";
import { Prose } from "../shared/Text";
import type { Part } from "../shared/types";
import { kindName } from "../shared/words";
import { partsOf } from "./address";
import { Dialog } from "./Dialog";
import { useSession } from "./session";
import { unused } from "./spelling";
import { firstNode, insertion, looseNode, type Template, templates, using } from "./templates";
import { useReply } from "./useReply";

interface Props {
  /** On a branch or before the start, as a node that nothing leads to yet, or in a new metric. */
  place: Part | "loose" | { metric: string };
  onClose: (isAdded: boolean) => void;
}

export function Inserter({ place, onClose }: Props) {
  const session = useSession();
  const [query, setQuery] = useState("");
  const standard = useReply("standard", {}).reply ?? [];
  const [part, fresh] =
    place === "loose" ? [] : "node" in place ? [place] : [undefined, place.metric];
  const metric = fresh ? undefined : session.metric;
  const name = ({ name: word }: Template) =>
    unused(
      word,
      metric
        ? [...partsOf(metric, "node"), ...partsOf(metric, "let")].map((each) => each.name)
        : [],
    );
  /** Undefined where the node has no place, or would drop what the branch gives now. */
  const operation = (template: Template) => {
    if (!metric) return firstNode(template, name(template), fresh ?? "");
    return part
      ? insertion(template, name(template), metric, part)
      : looseNode(template, name(template), metric);
  };
  const { paths } = session.start;
  const others = (session.checked?.metrics ?? []).filter((other) => other !== metric?.name);
  const groups: [string, Template[]][] = [
    ["A node of your own", templates(paths.includes("turns") ? "turns" : "output")],
    ["Your other metrics", others.map((other) => using("", other))],
    ["Standard metrics", standard.map((each) => using("std.", ...each))],
  ];
  const titleOf = ({ title, kind }: Template) => title ?? kindName(kind);
  const fits = (template: Template) =>
    operation(template) &&
    `${titleOf(template)} ${template.kind} ${template.about}`
      .toLowerCase()
      .includes(query.toLowerCase());
  const add = async (template: Template) => {
    const own = operation(template);
    // A node that nothing leads to must not be taken for the start, so the start is named.
    const then = { metric: fresh, node: name(template) };
    if (own) onClose(await session.run([own], then, place === "loose" ? "mend" : "ask"));
  };
  const title = !part
    ? fresh
      ? "Choose the first node"
      : "Add a node"
    : part.branch === undefined
      ? "Insert a node at the start"
      : `Insert a node on ${nameOf(part)}`;
  const first = groups.flatMap(([, all]) => all).find(fits);
  return (
    <Dialog title={title} onClose={() => onClose(false)}>
      <input
        type="search"
        aria-label="Find a kind of node"
        placeholder="Search, such as “faithful” or “tool”"
        value={query}
        onInput={(event) => setQuery(event.currentTarget.value)}
        onKeyDown={({ key }) => key === "Enter" && first && !session.isBusy && add(first)}
      />
      <div class="scrolls">
        {groups.map(
          ([heading, all]) =>
            all.some(fits) && (
              <>
                <h3>{heading}</h3>
                <div class="choices">
                  {all.filter(fits).map((template) => (
                    <button
                      class="choice"
                      data-kind={template.kind}
                      disabled={session.isBusy}
                      onClick={() => add(template)}
                    >
                      <b>{titleOf(template)}</b>
                      <small>
                        <Prose
                          text={template.about
                            .split(/(?<=\.) (?=[A-Z`])/)
                            .slice(0, template.title ? 1 : 2)
                            .join(" ")}
                        />
                      </small>
                    </button>
                  ))}
                </div>
              </>
            ),
        )}
      </div>
    </Dialog>
  );
}
