// What the report's file holds. A case is unpacked only when it is opened or searched.
import { unzlibSync } from "fflate";
import { searchable } from "../shared/search";
import type { Detail, Images, Kind, Layout, Route, Row } from "../shared/types";

export interface Picture {
  plain?: Layout;
  expanded?: Layout;
  problem?: string;
}

interface Index {
  metrics: string[];
  pictures: Picture[];
  routes: Route[];
  rows: Row[];
  images: Images;
  kinds: Kind[];
  /** In a comparison, how each row flipped. */
  directions: string[];
  chunkSize: number;
}

const content = (id: string): string => document.getElementById(id)?.textContent ?? "";

export const run: Index = JSON.parse(content("index"));
const chunks = content("chunks").split("\n");
const haystacks: string[] = [];
let unpacked: { number: number; details: unknown[] } | undefined;

function unpack(chunk: string): unknown[] {
  const digits = atob(chunk);
  const bytes = new Uint8Array(digits.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = digits.charCodeAt(n);
  return JSON.parse(new TextDecoder().decode(unzlibSync(bytes)));
}

/** A report holds a `Detail` for each row, and a comparison holds a `Flip`. */
export function detailOf<T = Detail>(index: number): T {
  const number = Math.floor(index / run.chunkSize);
  if (unpacked?.number !== number) unpacked = { number, details: unpack(chunks[number] ?? "") };
  return unpacked.details[index % run.chunkSize] as T;
}

export function haystackOf(index: number, row: Row): string {
  return (haystacks[index] ??= searchable(row, detailOf(index)));
}

/** Gets ready for a search in small steps, between which the page answers its user. */
export function prepareSearch(first = 0): void {
  const rows = run.rows.slice(first, first + run.chunkSize);
  rows.forEach((row, n) => haystackOf(first + n, row));
  if (rows.length) setTimeout(() => prepareSearch(first + rows.length));
}
