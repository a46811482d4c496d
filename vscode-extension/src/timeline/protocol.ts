// The messages between the timeline's view and its page.

export interface Lane {
  title: string;
  /** Stretches of clocks. The faint ones lie under the others. */
  bars: { from: number; to: number; isFaint: boolean }[];
  points: Point[];
  remark?: string;
}

export interface Point {
  clock: number;
  kind: "stdout" | "stderr" | "hit" | "breakpoint" | "step" | "checkpoint" | "branch";
  text: string;
  /** For a branch, which a click enters. */
  branch?: number;
}

export interface Picture {
  start: number;
  end: number;
  from: number;
  to: number;
  clock: number;
  note: string;
  lanes: Lane[];
}

export type PageMessage =
  | { type: "ready" }
  | { type: "seek"; clock: number; branch?: number; byKey: boolean }
  | { type: "zoom"; from: number; to: number }
  | { type: "fit" };
