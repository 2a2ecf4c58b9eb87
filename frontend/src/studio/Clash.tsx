import { useState } from "preact/hooks";
import { Tabs } from "../shared/Tabs";
import type { Side } from "./document";
import { isClash } from "./merge";
import { useSession } from "./session";

/** The lines that the page and another program have both changed. */
export function Clash() {
  const session = useSession();
  const [chosen, choose] = useState<Record<number, Side>>({});
  const clashes = session.document.regions().filter(isClash);
  const sides = clashes.flatMap((_, n) => chosen[n] ?? []);
  return (
    <section class="notice clash" role="alert" aria-label="Clashing changes">
      <p>
        <b>Another program changed lines that you changed too.</b> All other changes of both are
        kept.
      </p>
      {clashes.map(({ line, mine, theirs }, n) => (
        <div class="hunk">
          <div class="heading">
            <b>Line {line}</b>
            <Tabs
              class="segments"
              label="What to keep"
              options={[
                ["mine", "Keep mine"],
                ["theirs", "Keep theirs"],
                ["both", "Keep both"],
              ]}
              value={chosen[n]}
              onChange={(side) => choose({ ...chosen, [n]: side })}
            />
          </div>
          <div class="sides">
            <div>
              <small>On this page</small>
              <pre class="text">{mine || "(removed)"}</pre>
            </div>
            <div>
              <small>In the file</small>
              <pre class="text">{theirs || "(removed)"}</pre>
            </div>
          </div>
        </div>
      ))}
      <button
        class="primary"
        disabled={sides.length < clashes.length}
        onClick={() => session.update(() => session.document.resolve(sides))}
      >
        Merge
      </button>
    </section>
  );
}
