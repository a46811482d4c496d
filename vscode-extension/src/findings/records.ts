// What the language server's commands return (backslice_lsp/plugin_data.py).

import type { Run } from "../debug/debugging";

export interface Finding extends Run {
  id: string;
  /** Differs whenever the finding has been written again. */
  version: string;
  kind: string;
  name: string;
  title: string;
  /** Null, like all of `Run`, for a finding that comes from the source alone. */
  folder: string | null;
  /** A newer run has been recorded since anyone asked about this one. */
  earlier: boolean;
  marks: number;
  clearable: boolean;
  moments: { clock: number; text: string; error: boolean }[];
}

/** In today's text. */
export interface Place {
  name: string;
  function: string;
  text: string;
  uri: string | null;
  /** From 0. */
  line: number;
  stale: boolean;
  missing: boolean;
}

export interface Hop {
  place: Place;
  text: string;
  clock: number | null;
}

export interface Dependence extends Hop {
  kind: string;
}

export interface Mark {
  place: Place;
  message: string;
  severity: string;
  code: string;
  count: number;
  clock: number | null;
  values: { name: string; value: string }[];
  dependences: Dependence[];
  chains: { title: string; hops: Hop[] }[];
  stacks: { title: string; frames: Place[]; clock: number | null }[];
  actions: { title: string; command: string }[];
}

export interface Highlight {
  line: number;
  /** From 1 at the criterion towards 0. */
  nearness: number;
}

/** A selection, in terms of the recorded file. Line and column count from 1. */
export interface Selected {
  file: string;
  line: number;
  column: number;
  expressions: string[];
}
