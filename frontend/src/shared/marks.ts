// Where a result points in its case. Only recorded places are marked.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { holds } from "./search";
import type { Cause, Images, Place, Result, Tone, Value } from "./types";
import { textsOf } from "./values";

/** A path with each step ended by a slash, so that a path is a prefix of those below it. */
export type Address = string;

export interface Mark extends Place {
  address: Address;
  tone: Tone;
  cause?: Cause;
  isChosen?: boolean;
}

export const below = (address: Address | undefined, step: string | number): Address | undefined =>
  address === undefined
    ? undefined
    : `${address}${encodeURIComponent(String(step).toWellFormed())}/`;

const STEP = /\[("(?:[^"\\]|\\.)*")\]|\[(\d+)\]|([^.[]+)/g;

export function addressOf(path: string): Address {
  const steps = [...path.matchAll(STEP)].map(([, quoted, index, name]) =>
    quoted ? JSON.parse(quoted) : (index ?? name),
  );
  return steps.reduce(below, "");
}

/** A judge cites passages from 1, and so does the page. Turns keep the numbers of their paths. */
export const placeName = (path: string): string =>
  path.replace(/^(\w*context)\[(\d+)\]$/, (_, field, n) => `${field}, passage ${Number(n) + 1}`);

export const isSamePlace = (a: Place, b: Place | undefined): boolean =>
  a.path === b?.path && a.start === b.start && a.end === b.end;

/** The causes of a lost score, and the place that is chosen. */
export function marksOf(result: Result | undefined, chosen: Place | undefined): Mark[] {
  const marks = new Map<string, Mark>();
  const add = (place: Place, tone: Tone, cause?: Cause): void => {
    const key = `${place.path} ${place.start} ${place.end}`;
    const mark = { ...place, address: addressOf(place.path), tone, cause };
    if (!marks.has(key)) marks.set(key, { ...mark, isChosen: isSamePlace(place, chosen) });
  };
  for (const cause of result?.causes ?? []) {
    const tone = result?.outcome === "passed" ? "partial" : "failed";
    for (const place of cause.places ?? []) add(place, tone, cause);
  }

  if (chosen) add(chosen, "plain");
  return [...marks.values()];
}

export interface Reading {
  marks: Mark[];
  terms: RegExp[];
  images: Images;
}

export const ReadingContext = createContext<Reading>({ marks: [], terms: [], images: {} });

/** The mark on the whole value at an address. */
export function useMark(address: Address | undefined): Mark | undefined {
  const { marks } = useContext(ReadingContext);
  return marks.find((mark) => mark.address === address && mark.start === undefined);
}

/** Whether a value holds something that the reader is looking for, so that it must not be folded. */
export function useIsWanted(address: Address | undefined, value: Value): boolean {
  const { marks, terms } = useContext(ReadingContext);
  if (address !== undefined && marks.some((mark) => mark.address.startsWith(address))) return true;
  return terms.some((term) => textsOf(value).some((text) => holds(text, term)));
}
