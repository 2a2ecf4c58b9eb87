import { Fold } from "./Fold";
import { Text } from "./Text";
import type { Answer, Place, Step, Unit } from "./types";
import { ValueView } from "./ValueView";
import { classes, counted, kindName, printable } from "./words";
import { isSamePlace, placeName } from "./marks";

export interface Pointing {
  chosen?: Place;
  /** Without it, there is no case to point into, and no place is shown. */
  onPlace?: (place: Place) => void;
}

const MANY_UNITS = 8;

/** Buttons that lead to places in the case. */
export function Places({ places, chosen, onPlace }: Pointing & { places?: Place[] }) {
  if (!places?.length || !onPlace) return null;
  return (
    <span class="places">
      {places.map((place) => (
        <button
          aria-pressed={isSamePlace(place, chosen)}
          title="Show this place in the case"
          onClick={() => onPlace({ ...place })}
        >
          {printable(placeName(place.path))}
        </button>
      ))}
    </span>
  );
}

export function Steps({ steps, ...pointing }: Pointing & { steps: Step[] }) {
  return (
    <ol class="steps">
      {steps.map((step) => (
        <li class={`step ${step.tone}`}>
          <div class="heading">
            <b>{printable(step.node)}</b>
            <span class="kind">{kindName(step.kind)}</span>
            <span class="chip">{printable(step.answer)}</span>
          </div>
          {step.question && <p class="question text">{printable(step.question)}</p>}
          {step.method && (
            <Fold summary="Evaluation steps">
              <ValueView value={step.method} />
            </Fold>
          )}
          <Grounds answer={step} {...pointing} />
          {step.units && <Units units={step.units} {...pointing} />}
        </li>
      ))}
    </ol>
  );
}

function Grounds({ answer, ...pointing }: Pointing & { answer: Answer }) {
  const { value, reason, probabilities, confidence, facts = [], places, steps } = answer;
  const notes = confidence && !probabilities ? [`${confidence} sure`, ...facts] : facts;
  return (
    <>
      {answer.evidence && (
        <Fold summary="What the judge saw">
          <ValueView value={answer.evidence} />
        </Fold>
      )}
      {value && <ValueView value={value} />}
      {reason && (
        <p class="muted">
          <Text text={reason} />
        </p>
      )}
      {probabilities && (
        <div class="odds">
          {probabilities.map(([label, percent]) => (
            <>
              <span>{printable(label)}</span>
              <span class="meter">
                <span style={{ width: percent }} />
              </span>
              <small>{percent}</small>
            </>
          ))}
        </div>
      )}
      {notes.length > 0 && <small>{printable(notes.join(" · "))}</small>}
      <Places places={places} {...pointing} />
      {steps && <Steps steps={steps} {...pointing} />}
    </>
  );
}

/** Of many units, those that passed are folded. */
function Units({ units, ...pointing }: Pointing & { units: Unit[] }) {
  const passed = units.length > MANY_UNITS ? units.filter((unit) => unit.tone === "passed") : [];
  const list = (shown: Unit[]) => (
    <ul class="units">
      {shown.map((unit) => (
        <li class={classes("unit", unit.tone)}>
          <span class="chip">{printable(unit.answer)}</span>
          <div>
            <ValueView value={unit.unit} />
            <Grounds answer={unit} {...pointing} />
          </div>
        </li>
      ))}
    </ul>
  );
  return (
    <>
      {list(passed.length ? units.filter((unit) => unit.tone !== "passed") : units)}
      {passed.length > 0 && (
        <Fold summary={`${counted(passed.length, "unit")} with full marks`}>{list(passed)}</Fold>
      )}
    </>
  );
}
