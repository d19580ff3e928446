// What the server sends, and the page's state. The scripts name these types in JSDoc comments.

type Value = boolean | number | string;
type Values = Record<string, Value>;
type Message = Record<string, string>;
interface Turn { role: string; content: string }
/** A policy about conversations takes a chat in the place of its text. */
type Tried = Record<string, string | Turn[]>;

/** What a result was made from. */
interface Basis { policy: string; tuning: string | null; judge: string }

interface Clause {
  name: string;
  /** Stays the same when the items of a list change places, which `name` does not. */
  id: string;
  words: string;
  kind: "statement" | "item" | "exception";
  can_be_corrected: boolean;
}

interface Layout {
  basis: Basis;
  takes_chats: boolean;
  texts: string[];
  inputs: Record<string, "bool" | "number" | string[]>;
  defaults: Values;
  clauses: Clause[];
  outputs: Record<string, Value[]>;
  flagged: Record<string, Value[]>;
}

interface Verdict {
  outputs: Record<string, { value: Value | null; confidence: number | null; reason: Values; cause: string | null }>;
  values: Record<string, Value | null>;
  probabilities: Record<string, number | null>;
  unknown: Record<string, string>;
  repaired: string[];
  /** By output, what its reason rests on in the earlier turns of a chat. */
  earlier: Record<string, [turn: number, name: string, value: Value | null][]>;
  /** By output and then by clause, the sentences that carry it, if they were sought. */
  evidence: Record<string, Record<string, string[]> | null>;
}

// ---- The policy's text ----

interface PolicyFile { text: string; tag: string | null }
interface Remark {
  severity: string; message: string; hint?: string; place?: string; span?: [number, number] | null;
  /** The comment in the source that holds a doubt about a draft. */
  comment?: string;
}
type Tree = string | {
  tag: string; children: Tree[]; name?: string; leaves?: string[]; start?: number; role?: string;
};
interface Preview { text: string; remarks: Remark[]; colours: [number, string][]; layout: Layout | null; tree: Tree[] }

interface Flip { old: Value | null; new: Value | null }
interface OutputChange {
  relation: string;
  if_judged_alike: string | null;
  doubts: string[];
  flips: (Flip & { regions: { conditions: { name: string; holds: Value }[] }[]; unlisted: number })[];
}
interface Changes {
  error?: string;
  edits: { part: string; kind: string; name: string; old: string | null; new: string | null }[];
  prose_changed: boolean;
  outputs: Record<string, OutputChange>;
  serving: Record<string, string[]>;
  replay: {
    messages: number; unasked: number; unknown: number; changed: { texts: Message; outputs: Record<string, Flip> }[];
  } | null;
}

// ---- Messages, labels and scores ----

interface Reading { format?: string; sheet?: string; encoding?: string }
interface Choices { columns: Record<string, string>; meanings: Record<string, Values> }

interface MessageFile {
  /** Stands for the file's content and the columns that are read, whatever the policy's version. */
  source: string;
  /** Changes with any verdict or label. */
  revision: string;
  labelling: string;
  name: string;
  columns: string[];
  choices: Choices;
  /** By output, each label that is not one of its values, and how many rows it leaves unlabelled. */
  foreign_labels: Record<string, [string, number][]>;
  notes: string[];
  problem: string | null;
  layout: Layout;
  size: number;
  repeats: number;
  judged: number;
  labelled: number;
  labelled_elsewhere: number;
  unused_labels: Record<string, number>;
  label_fault: string | null;
  is_remote: boolean;
  budget: { least: number; usual: number };
}

interface Row {
  /** Its number in the file. */
  id: number;
  /** Stands for the message, which is what a label belongs to. */
  key: string;
  message: Message;
  copies: number;
  given: Values;
  /** By an output's name or a clause's `id`. */
  own: Values;
  verdict: Verdict | null;
}

type Having = [name: string, value: Value | null];
interface Filters {
  words: string; only: string; order: string;
  verdict: Having | null; label: Having | null; clause: Having | null; blamed: string | null;
}

/** `null` takes a label away. */
type LabelChanges = Record<string, Value | null>;
interface UnsavedLabel {
  policy: PolicyName; file: string; key: string; message: Message; labels: LabelChanges; refusal?: string;
}

interface Estimate { value: number; low: number; high: number }
interface OutputScores {
  accuracy: Estimate;
  balanced_accuracy: Estimate;
  by_value: Record<string, { labelled: number; recall: Estimate | null; precision: Estimate | null }>;
}
interface Scores {
  source: string;
  layout: Layout;
  rows: number;
  scores: Record<string, OutputScores>;
  confusion: [output: string, label: Value, verdict: Value | null, count: number][];
  blame: { leaf: string; share: number; wrong: number; right: number }[];
}

// ---- Long work ----

interface Work<Result = null> {
  id: string; running: boolean; failure: string | null; stopped: string | null; stage: string;
  done: number; total: number; began: number; seconds: number; idle: number; left: number | null;
  result: Result | null;
}
interface FromLabels { basis: Basis; labelling: string }
interface Flips { count: number; first: (Flip & { texts: Message; output: string })[] }
interface Effect extends FromLabels { rows: number; unasked: number; unknown: number; mended: Flips; broken: Flips }
interface Proposal { clause: string; source: string; gain: number; fixed: number; broken: number }
interface Rewordings extends FromLabels { clause: string; held_out: number; proposals: Proposal[]; why_not: string | null }
interface Speed { messages: number; seconds: number }
interface Tuned extends FromLabels {
  rows: number; messages: number; kept_back: number;
  before: Record<string, OutputScores>; after: Record<string, OutputScores>; speeds: Speed[] | null;
  guarantee: { claims: { output: string; value: Value; share: number }[]; confidence: number; rates: { passed_up: number } } | null;
  why_not: string | null; saved: string | null; earlier: string[];
}

interface Wish { criterion: string; style: string }
interface SuiteHeading extends Wish { id: string; began: number; size: number; running: boolean }
interface Case { case: number; texts: Message; values: Values; outputs: Values }
interface SuiteReport {
  complete: boolean; stopped: string | null; confirmed_by: string | null;
  targets: { label: string; fate: string; cause: string | null }[];
  score: { caught: number; total: number; missed: string[] } | null;
  disputed: { texts: Message; outputs: Values; instead: Values }[];
  suspicions: { constraint: string; texts: number; changes: string[] }[];
}
interface Suite extends SuiteHeading {
  layout: Layout; cases: Case[]; covered: number; possible: number; report: SuiteReport | null;
}

// ---- The state ----

interface PolicyName { name: string; /** Stands for its path. */ id: string }

interface ServerStatus {
  /** Differs after a restart. */
  id: string;
  policies: PolicyName[];
  is_local: boolean;
  downloads: { model: string; done: number; total: number }[];
}

interface PolicyStatus {
  /** Changes with any file that the policy is read from. */
  files: string;
  served: Basis | null;
  works: {
    drafting?: Work; messages?: Work; suite?: Work; effect?: Work<Effect>; rewordings?: Work<Rewordings>; tuning?: Work<Tuned>;
  };
  suites: SuiteHeading[];
  messages: MessageFile | null;
  last_messages: string | null;
  label_file: string;
  has_label_file: boolean;
}

/** The rows of one file. Only the user moves the selection, and no row moves while there is one. */
interface Table {
  source: string;
  filters: Filters;
  /** Counts the times that the user has asked for other rows, or for a new order. */
  request: number;
  /** All the rows that match, in order, with the request and the revision that they answer. */
  found: { ids: number[]; request: number; revision: string } | null;
  /** Those of the page in sight and the next, with the layout that their verdicts were made under. */
  loaded: { rows: Map<number, Row>; layout: Layout } | null;
  selected: number | null;
  selectsFirst: "now" | "once judged" | "never";
  undoable: { row: Row; file: string; labels: LabelChanges }[];
}

/** Opening another policy replaces this whole, so a late reply for the old one changes nothing. */
interface OpenPolicy extends PolicyName {
  url: string;
  status: PolicyStatus;
  /** The file that the editor's text began from. */
  file: PolicyFile;
  text: string;
  isSaving: boolean;
  preview: Preview | null;
  /** The last preview that had no error. */
  draft: (Preview & { layout: Layout }) | null;
  trial: {
    message: Message; chat: Turn[]; recent: Tried[]; retries: number;
    result: { question: string; verdict: Verdict | null; failure: string | null } | null;
  };
  /** The sentences that carry each clause, by the question that they answer; `null` while it is asked. */
  evidence: Map<string, Record<string, string[]> | null>;
  /** What this tab last sent, to send again after a restart or with other settings. */
  upload: { name: string; content: Blob; reading: Reading; source: string | null } | null;
  isOpeningFile: boolean;
  table: Table | null;
  labelsSaved: number;
  scores: Scores | null;
  tuning: { learns: boolean; budget: string | null };
  wish: Wish;
  /** The suite that this tab asked for. `suite` is the one that it shows. */
  suiteId: string | null;
  suite: Suite | null;
}

interface Notice { words: string; remedy?: [words: string, act: () => unknown] }
interface Dialog {
  id: number; title: string; body: import("./dom.js").Child; buttons: string[];
  close: (button: string, fields: Record<string, string>) => void;
}

interface State {
  server: ServerStatus | null;
  isOnline: boolean;
  /** Counts the times that the server has come back. Everything is then fetched again. */
  connections: number;
  /** Counts the times that the user has come back to this tab. */
  visits: number;
  view: string;
  policy: OpenPolicy | null;
  unsaved: UnsavedLabel[];
  /** By what must succeed for each to go. */
  notices: Map<string, Notice>;
  /** The ids of works whose ending has been read. */
  dismissed: Set<string>;
  dialogs: Dialog[];
  newPolicy: { name: string; rules: string };
}
