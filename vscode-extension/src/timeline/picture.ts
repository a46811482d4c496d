// Sorts what the debugger and the findings know into the timeline's lanes.

import { keyOf } from "../debug/debugging";
import type { Branch, Hits, Timeline } from "../debug/results";
import type { Finding } from "../findings/records";
import { counted } from "../messages";
import type { Lane, Picture, Point } from "./protocol";

const STDERR = 2;
const LANE_TITLES: Record<string, string> = { slice: "Slice", chain: "Chain", check: "Causes" };

export function pictureOf(
  timeline: Timeline,
  hits: Hits,
  branches: Branch[],
  findings: Finding[],
  focused: Finding | undefined,
): Picture {
  const { start, end, from, to, clock } = timeline;
  const own = findings.filter((finding) => keyOf(finding) === keyOf(timeline));
  const points: Record<string, Point[]> = {
    Output: timeline.output.map(({ clock, stream, count, text }) => ({
      clock,
      kind: stream === STDERR ? "stderr" : "stdout",
      text: count > 1 ? `${text} (and ${counted(count - 1, "more write")})` : text,
    })),
    Errors: [
      ...own.flatMap(({ moments }) => moments.filter(({ error }) => error)),
      ...timeline.signals.map(({ clock, name, fatal }) => ({
        clock,
        text: fatal ? `${name} ends the program` : `${name} is handled`,
      })),
    ].map(({ clock, text }) => ({ clock, text, kind: "hit" })),
    [LANE_TITLES[focused?.kind ?? ""] ?? "Result"]: own
      .filter((finding) => finding === focused)
      .flatMap(({ moments }) => moments.filter(({ error }) => !error))
      .map(({ clock, text }) => ({ clock, text, kind: "step" })),
    Checkpoints: timeline.checkpoints.map(({ id, name, clock }) => ({
      clock,
      kind: "checkpoint",
      text: name ?? `Checkpoint ${id}`,
    })),
    Branches: branches
      .filter(({ parent }) => parent !== null)
      .map(({ id, clock, title, status }) => ({
        clock,
        kind: "branch",
        text: `Branch ${id}, ${title}: ${status}`,
        branch: id,
      })),
  };
  const others = Object.entries(points)
    .filter(([title, all]) => all.length > 0 || title === "Output")
    .map(([title, all]) => ({ title, bars: [], points: all }));
  const lanes = [...timeline.threads.map(threadLane), ...others, ...hits.breakpoints.map(hitLane)];
  return { start, end, from, to, clock, lanes, note: noteOn(timeline, hits, branches) };
}

function hitLane({ name, hits, gap }: Hits["breakpoints"][number]): Lane {
  return {
    title: `Hits of ${name}`,
    bars: [],
    points: hits.map(({ clock, count }) => ({
      clock,
      kind: "breakpoint",
      text: count > 1 ? `${name} (and ${counted(count - 1, "more hit")})` : name,
    })),
    remark: gap ? `Not all are shown: ${gap}` : undefined,
  };
}

function threadLane({ id, name, start, end, running }: Timeline["threads"][number]): Lane {
  const turns = (running ?? []).map(([from, to]) => ({ from, to, isFaint: false }));
  return {
    title: `Thread ${id} ${name}`,
    bars: [{ from: start, to: end, isFaint: true }, ...turns],
    points: [],
  };
}

function noteOn({ live, threads, thread_count }: Timeline, hits: Hits, branches: Branch[]): string {
  const branch = branches.find(({ current, parent }) => current && parent !== null);
  return [
    branch && `in branch ${branch.id}`,
    live && "the program can run further",
    threads.length < thread_count && `${threads.length} of ${thread_count} threads shown`,
    hits.pending && "searching for breakpoint hits…",
  ]
    .filter(Boolean)
    .join(", ");
}
