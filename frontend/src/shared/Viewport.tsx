import type { ComponentChildren, TargetedPointerEvent } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { fittingScale, SCALE, scrolledTo } from "./layout";
import { drag } from "./Panes";
import type { Box, Point } from "./types";
import { useSize } from "./useSize";

interface Props {
  size: Point;
  /** What to keep in view, the most important last. */
  wanted: Box[];
  controls?: ComponentChildren;
  children: ComponentChildren;
}

/** A picture to pan by dragging, and to zoom with the buttons or Ctrl and the wheel. */
export function Viewport({ size: [width, height], wanted, controls, children }: Props) {
  const pane = useRef<HTMLDivElement>(null);
  const room = useSize(pane);
  const [zoom, setZoom] = useState<number>();
  const centre = useRef<Point | undefined>(undefined);
  const fitting = fittingScale([width, height], room);
  const scale = zoom ?? Math.max(fitting, SCALE.legible);

  const zoomTo = (next: number) => {
    const { scrollLeft = 0, scrollTop = 0, scrollWidth = 1, scrollHeight = 1 } = pane.current ?? {};
    centre.current = [
      (scrollLeft + room.width / 2) / scrollWidth,
      (scrollTop + room.height / 2) / scrollHeight,
    ];
    setZoom(Math.min(Math.max(next, SCALE.least), SCALE.most));
  };
  useLayoutEffect(() => {
    const [view, middle] = [pane.current, centre.current];
    if (view && middle)
      view.scrollTo(
        middle[0] * view.scrollWidth - room.width / 2,
        middle[1] * view.scrollHeight - room.height / 2,
      );
  }, [zoom]);
  useLayoutEffect(() => {
    const view = pane.current;
    if (!view) return;
    // Each box is brought into view with the least movement, so the earlier ones stay if they can.
    for (const [x, y, w, h] of wanted) {
      view.scrollTo(
        scrolledTo(view.scrollLeft, x * scale, w * scale, view.clientWidth),
        scrolledTo(view.scrollTop, y * scale, h * scale, view.clientHeight),
      );
    }
  }, [wanted.join(), room.width, room.height]);

  const pan = (event: TargetedPointerEvent<HTMLDivElement>) => {
    const view = event.currentTarget;
    const isScrollbar =
      event.target === view &&
      (event.offsetX > view.clientWidth || event.offsetY > view.clientHeight);
    if (event.pointerType === "touch" || isScrollbar || (event.target as Element).closest("button"))
      return;
    const { scrollLeft, scrollTop } = view;
    drag(event, (x, y) => view.scrollTo(scrollLeft - x, scrollTop - y));
  };
  return (
    <div class="picture">
      <div class="controls">
        {controls}
        <button class="icon" aria-label="Zoom out" onClick={() => zoomTo(scale / 1.25)}>
          −
        </button>
        <button onClick={() => zoomTo(fitting)}>Fit</button>
        <button class="icon" aria-label="Zoom in" onClick={() => zoomTo(scale * 1.25)}>
          +
        </button>
      </div>
      <div
        class="viewport"
        ref={pane}
        onPointerDown={pan}
        onWheel={(event) => {
          if (!event.ctrlKey && !event.metaKey) return;
          event.preventDefault();
          zoomTo(scale * (event.deltaY < 0 ? 1.1 : 1 / 1.1));
        }}
      >
        <div class="extent" style={{ width: `${width * scale}px`, height: `${height * scale}px` }}>
          <div
            class="canvas"
            style={{ width: `${width}px`, height: `${height}px`, scale: String(scale) }}
          >
            {children}
          </div>
        </div>
      </div>
    </div>
  );
}
