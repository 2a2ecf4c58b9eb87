import { partsOf, type Thing } from "../address";
import { useSession } from "../session";
import { Add, Field, Item } from "./Field";

const ABOUT: Record<string, [label: string, placeholder?: string]> = {
  start: ["First node", "The one that nothing leads to"],
  report: ["Also report these nodes"],
  language: ["Language of the judge's reasons"],
  judge: ["Judge", "The default one"],
  votes: ["Votes", "1"],
  confidence: ["Least confidence", "Any"],
  escalate: ["Judge to ask when unsure"],
  score: ["Combine the answers by", "mean, all, any, min or max"],
  against: ["Compare it with"],
  asks: ["Sort of question", "support"],
  shown: ["Show each as"],
  weight: ["Weight of each"],
  scale: ["Scale", "1 to 5"],
  step: ["Evaluation step"],
  level: ["What a grade means"],
  options: ["Options with no branches", '"a", "b"'],
  label: ["Label"],
  with: ["Give the metric these fields", "output = turn.content"],
};

/** The input of a setting. One that is not known here goes by its own name. */
export function Setting({ thing, name }: { thing: Thing; name: string }) {
  const [label, placeholder] = ABOUT[name] ?? [name];
  return <Field thing={thing} input={name} label={label} placeholder={placeholder} />;
}

/** The lines of the settings that can be given several times, besides the examples. */
export function Lines({ owner }: { owner: Thing }) {
  const session = useSession();
  const words = new Set(
    owner.parts.filter(({ sort }) => sort === "setting").map(({ kind }) => kind),
  );
  words.delete("example");
  const levels = partsOf(owner, "level").length;
  return (
    <>
      {[...words].flatMap((word) =>
        partsOf(owner, word).map((line, place) => (
          <Item key={session.keyOf(line.at)} name={`${word} ${place + 1}`} thing={line}>
            <Setting thing={line} name={word} />
          </Item>
        )),
      )}
      {owner.kind === "geval" && (
        <div class="buttons">
          <Add to={owner} texts={['step "Say what to look for."']}>
            Add an evaluation step
          </Add>
          <Add to={owner} texts={[`level ${levels + 1} "Say what it means."`]}>
            Say what a grade means
          </Add>
        </div>
      )}
    </>
  );
}
