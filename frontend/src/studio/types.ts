// Generated from the Python models by `npm run generate`. Do not edit.

export type Box = import("../shared/types").Box;
export type Brief = import("../shared/types").Brief;
export type Cause = import("../shared/types").Cause;
export type Layout = import("../shared/types").Layout;
export type CodeValue = import("../shared/types").CodeValue;
export type Edge = import("../shared/types").Edge;
export type Entry = import("../shared/types").Entry;
export type Frame = import("../shared/types").Frame;
export type Images = import("../shared/types").Images;
export type Line = import("../shared/types").Line;
export type MapValue = import("../shared/types").MapValue;
export type Media = import("../shared/types").Media;
export type MediaValue = import("../shared/types").MediaValue;
export type Route = import("../shared/types").Route;
export type Result = import("../shared/types").Result;
export type Outcome = import("../shared/types").Outcome;
export type Place = import("../shared/types").Place;
export type Point = import("../shared/types").Point;
export type Row = import("../shared/types").Row;
export type Step = import("../shared/types").Step;
export type Title = import("../shared/types").Title;
export type Tone = import("../shared/types").Tone;
export type Unit = import("../shared/types").Unit;
export type Value = import("../shared/types").Value;
export type Vertex = import("../shared/types").Vertex;

export interface Checked {
  colours: [number, number, string][];
  problems: Problem[];
  metrics: string[];
  tests: Test[];
  is_parsed: boolean;
  file: Form;
  shown: Shown | null;
}
export interface Problem {
  span: [number, number];
  line: number;
  severity: "error" | "warning";
  message: string;
  at: string[];
}
export interface Test {
  metric: string;
  problems: string[];
  warnings: string[];
}
/**
 * A named thing. Its address is the list of each `sort` and `name`, from the file down.
 */
export interface Form {
  sort:
    | "file"
    | "import"
    | "let"
    | "test"
    | "metric"
    | "parameter"
    | "node"
    | "branch"
    | "sees"
    | "setting";
  /**
   * No other part of the same sort has it. A line with no name is named by a digest.
   */
  name: string;
  /**
   * Of a node, or the word of a setting, or the sort of a branch's pattern.
   */
  kind: string;
  line: number;
  inputs: {
    [k: string]: Input;
  };
  parts: Form[];
}
/**
 * One value of a form. Prose is text without its quotes; anything else is as it is written.
 */
export interface Input {
  text: string;
  is_prose: boolean;
}
export interface Shown {
  name: string;
  form: Form;
  is_editable: boolean;
  /**
   * Whatever could change a result changes this. It is None while the metric has errors.
   */
  version: string | null;
  layout?: Layout;
  problem?: string;
}
/**
 * A rule file that compiles. Read it before you trust it.
 *
 * Attributes:
 *     text: The rule file. Its last comment lists the sentences that are not covered.
 *     rounds: How many times the judge was asked.
 *     covered: Each sentence that became a comment, with the metrics and nodes that have it.
 *     not_covered: Each other sentence, with the judge's reason.
 *     problems: What was still wrong after the last round, such as a failing test.
 */
export interface Draft {
  text: string;
  rounds: number;
  covered: [string, string[]][];
  not_covered: [string, string][];
  problems: string[];
}
export interface Edited {
  text: string;
  /**
   * The address of the last operation's thing in the new text.
   */
  at: string[];
  breaks: string[];
  /**
   * What else must change for the file to compile, and in `mended` the text with that.
   */
  mends: string[];
  mended: string;
}
export interface Finding {
  title: string;
  note: string;
  /**
   * The first row names the columns.
   */
  table: string[][];
}
export interface Given {
  label: string;
  note: string;
  drawn: string;
  /**
   * None where the rule has decided nothing.
   */
  agrees: boolean | null;
  /**
   * Why it stays out of the estimates.
   */
  aside: string | null;
}
export interface Help {
  name: string;
  role: string;
  code: string;
  prose: string;
}
export interface Labels {
  file: string;
  /**
   * Empty for a metric that passes or fails.
   */
  classes: string[];
  given: {
    [k: string]: Given;
  };
  /**
   * How many rows the file has for each other metric.
   */
  others: {
    [k: string]: number;
  };
  notes: string[];
}
/**
 * One line of a long request.
 */
export interface News {
  progress?: Progress;
  sheet?: Results;
  tried?: Opened;
  cost?: string;
  /**
   * Why the judge could not be asked, and what to do about it.
   */
  stopped?: string;
  draft?: Draft;
}
export interface Progress {
  total: number;
  done: number;
  requests: number;
  /**
   * How many cases each node has answered.
   */
  nodes: {
    [k: string]: number;
  };
  retries: number;
  /**
   * Why the last request failed.
   */
  trouble: string | null;
}
export interface Results {
  key: string;
  briefs: (Brief | null)[];
  routes: Route[];
  layout?: Layout;
  /**
   * For each requirement, the number of calls that `held`, were `stopped` or had an `error`.
   */
  stops: {
    [k: string]: {
      [k: string]: number;
    };
  };
}
export interface Opened {
  fields: Entry[];
  results: Result[];
  images: Images;
  route?: Route;
}
export interface Proposal {
  verdict: string;
  diff: string;
  text: string;
  findings: Finding[];
}
export interface Question {
  node: string;
  question: string;
  unit: string;
  /**
   * As an example spells it, so a grade is on the node's own scale.
   */
  answer: string;
}
export interface Replies {
  read: Saved;
  save: string;
  drafts: {
    [k: string]: string;
  };
  keep_draft: null;
  format: string;
  edit: Edited;
  complete: [number, Help[]];
  hover: Help | null;
  starters: string[];
  standard: [string, string, string[], number][];
  check: Checked;
  start: Start;
  case: Opened;
  form: {
    [k: string]: Typed;
  };
  run: News;
  trial: News;
  add_test: string;
  draft_rules: News;
  label: null;
  rename_labels: null;
  labels: Labels;
  agreement: Finding[];
  questions: Question[];
  add_example: string;
  tune: Tuning;
}
export interface Saved {
  text: string;
  /**
   * None while there is no file.
   */
  revision: string | null;
  /**
   * Changes when something that the rules depend on does.
   */
  stamp: string;
}
export interface Start {
  name: string;
  /**
   * Tells this file from others that the same port has served.
   */
  file: string;
  dataset: string;
  rows: Row[];
  has_more: boolean;
  paths: string[];
  fields: string[];
  tools: Tool[];
}
/**
 * A tool that the cases call. Each value is a path, such as `.order`, with a few examples.
 */
export interface Tool {
  name: string;
  calls: number;
  arguments: {
    [k: string]: unknown[];
  };
  result: {
    [k: string]: unknown[];
  };
}
/**
 * A field as it stands in a form.
 */
export interface Typed {
  text: string;
  json: boolean;
}
export interface Tuning {
  progress?: Progress;
  proposal?: Proposal;
}
export interface AddExampleArguments {
  text: string;
  sheet: string;
  index: number;
  question: number;
  answer: boolean | number | string;
  why: string;
}
export interface AddTestArguments {
  chosen: Chosen;
  index: number | null;
  changes: {
    [k: string]: Typed | null;
  };
  title: string;
  expected: string;
}
/**
 * What the page shows. `metric` is a name, or `alias.name` for one of another file.
 */
export interface Chosen {
  text: string;
  metric: string;
  arguments?: string;
  /**
   * The metric's earlier names, which its labels may still have.
   */
  former?: string[];
}
export interface AgreementArguments {
  sheet: string;
}
export interface Arguments {
  read: ReadArguments;
  save: SaveArguments;
  drafts: DraftsArguments;
  keep_draft: KeepDraftArguments;
  format: FormatArguments;
  edit: EditArguments;
  complete: CompleteArguments;
  hover: HoverArguments;
  starters: StartersArguments;
  standard: StandardArguments;
  check: CheckArguments;
  start: StartArguments;
  case: CaseArguments;
  form: FormArguments;
  run: RunArguments;
  trial: TrialArguments;
  add_test: AddTestArguments;
  draft_rules: DraftRulesArguments;
  label: LabelArguments;
  rename_labels: RenameLabelsArguments;
  labels: LabelsArguments;
  agreement: AgreementArguments;
  questions: QuestionsArguments;
  add_example: AddExampleArguments;
  tune: TuneArguments;
}
export interface ReadArguments {}
export interface SaveArguments {
  text: string;
  revision: string | null;
}
export interface DraftsArguments {}
export interface KeepDraftArguments {
  id: string;
  draft: string | null;
}
export interface FormatArguments {
  text: string;
}
export interface EditArguments {
  text: string;
  operations: Operation[];
}
/**
 * `set` an input to the text, `add` the text, `insert` it as a node, or `remove` the thing.
 */
export interface Operation {
  do: "set" | "add" | "insert" | "remove";
  /**
   * The address of a form, such as ["metric reply", "node kind", "branch yes"].
   */
  at: string[];
  text?: string;
  /**
   * Of the input to set, the sort to add, or the new node's branch that leads on.
   */
  name?: string;
}
export interface CompleteArguments {
  text: string;
  offset: number;
}
export interface HoverArguments {
  text: string;
  offset: number;
}
export interface StartersArguments {}
export interface StandardArguments {}
export interface CheckArguments {
  text: string;
  metric: string | null;
}
export interface StartArguments {}
export interface CaseArguments {
  index: number;
  sheet: string | null;
}
export interface FormArguments {
  index: number | null;
}
export interface RunArguments {
  chosen: Chosen;
  asks: boolean;
  keeps?: boolean;
}
export interface TrialArguments {
  chosen: Chosen;
  index: number | null;
  changes: {
    [k: string]: Typed | null;
  };
  asks: boolean;
}
export interface DraftRulesArguments {
  policy: string;
}
export interface LabelArguments {
  sheet: string;
  index: number;
  label: string | null;
  note: string;
  drawn: string;
}
export interface RenameLabelsArguments {
  old: string;
  new: string;
}
export interface LabelsArguments {
  sheet: string;
}
export interface QuestionsArguments {
  sheet: string;
  index: number;
}
export interface TuneArguments {
  chosen: Chosen;
  max_requests: number;
}
