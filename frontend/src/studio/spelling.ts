// Text from a form, as a rule file spells it.

/** `${output}` stays a placeholder. */
export const quoted = (prose: string): string =>
  `"${prose.replace(/["\\]/g, "\\$&").replace(/\r?\n/g, "\\n")}"`;

/** `Leaks card` becomes `Leaks_card`. */
export const asName = (words: string): string =>
  words.trim().replace(/[^\p{XID_Continue}]+/gu, "_");

/** `name`, or else `name_2` and so on. */
export function unused(name: string, taken: string[]): string {
  let free = name;
  for (let number = 2; taken.includes(free); number++) free = `${name}_${number}`;
  return free;
}
