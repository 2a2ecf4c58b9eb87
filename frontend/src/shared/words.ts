const KINDS: Record<string, string> = {
  check: "Check",
  binary: "Yes or no",
  nonbinary: "Choice",
  geval: "Grade",
  qag: "Ask of each",
  arena: "Contest",
  task: "Writing",
  similar: "Similarity",
  use: "Metric",
  verdict: "Score",
  require: "Requirement",
  on: "For each call",
  each: "For each item",
};

/** A kind of node, for someone who does not know the language. */
export const kindName = (kind: string): string => KINDS[kind] ?? kind;

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const classes = (...names: unknown[]): string =>
  names.filter((name) => typeof name === "string" && name).join(" ");

const UNPRINTABLE =
  /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]/gu;

/** With control characters spelt out, as Python's `printable` does it. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNPRINTABLE, (character) => {
    const digits = character.charCodeAt(0).toString(16);
    return digits.length > 2 ? `\\u${digits}` : `\\x${digits.padStart(2, "0")}`;
  });
}

export function shortened(text: string, most: number): string {
  const characters = [
    ...text
      .slice(0, most * 4)
      .replace(/\s+/g, " ")
      .trim(),
  ];
  return characters.length > most
    ? `${characters.slice(0, most - 1).join("")}…`
    : characters.join("");
}

export const timeOf = (seconds: number): string =>
  seconds < 1 ? `${Number((seconds * 1000).toPrecision(3))} ms` : `${seconds.toFixed(2)} s`;
