// Generated from the Python models by `npm run generate`. Do not edit.

export type Tone = Outcome | ("partial" | "plain");
export type Outcome = "passed" | "failed" | "error" | "skipped" | "labelled" | "pending";
export type Value = string | Value[] | MapValue | CodeValue | MediaValue;
export type Entry = [string, Value];
export type Box = [number, number, number, number];
export type Point = [number, number];
export type Line = [string, string];

export interface Answer {
  tone: Tone;
  answer: string;
  value?: Value;
  reason?: string;
  confidence?: string;
  /**
   * Each label with its percentage.
   */
  probabilities?: [string, string][];
  facts?: string[];
  evidence?: Value;
  places?: Place[];
  steps?: Step[];
}
export interface MapValue {
  entries: Entry[];
}
export interface CodeValue {
  code: string;
}
export interface MediaValue {
  media: Media;
}
export interface Media {
  kind: string;
  /**
   * The key of its data URL in `Images`.
   */
  digest?: string;
  url?: string;
}
/**
 * A place in a case. `start` and `end` count code points.
 */
export interface Place {
  path: string;
  start?: number;
  end?: number;
}
export interface Step {
  tone: Tone;
  answer: string;
  value?: Value;
  reason?: string;
  confidence?: string;
  probabilities?: [string, string][];
  facts?: string[];
  evidence?: Value;
  places?: Place[];
  steps?: Step[];
  node: string;
  kind: string;
  branch?: string;
  question?: string;
  method?: string[];
  units?: Unit[];
}
export interface Unit {
  tone: Tone;
  answer: string;
  value?: Value;
  reason?: string;
  confidence?: string;
  probabilities?: [string, string][];
  facts?: string[];
  evidence?: Value;
  places?: Place[];
  steps?: Step[];
  unit: Value;
}
/**
 * What the list needs of a result. `metric` and `route` are numbers in their tables.
 */
export interface Brief {
  metric: number;
  outcome: Outcome;
  headline: string;
  score: number | null;
  bin: number | null;
  route: number;
  /**
   * The cause of its error, or of a reported node's.
   */
  error?: string;
  /**
   * Why it was skipped.
   */
  skip?: string;
}
export interface Cause {
  node: string;
  policy?: string;
  places?: Place[];
  quote?: string;
  detail?: string;
}
/**
 * An opened case. Its `results` are in the order of its row's.
 */
export interface Detail {
  fields: Entry[];
  results: Result[];
}
export interface Result {
  outcome: Outcome;
  headline: string;
  reason?: string;
  path?: string[];
  detail?: string;
  /**
   * Each reported node with its headline, and the reason for its error or skip.
   */
  reported?: [string, string, string][];
  causes?: Cause[];
  steps?: Step[];
}
export interface Edge {
  tail: string;
  head: string;
  role: "entry" | "branch" | "reads" | "runs";
  branch: string;
  text: string;
  count: string;
  width: number;
  faded: boolean;
  curve: Point[];
  tip: Point;
  label: Point;
}
/**
 * An opened flip. `fields` are those of the new run's case, other than its output.
 */
export interface Flip {
  fields: Entry[];
  sides: [Side, Side];
  /**
   * Names the first node that answered differently.
   */
  turning: string;
}
/**
 * A flipped case in one run. Each piece of `output` says whether the other run lacks it.
 */
export interface Side {
  result: Result;
  output: [string, boolean][];
}
export interface Frame {
  name: string;
  box: Box;
}
export interface Images {
  [k: string]: string;
}
/**
 * A kind of failure, error or skip, with the numbers of its rows.
 */
export interface Kind {
  name: string;
  metric: number | null;
  rows: number[];
}
export interface Layout {
  size: Point;
  title: Title;
  vertices: Vertex[];
  edges: Edge[];
  frames: Frame[];
}
export interface Title {
  name: string;
  box: Box;
  lines: Line[];
}
/**
 * A node. A `Box` is x, y, width and height, and a `Line` is its role and its text.
 */
export interface Vertex {
  name: string;
  kind: string;
  named: boolean;
  reported: boolean;
  box: Box;
  lines: Line[];
  footer: Line[];
  tooltip: string;
  score: number | null;
  faded: boolean;
}
/**
 * A node or, with `branch`, one of its branches.
 */
export interface Part {
  node: string;
  branch?: string;
}
export interface Route {
  nodes: string[];
  /**
   * Each as its node and its label.
   */
  branches: [string, string][];
}
export interface Row {
  id: string;
  attempt?: number;
  preview: string;
  /**
   * Why the row could not be read.
   */
  problem?: string;
  results: Brief[];
}
