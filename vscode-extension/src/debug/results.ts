// Generated from the commands' declarations by scripts/generate.py. Do not edit.

/** The `data` of each command's reply. */
export interface Results {
  "recordings": RecordingList;
  "clean": Cleaned;
  "advance": Moved;
  "until": Moved;
  "continue": Moved;
  "reverse-continue": Moved;
  "next": Moved;
  "reverse-next": Moved;
  "step": Moved;
  "reverse-step": Moved;
  "finish": Moved;
  "reverse-finish": Moved;
  "nexti": Moved;
  "reverse-nexti": Moved;
  "stepi": Moved;
  "reverse-stepi": Moved;
  "failure": Moved;
  "when": Now;
  "goto": Moved;
  "instance": Executions;
  "checkpoint": Checkpoint;
  "rollback": Moved;
  "cdelete": Deleted;
  "info checkpoints": CheckpointList;
  "printed": Moved;
  "info timeline": Timeline;
  "info hits": Hits;
  "commands": BreakpointCommands;
  "break": BreakpointState;
  "tbreak": BreakpointState;
  "logpoint": BreakpointState;
  "watch": BreakpointState;
  "rwatch": BreakpointState;
  "awatch": BreakpointState;
  "condition": BreakpointState;
  "ignore": BreakpointState;
  "delete": Deleted;
  "disable": BreakpointList;
  "enable": BreakpointList;
  "info breakpoints": BreakpointList;
  "catch": BreakpointState;
  "tcatch": BreakpointState;
  "backtrace": Backtrace;
  "frame": Selection;
  "info frame": FrameFacts;
  "up": Selection;
  "down": Selection;
  "thread": Selection;
  "thread apply": AppliedToAll;
  "info threads": Threads;
  "info waits": Waits;
  "display": DisplayList;
  "undisplay": Deleted;
  "info display": DisplayList;
  "disassemble": Disassembly;
  "info symbol": SymbolAtAddress;
  "x": Memory;
  "list": Listing;
  "print": Printed;
  "whatis": ExpressionType;
  "ptype": ExpressionType;
  "info locals": Locals;
  "info args": FrameArgumentList;
  "info registers": Registers;
  "info modules": Modules;
  "calls": Calls;
  "compare": ComparedRuns;
  "coverage": Coverage;
  "explain": Explained;
  "info failures": Failures;
  "history": History;
  "inputs": RelevantInputs;
  "info inputs": InputList;
  "info output": OutputLines;
  "find": Printings;
  "snext": Moved;
  "sprev": Moved;
  "sbreak": SliceStops;
  "info instances": Instances;
  "info edges": Edges;
  "follow": Moved;
  "record": Regions;
  "slice": SliceLines;
  "prune": SliceLines;
  "info slice": SliceLines;
  "info slices": SliceList;
  "sdelete": Deleted;
  "sexport": Exported;
  "why": Answer;
  "detect": RuleList;
  "detect on": RuleList;
  "detect off": RuleList;
  "detect load": RuleList;
  "detect run": Findings;
  "detect why": Findings;
  "switch": Altered;
  "suppress": Altered;
  "set": Altered;
  "branch": BranchList | EnteredBranch;
  "branch list": BranchList;
  "info branches": BranchList;
  "branch enter": EnteredBranch;
  "branch compare": ComparedBranch;
  "branch save": SavedBranch;
  "branch delete": DeletedBranches;
  "branch undo": DeletedBranches;
  "branch lift": Lifted;
  "branch limit": BranchLimit;
  "search": Searched;
  "minimize": Minimized;
  "cut": Cut;
  "snapshot": Snapshots;
  "fast-forward": FastForwarded;
  "project": Projected;
  "script": ScriptOutput;
  "info": CommandList;
  "help": CommandHelp | CommandList;
  "quit": Nothing;
  "more": Nothing;
}

export type Nothing = Record<string, never>;

export interface RecordingList {
  recordings: StoredRecording[];
}

export interface Cleaned {
  removed: string[];
  /** Those that the options select. One is left if it is in use, or the user did not agree. */
  chosen: string[];
}

export interface Moved {
  stop: Stop;
}

export interface Now {
  clock: number;
  start: number;
  end: number;
  thread: number;
}

export interface Executions {
  place: SourceLine | null;
  instance: number;
  total: number;
}

export interface Checkpoint {
  id: number;
  name: string | null;
  clock: number;
  thread: number;
  place: SourceLine | null;
}

export interface Deleted {
  /** Their numbers. */
  deleted: number[];
}

export interface CheckpointList {
  checkpoints: Checkpoint[];
}

export interface Timeline {
  recording: string;
  folder: string;
  process: number;
  branch: string | null;
  start: number;
  end: number;
  from: number;
  to: number;
  clock: number;
  thread: number;
  live: boolean;
  thread_count: number;
  threads: ThreadLane[];
  output: OutputBurst[];
  signals: DeliveredSignal[];
  checkpoints: Checkpoint[];
}

export interface Hits {
  breakpoints: BreakpointHits[];
  /** Asking again may find more. */
  pending: boolean;
}

export interface BreakpointCommands {
  id: number;
  commands: string[];
}

export interface BreakpointState {
  id: number;
  type: string;
  where: string;
  enabled: boolean;
  verified: boolean;
  condition: string | null;
  hit_condition: string | null;
  log: string | null;
  sites: Site[];
}

export interface BreakpointList {
  breakpoints: BreakpointState[];
}

export interface Backtrace {
  frames: StackFrame[];
  more: boolean;
  /** With `full`, those of each frame. */
  locals: Variable[][];
}

export interface Selection {
  thread: number;
  frame: StackFrame;
}

export interface FrameFacts {
  thread: number;
  frame: StackFrame;
  /** The stack pointer before its call. */
  cfa: number | null;
}

export interface AppliedToAll {
  threads: Applied[];
}

export interface Threads {
  threads: Thread[];
  selected: number;
}

export interface Waits {
  threads: Wait[];
}

export interface DisplayList {
  displays: Display[];
}

export interface Disassembly {
  function: string | null;
  instructions: ListedInstruction[];
}

export interface SymbolAtAddress {
  address: number;
  name: string;
  offset: number;
  section: string;
  module: string | null;
}

export interface Memory {
  address: number;
  values: string[];
}

export interface Listing {
  file: string;
  lines: ListedLine[];
}

export interface Printed {
  expression: string;
  value: string;
}

export interface ExpressionType {
  expression: string;
  type: string;
}

export interface Locals {
  locals: Variable[];
}

export interface FrameArgumentList {
  arguments: Variable[];
}

export interface Registers {
  registers: Variable[];
}

export interface Modules {
  modules: Module[];
}

export interface Calls {
  /** The one that was asked for, or the one that made these calls. */
  function: string | null;
  count: number;
  skipped: number;
  calls: ListedCall[];
  notes: string[];
}

export interface ComparedRuns {
  /** The first of each kind on each line, earliest first. */
  differences: RunDifference[];
  more: boolean;
  /** False if a part of the runs was not compared. A note then says which. */
  complete: boolean;
  notes: string[];
}

export interface Coverage {
  /** Each that has code, even if it never ran. For one call, only in the functions that ran. */
  lines: CoveredLine[];
}

export interface Explained {
  symptom: FailureRecord;
  /** At most ten, best first. */
  suspects: SuspectLine[];
  /** No suspect is a plain error such as a race, and none or very many lines can mend the run. */
  weak: boolean;
  trials: number;
  partial: boolean;
  notes: string[];
}

export interface Failures {
  failures: FailureRecord[];
  more: boolean;
}

export interface History {
  expression: string;
  address: number;
  /** With `end`, the clocks between which it exists. */
  start: number;
  end: number;
  count: number;
  skipped: number;
  writes: Write[];
  notes: string[];
}

export interface RelevantInputs {
  criterion: string;
  partial: boolean;
  notes: string[];
  inputs: RelevantBytes[];
}

export interface InputList {
  inputs: Input[];
}

export interface OutputLines {
  count: number;
  lines: OutputLine[];
}

export interface Printings {
  count: number;
  matches: Printing[];
}

export interface SliceStops {
  id: number;
  lines: Instance[];
}

export interface Instances {
  id: number;
  instances: Instance[];
  /** The `--before` of the next page, if there is one. */
  next: number | null;
}

export interface Edges {
  edges: Edge[];
}

export interface Regions {
  regions: Region[];
  open: number | null;
}

export interface SliceLines {
  id: number;
  criterion: string;
  kind: "full" | "data" | "value";
  partial: boolean;
  pruned: string[];
  instances: number;
  executed_lines: number;
  lines: SliceLine[];
}

export interface SliceList {
  slices: SliceSummary[];
}

export interface Exported {
  path: string;
}

export interface Answer {
  /** From the use back to the origin. */
  chain: Hop[];
  end: "constant" | "computed" | "input" | "never written" | "allocated" | "outside the recorded regions" | "cancelled";
  detail: string;
  omitted: number;
  /** What was asked about, if that was no expression. */
  symptom: FailureRecord | null;
  /** The chains of the symptom's other values, such as the other side of a comparison. */
  others: ValueChain[];
}

export interface RuleList {
  rules: RuleState[];
}

export interface Findings {
  /** Those that ran. */
  rules: string[];
  findings: RuleFinding[];
  /** A count of hits. */
  suppressed: number;
  warnings: string[];
}

export interface Altered {
  /** The real program was altered, so there is no branch, outcome or comparison. */
  live: boolean;
  alteration: Alteration;
  stop: Stop;
  branch: Branch | null;
  outcome: RunOutcome | null;
  comparison: Differences | null;
}

export interface BranchList {
  current: number;
  branches: Branch[];
}

export interface EnteredBranch {
  stop: Stop;
  branch: Branch;
}

export interface ComparedBranch {
  branch: Branch;
  outcome: RunOutcome;
  comparison: Differences;
}

export interface SavedBranch {
  folder: string;
}

export interface DeletedBranches {
  /** Their numbers. */
  deleted: number[];
  current: number;
  stop?: Stop | null;
}

export interface Lifted {
  alteration: Alteration;
}

export interface BranchLimit {
  limit: number | null;
}

export interface Searched {
  critical: CriticalCondition[];
  tried: number;
  complete: boolean;
  refused: number;
  notes: string[];
}

export interface Minimized {
  source: string;
  failure: string;
  algorithm: string;
  original_size: number;
  size: number;
  runs: number;
  /** Whether a fresh run on the result had the failure. */
  confirmed: boolean;
  interrupted: boolean;
  notes: string[];
  output: string;
  reduced: boolean;
}

export interface Cut {
  recording: string;
  from: number;
  to: number;
  instructions_before: number;
  instructions_after: number;
}

export interface Snapshots {
  /** Their clocks. */
  snapshots: number[];
}

export interface FastForwarded {
  recording: string;
  events_before: number;
  events_after: number;
  instructions_before: number;
  instructions_after: number;
  trials: number;
  traced: boolean;
  interrupted: boolean;
}

export interface Projected {
  html: string;
  title: string;
  /** Null if the page could not be stored. An editor can still show it. */
  file: string | null;
}

export interface ScriptOutput {
  output: string;
}

export interface CommandList {
  commands: CommandHelp[];
}

export interface CommandHelp {
  name: string;
  aliases: string[];
  usage: string;
  help: string;
}

export interface StoredRecording {
  path: string;
  argv: string[];
  /** In bytes, with the libraries that it may share with others. */
  size: number;
  /** When it was last written, in seconds since 1970. */
  time: number;
  /** Why it cannot be opened. */
  problem: string | null;
  exit: number | null;
  /** The fatal signal's name. */
  signal: string | null;
  /** `deadlock` or `time limit`, if the recorder ended the run. */
  stopped: string | null;
  /** False if the recording was cut short. */
  complete: boolean;
}

export interface Stop {
  cause: "entry" | "step" | "breakpoint" | "watchpoint" | "signal" | "pause" | "start" | "end" | "goto" | "finding";
  clock: number;
  thread: number;
  description: string;
  function: string | null;
  place: SourceLine | null;
  breakpoints: number[];
  changes: WatchedAccess[];
  signal: number | null;
  returned: string | null;
}

export interface SourceLine {
  file: string;
  line: number;
}

export interface ThreadLane {
  id: number;
  name: string;
  start: number;
  end: number;
  running: [number, number][] | null;
}

export interface OutputBurst {
  clock: number;
  stream: number;
  count: number;
  text: string;
}

export interface DeliveredSignal {
  clock: number;
  name: string;
  fatal: boolean;
}

export interface BreakpointHits {
  id: number;
  name: string;
  hits: HitCluster[];
  gap: string | null;
}

export interface Site {
  address: number;
  file: string | null;
  line: number | null;
  function: string | null;
}

export interface StackFrame {
  level: number;
  function: string | null;
  pc: number;
  place: SourceLine | null;
  module: string | null;
}

export interface Variable {
  name: string;
  type: string;
  value: string;
}

export interface Applied {
  thread: number;
  text: string;
  failed: boolean;
}

export interface Thread {
  id: number;
  name: string;
  place: SourceLine | null;
}

export interface Wait {
  id: number;
  doing: string;
  blocker: number | null;
  frames: StackFrame[];
}

export interface Display {
  id: number;
  expression: string;
  format: string;
  /** The one whose variables it names, if it names any. */
  function: string | null;
}

export interface ListedInstruction {
  address: number;
  /** Its bytes, in hexadecimal. */
  code: string;
  text: string;
}

export interface ListedLine {
  line: number;
  text: string;
}

export interface Module {
  path: string;
  start: number;
  end: number;
  debug_info: boolean;
}

export interface ListedCall {
  function: string;
  /** Its arguments are in place. `calls --call CLOCK` lists the calls that it makes. */
  clock: number;
  thread: number;
  caller: SourceScope;
  arguments: Record<string, string>;
  /** None if it has none, or did not return. */
  result: string | null;
  /** The clock just after it returned. */
  returned: number | null;
}

export interface RunDifference {
  /** `read` is for a value that came from another thread. */
  kind: "control" | "read" | "source" | "value";
  file: string;
  line: number;
  function: string;
  thread: number;
  clock: number;
  other_line: number;
  other_thread: number;
  /** This, `other_line` and `other_thread` are those of the second run. */
  other_clock: number;
  message: string;
}

export interface CoveredLine {
  file: string;
  line: number;
  function: string;
  count: number;
}

export interface FailureRecord {
  kind: "signal" | "assertion" | "exception" | "allocator-abort" | "error-exit" | "test-check" | "deadlock" | "hang" | "printed" | "wrong-output" | "missing-output";
  message: string;
  file: string | null;
  line: number | null;
  function: string;
  clock: number;
  thread: number;
  test: string;
}

export interface SuspectLine {
  file: string;
  line: number;
  function: string;
  text: string;
  clock: number;
  thread: number;
  values: SuspectValue[];
  reason: string;
  /** Altering it removed the symptom, and kept what else is expected. */
  confirmed: boolean;
  /** The console line that goes there. */
  command: string;
  /** A console line that switches its condition and gets rid of the symptom, if one was found. */
  alteration: string | null;
}

export interface Write {
  file: string | null;
  line: number | null;
  function: string | null;
  /** Just before the write. */
  clock: number;
  thread: number;
  /** Just after it. */
  value: string;
}

export interface RelevantBytes {
  source: string;
  path: string | null;
  start: number;
  end: number;
  role: string;
  exact: boolean;
  text: string;
  mappings: ConstantMapping[];
}

export interface Input {
  source: string;
  path: string | null;
  size: number;
  substitutable: boolean;
}

export interface OutputLine {
  number: number;
  stream: string;
  text: string;
}

export interface Printing {
  file: string | null;
  line: number | null;
  function: string;
  clock: number;
  thread: number;
  stream: string;
  text: string;
  /** The line of output that holds it. */
  context: string;
  /** False if a signal ended the run while the text was still in the buffer. */
  flushed: boolean;
}

export interface Instance {
  file: string;
  line: number;
  function: string;
  clock: number;
  thread: number;
}

export interface Edge {
  file: string;
  line: number;
  function: string;
  clock: number;
  thread: number;
  variable: string;
  value: string | null;
  kind: "copy" | "compute" | "address" | "control";
}

export interface Region {
  start: number;
  end: number;
}

export interface SliceLine {
  file: string;
  line: number;
  function: string;
  clock: number;
  thread: number;
  distance: number;
  count: number;
}

export interface SliceSummary {
  id: number;
  criterion: string;
  kind: "full" | "data" | "value";
  partial: boolean;
  pruned: string[];
  instances: number;
  executed_lines: number;
  lines: number;
  current: boolean;
}

export interface Hop {
  file: string;
  line: number;
  function: string;
  clock: number;
  thread: number;
  variable: string;
  value: string | null;
}

export interface ValueChain {
  /** From the use back to the origin. */
  chain: Hop[];
  end: "constant" | "computed" | "input" | "never written" | "allocated" | "outside the recorded regions" | "cancelled";
  detail: string;
  omitted: number;
}

export interface RuleState {
  name: string;
  on: boolean;
  summary: string;
}

export interface RuleFinding {
  file: string;
  line: number;
  function: string;
  rule: string;
  message: string;
  clock: number;
  thread: number;
  count: number;
  stack: CodePlace[] | null;
  allocated: CodePlace[] | null;
  freed: CodePlace[] | null;
  /** Each goes from the use back to the origin. */
  chains: ChainStep[][];
  chain_titles: string[];
  chain_ends: string[];
  /** The two halves of a data race. */
  accesses: RacingAccess[] | null;
  /** The other errors that the same bug causes. */
  consequences: Consequence[];
}

export interface Alteration {
  kind: string;
  description: string;
  file: string | null;
  line: number | null;
  column: number | null;
  /** How many instances it altered. */
  fired: number | null;
}

export interface Branch {
  id: number;
  parent: number | null;
  clock: number;
  title: string;
  status: string;
  current: boolean;
  alterations: Alteration[];
}

export interface RunOutcome {
  exit: number | null;
  signal: string | null;
  finished: boolean;
  status: string;
  message: string | null;
  stdout: string;
  stderr: string;
  notes: string[];
  /** Those that it wrote, in the sandbox only. */
  files: string[];
}

export interface Differences {
  original: RunEnding;
  same_status: boolean;
  same_output: boolean;
  stdout_diff: string;
  stderr_diff: string;
  detectors: DetectorChanges | null;
}

export interface CriticalCondition {
  file: string;
  line: number;
  column: number;
  function: string;
  condition: string;
  instance: number;
  clock: number;
  thread: number;
  /** The trial that found it. */
  rank: number;
  status: string;
  /** The console line that switches it. */
  command: string;
}

export interface WatchedAccess {
  watchpoint: number;
  expression: string;
  access: "read" | "write";
  old: string;
  new: string;
  by_syscall: boolean;
  by_signal: boolean;
  place: SourceLine | null;
}

export interface HitCluster {
  clock: number;
  count: number;
}

export interface SourceScope {
  file: string | null;
  line: number | null;
  function: string | null;
}

export interface SuspectValue {
  name: string;
  value: string;
}

export interface ConstantMapping {
  file: string;
  line: number;
  function: string;
  variable: string;
  value: string | null;
  clock: number;
}

export interface CodePlace {
  file: string;
  line: number;
  function: string;
}

export interface ChainStep {
  file: string;
  line: number;
  function: string;
  clock: number | null;
  thread: number | null;
  variable: string;
  value: string | null;
}

export interface RacingAccess {
  file: string;
  line: number;
  function: string;
  access: string;
  clock: number;
  thread: number;
  stack: CodePlace[];
  locks: HeldLock[];
}

export interface Consequence {
  file: string;
  line: number;
  function: string;
  rule: string;
  message: string;
  clock: number;
}

export interface RunEnding {
  exit: number | null;
  signal: string | null;
  finished: boolean;
  status: string;
}

export interface DetectorChanges {
  gone: Hit[];
  new: Hit[];
  kept: Hit[];
}

export interface HeldLock {
  file: string;
  line: number;
  function: string;
  name: string;
  shared: boolean;
}

export interface Hit {
  rule: string;
  file: string;
  line: number;
  message: string;
}
