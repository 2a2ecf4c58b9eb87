import { useState } from "preact/hooks";
import { Prose } from "../../shared/Text";
import { printable } from "../../shared/words";
import { partsOf } from "../address";
import { ask, messageOf } from "../api";
import { Dialog } from "../Dialog";
import { answersOf } from "../forms/Examples";
import { useSession } from "../session";
import type { Given, Results } from "../types";
import { useReply } from "../useReply";

interface Props {
  sheet: Results;
  index: number;
  given: Given | undefined;
  /** With the node that got the example. */
  onClose: (node?: string) => void;
}

/** The user says which of the judge's answers was wrong, and what is right. */
export function NewExample({ sheet, index, given, onClose }: Props) {
  const session = useSession();
  const questions = useReply("questions", { sheet: sheet.key, index }).reply;
  const [place, setPlace] = useState(0);
  const question = questions?.[place];
  const [problem, setProblem] = useState("");
  const node =
    session.metric && partsOf(session.metric, "node").find(({ name }) => name === question?.node);
  const answers = node ? answersOf(node).map(([, title]) => title) : [];
  const others = answers.filter((answer) => answer !== question?.answer);
  // Grades run from the worst to the best.
  const likely = others.at(node?.kind === "geval" && given?.label === "yes" ? -1 : 0);
  const add = (form: FormData) => {
    const word = String(form.get("answer"));
    const answer =
      node?.kind === "nonbinary" ? word : node?.kind === "geval" ? Number(word) : word === "yes";
    const body = { sheet: sheet.key, index, question: place, answer, why: String(form.get("why")) };
    session
      .rewrite((text) => ask("add_example", { text, ...body }))
      .then(
        () => onClose(node?.name),
        (error) => setProblem(messageOf(error)),
      );
  };
  return (
    <Dialog title="Make it an example" onClose={() => onClose()}>
      {questions?.length === 0 && (
        <p>
          This metric's own nodes asked the judge nothing about this case. Change a check, or open
          the metric that it uses.
        </p>
      )}
      {question && (
        <form
          class="form scrolls"
          onSubmit={(event) => {
            event.preventDefault();
            add(new FormData(event.currentTarget));
          }}
        >
          <fieldset>
            <legend>Which answer was wrong?</legend>
            {questions.map((each, n) => (
              <label class="question">
                <input
                  type="radio"
                  name="question"
                  checked={n === place}
                  onChange={() => setPlace(n)}
                />
                <span>
                  {printable(each.question)} <small>{printable(each.unit ?? "")}</small>
                </span>
                <span class="chip plain">{printable(each.answer)}</span>
              </label>
            ))}
          </fieldset>
          <label class="input">
            <span>The right answer</span>
            <select key={place} name="answer">
              {answers.map((title) => (
                <option selected={title === likely}>{title}</option>
              ))}
            </select>
          </label>
          <label class="input">
            <span>Why</span>
            <input name="why" required defaultValue={given?.note} />
          </label>
          {problem && (
            <p class="fault" role="alert">
              <Prose text={problem} />
            </p>
          )}
          <button class="primary">Add the example</button>
        </form>
      )}
    </Dialog>
  );
}
