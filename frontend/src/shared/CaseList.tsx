import type { TargetedKeyboardEvent } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Listed } from "./filters";
import { useSize } from "./useSize";
import { Sign } from "./Verdict";
import { classes } from "./words";

interface Props {
  listed: Listed[];
  /** The number of the chosen row. */
  chosen: number | undefined;
  /** The list goes back to its top when this changes. */
  arrangement: string;
  onChoose: (index: number, isOpened: boolean) => void;
}

const ROW_HEIGHT = 52;
const SPARE_ROWS = 6;

/** Only the rows in view exist, so the list's length costs nothing. */
export function CaseList({ listed, chosen, arrangement, onChoose }: Props) {
  const list = useRef<HTMLDivElement>(null);
  const { height } = useSize(list);
  const [top, setTop] = useState(0);
  const place = listed.findIndex((entry) => entry.index === chosen);
  const scrollTo = (position: number) => {
    list.current?.scrollTo(0, position);
    setTop(list.current?.scrollTop ?? 0);
  };
  useLayoutEffect(() => scrollTo(0), [arrangement]);
  useLayoutEffect(() => {
    const [row, now] = [place * ROW_HEIGHT, list.current?.scrollTop ?? 0];
    if (place >= 0 && height) scrollTo(Math.min(row, Math.max(now, row + ROW_HEIGHT - height)));
  }, [chosen, height > 0]);

  const page = Math.floor(height / ROW_HEIGHT);
  const onKeyDown = (event: TargetedKeyboardEvent<HTMLElement>) => {
    const all = listed.length;
    const moves: Record<string, number> = {
      ArrowDown: 1,
      j: 1,
      ArrowUp: -1,
      k: -1,
      PageDown: page,
      PageUp: -page,
      End: all,
      Home: -all,
      Enter: 0,
    };
    const move = moves[event.key];
    if (move === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const next = listed[Math.min(Math.max(place + move, 0), all - 1)];
    if (next) onChoose(next.index, move === 0);
  };
  const first = Math.max(0, Math.floor(top / ROW_HEIGHT) - SPARE_ROWS);
  const inView = listed.slice(first, first + page + 2 * SPARE_ROWS);
  return (
    <div
      id="list"
      ref={list}
      role="listbox"
      tabIndex={0}
      aria-label="Cases"
      aria-activedescendant={
        inView.some(({ index }) => index === chosen) ? `row-${chosen}` : undefined
      }
      onScroll={(event) => setTop(event.currentTarget.scrollTop)}
      onKeyDown={onKeyDown}
    >
      <div class="rows" style={{ height: `${listed.length * ROW_HEIGHT}px` }}>
        {inView.map(({ index, row, outcome, headline, error, skip }, offset) => (
          <div
            key={index}
            id={`row-${index}`}
            class={`row ${outcome}`}
            role="option"
            aria-selected={index === chosen}
            aria-posinset={first + offset + 1}
            aria-setsize={listed.length}
            style={{ top: `${(first + offset) * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
            onClick={() => onChoose(index, true)}
          >
            <Sign outcome={outcome} />
            <b>
              {row.id}
              {row.attempt !== undefined && <small> try {row.attempt}</small>}
            </b>
            <span class="score">{headline}</span>
            <small class={classes(error && "cause")} title={error ?? skip}>
              {error ?? skip ?? row.preview}
            </small>
          </div>
        ))}
      </div>
    </div>
  );
}
