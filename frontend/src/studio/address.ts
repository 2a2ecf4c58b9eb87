// The things of a rule file are found by their names, and never by their position.
import type { Form } from "./types";

/** Each form's sort and name, from the file down: `["metric reply", "node kind"]`. */
export type Address = string[];

export interface Thing extends Form {
  at: Address;
}

export const stepOf = ({ sort, name }: Form): string => `${sort} ${name}`;

export function find(file: Form | undefined, at: Address): Form | undefined {
  return at.reduce((form, step) => form?.parts.find((part) => stepOf(part) === step), file);
}

/** The parts of one sort, or the settings with one word. */
export const partsOf = (owner: Thing, sort: string): Thing[] =>
  owner.parts
    .filter((part) => (part.sort === "setting" ? part.kind : part.sort) === sort)
    .map((part) => Object.assign({ at: [...owner.at, stepOf(part)] }, part));

export const textOf = (form: Form | undefined, input: string): string =>
  form?.inputs[input]?.text ?? "";

/** The name of the metric, node or other sort that an address passes through. */
export const nameIn = (at: Address, sort: Form["sort"]): string | undefined =>
  at.find((step) => step.startsWith(`${sort} `))?.slice(sort.length + 1);

/** The address after the thing at `from` has come to be at `to`. */
export const moved = (at: Address, from: Address, to: Address): Address =>
  from.every((step, depth) => at[depth] === step) ? [...to, ...at.slice(from.length)] : at;
