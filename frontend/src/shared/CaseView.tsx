import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Fields } from "./Fields";
import { addressOf, marksOf, ReadingContext } from "./marks";
import { Steps } from "./Steps";
import { Tabs } from "./Tabs";
import type { Entry, Images, Place, Result } from "./types";
import { useSize } from "./useSize";
import { Verdict } from "./Verdict";

interface Props {
  fields: Entry[];
  result?: Result;
  images: Images;
  terms?: RegExp[];
  /** What stands above the result. */
  children?: ComponentChildren;
}

const NO_TERMS: RegExp[] = [];

/** A case with one result. It opens at the first place that failed. Give each case its own key. */
export function CaseView({ fields, result, images, terms = NO_TERMS, children }: Props) {
  const [tab, setTab] = useState<"case" | "steps">("case");
  const [picked, pick] = useState<Place>();
  useLayoutEffect(() => pick(undefined), [result?.reason]);
  const opening = useMemo(() => terms, [result?.reason]);
  const chosen = picked ?? result?.causes?.flatMap((cause) => cause.places ?? [])[0];
  const reading = useMemo(
    () => ({ marks: marksOf(result, chosen), terms, images }),
    [result, chosen, terms, images],
  );
  const body = useRef<HTMLDivElement>(null);
  const isShown = useSize(body).height > 0;
  const isCase = tab === "case" || !result?.steps;

  useLayoutEffect(() => {
    const pane = body.current;
    if (!pane) return;
    const reveal = () => {
      const hit = pane.querySelector(".hit");
      const place = pane.querySelector(".chosen") ?? nearest(pane, chosen);
      // A case opens at its failure. A search that is typed while it is open leads to the match.
      const target = isCase && (picked || terms === opening ? (place ?? hit) : (hit ?? place));
      const top = target
        ? target.getBoundingClientRect().top - pane.getBoundingClientRect().top + pane.scrollTop
        : 0;
      const inWindow = Math.min(pane.clientHeight, innerHeight - pane.getBoundingClientRect().top);
      pane.scrollTop = top - Math.max(inWindow, 0) / 4;
    };
    if (picked) pane.scrollIntoView({ block: "nearest" });
    reveal();
    // By the next frame, the folds around the place are open and the pane has its size.
    const frame = requestAnimationFrame(reveal);
    return () => cancelAnimationFrame(frame);
  }, [picked, chosen?.path, terms, isCase, isShown]);

  const pointing = {
    chosen,
    onPlace(place: Place) {
      pick(place);
      setTab("case");
    },
  };
  return (
    <ReadingContext.Provider value={reading}>
      <article class="case">
        {children}
        {result && <Verdict result={result} {...pointing} />}
        {result?.steps && (
          <Tabs
            label="What to read"
            options={[
              ["case", "Case"],
              ["steps", "Steps"],
            ]}
            value={tab}
            onChange={setTab}
          />
        )}
        <div
          class="reading"
          ref={body}
          tabIndex={0}
          role="group"
          aria-label={isCase ? "The case" : "The steps"}
        >
          {isCase ? (
            <Fields fields={fields} />
          ) : (
            <Steps steps={result?.steps ?? []} {...pointing} />
          )}
        </div>
      </article>
    </ReadingContext.Provider>
  );
}

/** The smallest part on the page that holds the place. */
function nearest(pane: HTMLElement, place: Place | undefined): Element | undefined {
  const address = place ? addressOf(place.path) : "";
  const parts = [...pane.querySelectorAll<HTMLElement>("[data-address]")];
  return parts.findLast((part) => address.startsWith(part.dataset.address ?? ""));
}
