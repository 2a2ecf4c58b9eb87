// The cases whose outcome has changed since the page first saw it.
import { useMemo, useState } from "preact/hooks";
import type { Brief, Outcome } from "../shared/types";

export interface Flip {
  index: number;
  was: Outcome;
  is: Outcome;
}

/** For each case, the first outcome that the rule decided. An outage decides nothing. */
export function baselineOf(earlier: (Outcome | null)[], briefs: (Brief | null)[]) {
  const decided = (outcome?: Outcome) =>
    outcome === "pending" || outcome === "error" ? null : outcome;
  return briefs.map((brief, index) => earlier[index] ?? decided(brief?.outcome) ?? null);
}

export function flipsOf(baseline: (Outcome | null)[], briefs: (Brief | null)[]): Flip[] {
  return briefs.flatMap((brief, index) => {
    const [was, is] = [baseline[index], brief?.outcome];
    return was && is && is !== "pending" && was !== is ? [{ index, was, is }] : [];
  });
}

/** The flips, which outlive a reload but not a restart, and a way to start afresh. */
export function useFlips(
  metric: string | undefined,
  sheet: { briefs: (Brief | null)[] } | undefined,
): [Flip[], () => void] {
  const key = `outcomes ${metric}`;
  const [resets, setResets] = useState(0);
  const flips = useMemo(() => {
    if (!sheet) return [];
    const [start, earlier] = JSON.parse(sessionStorage.getItem(key) ?? "[]");
    const baseline = baselineOf(start === location.hash ? earlier : [], sheet.briefs);
    sessionStorage.setItem(key, JSON.stringify([location.hash, baseline]));
    return flipsOf(baseline, sheet.briefs);
  }, [sheet, resets]);
  const reset = () => {
    sessionStorage.removeItem(key);
    setResets(resets + 1);
  };
  return [flips, reset];
}
