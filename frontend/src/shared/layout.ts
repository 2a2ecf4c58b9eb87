// The sums behind the panes and the diagram's viewport. Graphviz has placed the nodes already.
import type { Point } from "./types";

/** Below `legible`, a diagram scrolls rather than shrinks, unless the user zooms out. */
export const SCALE = { least: 0.1, legible: 0.8, natural: 1.1, most: 2.5 };
const SCROLLBAR = 14;
const MARGIN = 24;
const LEAST_SHARE = 0.15;

/** The scale at which the whole picture is in view. A small one is not blown up. */
export const fittingScale = ([width, height]: Point, room: { width: number; height: number }) =>
  Math.min((room.width - SCROLLBAR) / width, (room.height - SCROLLBAR) / height, SCALE.natural);

/** The nearest scroll position that shows a stretch. If it is too long, its start is shown. */
export const scrolledTo = (now: number, start: number, length: number, space: number): number =>
  Math.min(start - MARGIN, Math.max(now, start + length + MARGIN - space));

/** The share of the first of two panes that have `both` together. Neither can vanish. */
export const limitedShare = (wanted: number, both: number): number =>
  Math.min(Math.max(wanted, both * LEAST_SHARE), both * (1 - LEAST_SHARE));
