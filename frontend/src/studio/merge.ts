// Merges two versions of a text by lines. Unlike diff3, it takes changes to neighbouring lines as
// separate, since each line of a rule file is a statement of its own.
import { diffIndices } from "node-diff3";

/** Lines `from` up to `to` of the old text, and what replaces them. */
export interface Hunk {
  from: number;
  to: number;
  lines: string[];
}

/** Lines that both sides changed in different ways. `line` counts the base's, from 1. */
export interface Clash {
  line: number;
  mine: string;
  theirs: string;
}

export type Region = string | Clash;

/** Lines with their ends, so that joining them gives the text. */
export const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

export const hunksOf = (old: string[], next: string[]): Hunk[] =>
  diffIndices(old, next).map(({ buffer1: [from, count], buffer2Content }) => ({
    from,
    to: from + count,
    lines: buffer2Content,
  }));

export const isClash = (region: Region): region is Clash => typeof region !== "string";

export function merge(base: string, mine: string, theirs: string): Region[] {
  if (mine === base || mine === theirs) return [theirs];
  if (theirs === base) return [mine];
  // With the last line ended, adding a line below it is no change to it.
  const ended = (text: string) => linesOf(text.endsWith("\n") || !text ? text : `${text}\n`);
  const old = ended(base);
  const sides = [hunksOf(old, ended(mine)), hunksOf(old, ended(theirs))];
  const regions: Region[] = [];
  let done = 0;
  for (const { from, to, hunks } of overlapping(sides.flat())) {
    const [a, b] = sides.map((side) => {
      const own = side.filter((hunk) => hunks.includes(hunk));
      return own.length ? applied(old, from, to, own) : undefined;
    });
    const isAgreed = a === undefined || b === undefined || a === b;
    regions.push(old.slice(done, from).join(""));
    regions.push(isAgreed ? (a ?? b ?? "") : { line: from + 1, mine: a, theirs: b });
    done = to;
  }
  return [...regions, old.slice(done).join("")];
}

/** The merged text, unless the changes clash. */
export function merged(base: string, mine: string, theirs: string): string | undefined {
  const regions = merge(base, mine, theirs);
  return regions.some(isClash) ? undefined : regions.join("");
}

/** Groups of hunks that share a line, or that add lines at the same place. */
function overlapping(hunks: Hunk[]): { from: number; to: number; hunks: Hunk[] }[] {
  const groups: ReturnType<typeof overlapping> = [];
  for (const hunk of hunks.toSorted((a, b) => a.from - b.from || a.to - b.to)) {
    const last = groups.at(-1);
    if (last && (hunk.from < last.to || hunk.to === last.from)) {
      last.to = Math.max(last.to, hunk.to);
      last.hunks.push(hunk);
    } else groups.push({ from: hunk.from, to: hunk.to, hunks: [hunk] });
  }
  return groups;
}

function applied(old: string[], from: number, to: number, hunks: Hunk[]): string {
  const lines = old.slice(from, to);
  for (const hunk of hunks.toReversed())
    lines.splice(hunk.from - from, hunk.to - hunk.from, ...hunk.lines);
  return lines.join("");
}
