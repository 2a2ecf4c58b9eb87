import { type ComponentChildren, Fragment, type TargetedPointerEvent } from "preact";
import { useRef, useState } from "preact/hooks";
import { limitedShare } from "./layout";
import { Tabs } from "./Tabs";
import { useSize } from "./useSize";
import { classes } from "./words";

export interface Pane {
  key: string;
  title: string;
  /** Its width, against those of the others. */
  share: number;
  isHidden?: boolean;
  content: ComponentChildren;
}

interface Props {
  panes: Pane[];
  /** Below this width, only the `current` pane is shown. */
  narrow: number;
  current: string;
  onCurrent: (key: string) => void;
}

/** Panes side by side, with borders to drag. In a narrow window they become tabs. */
export function Panes({ panes, narrow, current, onCurrent }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  const [shares, setShares] = useState<Record<string, number>>({});
  const isNarrow = width > 0 && width < narrow;
  const shown = panes.filter((pane) => !pane.isHidden);
  const only = shown.find((pane) => pane.key === current) ?? shown[0];
  const shareOf = (pane: Pane) => shares[pane.key] ?? pane.share;
  const total = shown.reduce((sum, pane) => sum + shareOf(pane), 0);

  const border = (left: Pane, right: Pane) => {
    const [first, both] = [shareOf(left), shareOf(left) + shareOf(right)];
    const move = (pixels: number) => {
      const share = limitedShare(first + (pixels / width) * total, both);
      setShares({ ...shares, [left.key]: share, [right.key]: both - share });
    };
    return (
      <div
        class="border"
        role="separator"
        aria-orientation="vertical"
        aria-label={`Width of ${left.title}`}
        aria-valuenow={Math.round((100 * first) / both)}
        tabIndex={0}
        onPointerDown={(event) => drag(event, move)}
        onKeyDown={({ key }) =>
          key.startsWith("Arrow") && move(["ArrowLeft", "ArrowUp"].includes(key) ? -30 : 30)
        }
      />
    );
  };

  return (
    <div class={classes("panes", isNarrow && "narrow")} ref={frame}>
      {isNarrow && only && (
        <Tabs
          key="tabs"
          label="Pane"
          options={shown.map((pane) => [pane.key, pane.title])}
          value={only.key}
          onChange={onCurrent}
        />
      )}
      {panes.map((pane) => {
        const left = shown[shown.indexOf(pane) - 1];
        return (
          <Fragment key={pane.key}>
            {left && !isNarrow && border(left, pane)}
            <div
              class={`pane ${pane.key}`}
              hidden={isNarrow ? pane !== only : pane.isHidden}
              style={{ flexGrow: String(shareOf(pane)) }}
            >
              {pane.content}
            </div>
          </Fragment>
        );
      })}
    </div>
  );
}

/** Follows the pointer until it is let go, with how far it has come. */
export function drag(
  start: TargetedPointerEvent<HTMLElement>,
  onMove: (x: number, y: number, event: PointerEvent) => void,
  onEnd?: (event: PointerEvent) => void,
): void {
  const done = new AbortController();
  const { signal } = done;
  addEventListener(
    "pointermove",
    (event) => onMove(event.clientX - start.clientX, event.clientY - start.clientY, event),
    { signal },
  );
  for (const ending of ["pointerup", "pointercancel"] as const) {
    addEventListener(
      ending,
      (event) => {
        done.abort();
        onEnd?.(event);
      },
      { signal },
    );
  }
}
