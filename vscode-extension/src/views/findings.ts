// The Findings and Slices views. They show stored results, so they also work with no debugger.

import * as vscode from "vscode";

import type { Debugging } from "../debug/debugging";
import type { Findings } from "../findings/findings";
import { goTo } from "../findings/navigation";
import type { Finding, Mark, Place } from "../findings/records";
import { counted, registerCommand } from "../messages";
import type { LanguageServer } from "../servers/languageServer";
import { EDGE_ICONS, edgesOf, instancesRow } from "./instances";
import { icon, moreRow, PAGE, reveal, Tree, type Row } from "./tree";

const WAS_SHOWN = "viewsWereShown";
/** A row does not wrap, so a reason takes several. */
const REASON_LINE = /\S.{0,29}(?=\s|$)|\S+/g;

const KIND_ICONS: Record<string, string> = {
  explain: "lightbulb",
  slice: "list-filter",
  chain: "question",
  check: "bug",
  alteration: "git-branch",
  search: "search",
  inputs: "file-binary",
};

/** What the menus of a finding's row, or of a mark's, are given. */
export interface FindingRow extends Row {
  finding: Finding;
  rank?: number;
}

export function registerFindingViews(
  debugging: Debugging,
  findings: Findings,
  server: LanguageServer,
  state: vscode.Memento,
): vscode.Disposable {
  const rootsOf = (areSlices: boolean) => () =>
    findings.all
      .filter((finding) => (finding.kind === "slice") === areSlices)
      .map((finding, index) => new Rows(finding, debugging, findings, server).root(index === 0));
  const trees = [new Tree("findings", rootsOf(false)), new Tree("slices", rootsOf(true))];
  const seen = new Set<string>();

  /** A result that is made while debugging was asked for, so its view comes forward. */
  function update(): void {
    trees.forEach((tree) => tree.refresh());
    const [newest] = findings.all;
    const key = newest?.kind === "slice" ? newest.id : `${newest?.id} ${newest?.version}`;
    if (newest && !seen.has(key) && (findings.isDebugged(newest) || !state.get(WAS_SHOWN))) {
      show(newest.kind === "slice" ? "slices" : "findings");
    }
    seen.add(key);
  }

  /** VS Code never opens these views by itself, even when their side bar has no others. */
  function show(name: string): void {
    reveal(name);
    void state.update(WAS_SHOWN, true);
  }

  function showAtFirstStop(): void {
    const session = debugging.history && debugging.session;
    if (session && !seen.has(session.id)) {
      seen.add(session.id);
      show("findings");
    }
  }

  return vscode.Disposable.from(
    ...trees,
    findings.onDidChange(update),
    debugging.onDidChange(showAtFirstStop),
    registerCommand("clear", ({ finding }: FindingRow) => server.clear(finding)),
    registerCommand("clearAll", () => server.clear()),
  );
}

/** The rows of one finding. */
class Rows {
  constructor(
    private readonly finding: Finding,
    private readonly debugging: Debugging,
    private readonly findings: Findings,
    private readonly server: LanguageServer,
  ) {}

  root(isNewest: boolean): FindingRow {
    const { finding } = this;
    const isOld = this.findings.isOfAnotherRun(finding);
    // An explanation's title is its symptom, which has the first row.
    const title = finding.kind === "explain" ? "Suspects" : withoutBackquotes(finding.title);
    const which = finding.earlier ? "earlier" : "another";
    return {
      finding,
      // With a new id, the row closes. A narrow view would cut a description off.
      id: `${finding.id} ${finding.version} ${isOld}`,
      label: (isOld ? `(${which} run) ` : "") + title,
      tooltip: `${finding.title}\nFrom the recording ${finding.folder}`,
      iconPath: icon(KIND_ICONS[finding.kind] ?? "note"),
      contextValue: finding.clearable ? "finding clearable" : "finding",
      command: goTo({ finding }),
      isOpen: isNewest && !isOld,
      children: async () => [...this.instances(), ...(await this.marks(0))],
    };
  }

  private instances(): Row[] {
    const { finding } = this;
    const hasThem = finding.kind === "slice" && this.findings.isDebugged(finding);
    return hasThem ? [instancesRow(this.debugging, finding)] : [];
  }

  private async marks(start: number): Promise<Row[]> {
    const marks = await this.server.marks(this.finding, start, PAGE);
    const [first] = marks;
    if (first && this.finding.kind === "chain" && this.finding.marks === 1) {
      return first.chains.length > 1
        ? this.details(first).map((row) => ({ ...row, isOpen: true }))
        : this.hops(first.chains[0]?.hops ?? []);
    }
    const rows = marks.map((mark, index): Row =>
      mark.code === "suspect" ? this.suspect(mark) : this.mark(mark, start + index),
    );
    const left = this.finding.marks - start - PAGE;
    if (left > 0) {
      rows.push(moreRow(`${left.toLocaleString("en-US")} left`, () => this.marks(start + PAGE)));
    }
    return rows;
  }

  private mark(mark: Mark, rank: number): FindingRow {
    const { finding } = this;
    const isSlice = finding.kind === "slice";
    // A narrow view cuts the description off, so the line's number comes first.
    const label = isSlice
      ? `${mark.place.line + 1}: ${codeAt(mark.place)}`
      : withoutBackquotes(mark.message);
    const row = this.place(mark.place, label, mark.clock);
    const details = this.details(mark);
    return {
      ...row,
      finding,
      rank,
      description: `${row.description}${mark.count > 1 ? `, ${counted(mark.count, "time")}` : ""}`,
      tooltip: `${mark.message}\n${row.tooltip}`,
      iconPath: isSlice ? undefined : severityIcon(mark.severity),
      contextValue: mark.chains.length > 0 ? "finding" : undefined,
      children: details.length > 0 ? () => details : undefined,
    };
  }

  /** Its message is its rank, and then its reason. */
  private suspect(mark: Mark): Row {
    const [rank = "", ...sentences] = withoutBackquotes(mark.message).split(". ");
    const reason = sentences.join(". ");
    const [number, isConfirmed] = [/\d+/.exec(rank)?.[0], rank.endsWith("confirmed")];
    const row = this.place(mark.place, rank, mark.clock);
    const values = mark.values.map(({ name, value }) => ({
      label: `${name} = ${value}`,
      iconPath: icon("symbol-variable"),
    }));
    const lines = (reason.match(REASON_LINE) ?? []).map((line) => ({
      label: line.trim(),
      tooltip: reason,
    }));
    return {
      ...row,
      label: `${number}. ${row.description}`,
      description: `${isConfirmed ? "confirmed: " : ""}${codeAt(mark.place)}`,
      tooltip: `${mark.message}\n${row.tooltip}`,
      iconPath: isConfirmed
        ? icon("pass-filled", "testing.iconPassed")
        : severityIcon(mark.severity),
      isOpen: number === "1",
      children: reason ? () => [...lines, ...values, ...this.details(mark)] : undefined,
    };
  }

  private details({ dependences, chains, stacks, actions }: Mark): Row[] {
    const { finding } = this;
    const follows = this.findings.isDebugged(finding);
    return [
      ...dependences.map(({ place, text, kind, clock }) => ({
        ...this.place(place, text || codeAt(place), clock),
        description: `${kind}, ${place.name}`,
        iconPath: icon(EDGE_ICONS[kind] ?? "arrow-left"),
        children: follows && clock !== null ? edgesOf(this.debugging, finding, clock) : undefined,
      })),
      ...chains.map(({ title, hops }) => ({
        label: title || "How the value came here",
        iconPath: icon("link"),
        children: () => this.hops(hops),
      })),
      ...stacks.map(({ title, frames, clock }) => ({
        label: title === "called" ? "Stack" : `Stack: ${withoutBackquotes(title)}`,
        iconPath: icon("layers"),
        children: () => frames.map((frame) => this.place(frame, frame.function, clock)),
      })),
      ...(finding.kind === "slice" ? [] : actions)
        .filter(({ command }) => !command.startsWith("goto "))
        .map(({ title, command }) => ({
          label: title,
          iconPath: icon("play"),
          command: goTo({ finding, command }),
        })),
    ];
  }

  private hops(hops: Mark["chains"][number]["hops"]): Row[] {
    return hops.map(({ place, text, clock }, index) => ({
      ...this.place(place, text, clock),
      iconPath: index === hops.length - 1 ? icon("target", "backslice.edge") : icon("arrow-up"),
    }));
  }

  private place(place: Place, label: string, clock: number | null) {
    const state = place.missing ? " (file missing)" : place.stale ? " (changed since)" : "";
    const moment = clock === null ? "" : `, at clock ${clock.toLocaleString("en-US")}`;
    const command = clock === null ? undefined : `goto ${clock}`;
    return {
      label: label || place.name,
      description: place.name + state,
      tooltip: `${place.name}${place.function && ` in ${place.function}`}${moment}\n${place.text}`,
      command: goTo({ finding: this.finding, place, command }),
    };
  }
}

/** A function's opening brace is where it stores its arguments. */
function codeAt(place: Place): string {
  return place.text === "{" && place.function ? `${place.function}(…) {` : place.text;
}

function withoutBackquotes(text: string): string {
  return text.replace(/`([^`]+)`/g, "$1");
}

function severityIcon(severity: string): vscode.ThemeIcon {
  if (severity === "error") {
    return icon("error", "problemsErrorIcon.foreground");
  }
  return severity === "warning" ? icon("warning", "problemsWarningIcon.foreground") : icon("info");
}
