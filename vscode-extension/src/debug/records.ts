// The `data` of the engine's commands (docs/console.md).

export interface Reply<Data> {
  text: string;
  data: Data;
}

/** As recorded: the line counts from 1. */
export interface RecordedPlace {
  file: string;
  line: number;
}

export interface Checkpoint {
  id: number;
  name: string | null;
  clock: number;
  place: RecordedPlace | null;
}

/** The history in which a clock has its meaning. */
export interface Run {
  recording: string;
  process: number;
  branch: string | null;
}

export interface Timeline extends Run {
  start: number;
  end: number;
  from: number;
  to: number;
  clock: number;
  thread: number;
  live: boolean;
  thread_count: number;
  threads: {
    id: number;
    name: string;
    start: number;
    end: number;
    running: [number, number][] | null;
  }[];
  output: { clock: number; stream: number; count: number; text: string }[];
  signals: { clock: number; name: string; fatal: boolean }[];
  checkpoints: Checkpoint[];
}

export interface Hits {
  breakpoints: { name: string; hits: { clock: number; count: number }[]; gap: string | null }[];
  /** Asking again may find more. */
  pending: boolean;
}

export interface Branch {
  id: number;
  parent: number | null;
  clock: number;
  title: string;
  status: string;
  current: boolean;
}

export interface Altered {
  branch: Branch | null;
  comparison: { original: { status: string }; same_status: boolean; same_output: boolean } | null;
}

export interface Searched {
  critical: (RecordedPlace & { condition: string; instance: number; command: string })[];
  tried: number;
  complete: boolean;
}

export interface Instance extends RecordedPlace {
  function: string;
  clock: number;
  thread: number;
}

export interface Edge extends Instance {
  kind: string;
  variable: string;
  value: string | null;
}

export interface Input {
  source: string;
  size: number;
  substitutable: boolean;
}

export interface Minimized {
  output: string;
}
