import { Prose } from "../shared/Text";
import { Sign } from "../shared/Verdict";
import { printable } from "../shared/words";
import { partsOf } from "./address";
import { Item } from "./forms/Field";
import { useSession } from "./session";

export function TestsTab({ onLine }: { onLine: (line: number) => void }) {
  const session = useSession();
  const forms = session.file ? partsOf(session.file, "test") : [];
  const tests = forms.map((form) => ({ form, ...session.checked?.tests[forms.indexOf(form)] }));
  if (!tests.length)
    return <p class="empty">This file has no tests yet. Try a case, and save it as one.</p>;
  return (
    <div class="panel form tests">
      <small>They run after every edit, and never ask a judge.</small>
      {tests.map(({ form, metric, problems = [], warnings = [] }) => (
        <Item key={form.name} isBoxed name={`the test “${form.name}”`} thing={form}>
          <div class="heading">
            <Sign outcome={problems.length ? "failed" : "passed"} />
            <button class="link" title="Show it in the source" onClick={() => onLine(form.line)}>
              {printable(form.name)}
            </button>
          </div>
          <small>for {metric}</small>
          {warnings.map((warning) => (
            <p class="notice">
              <Prose text={warning} />
            </p>
          ))}
          {problems.map((problem) => (
            <p class="fault">
              <Prose text={problem} />
            </p>
          ))}
        </Item>
      ))}
    </div>
  );
}
