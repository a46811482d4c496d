// Shows beside each line how often it ran, in the whole run or in the selected frame's call.

import * as vscode from "vscode";

import { coalesced } from "../coalesced";
import { log, messageOf, registerCommand, setContext } from "../messages";
import { isSource, type LanguageServer } from "../servers/languageServer";
import type { Debugging } from "./debugging";

type Scope = "run" | "call";

const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 0 });

export class LineCounts implements vscode.Disposable {
  private readonly blank = column("editorLineNumber.foreground");
  private readonly ran = column("backslice.ranForeground");
  private readonly missed = column("backslice.missedForeground");
  private readonly update = coalesced(() => this.draw(), 100);
  private readonly subscriptions: vscode.Disposable[];
  private scope: Scope | undefined;
  /** By file, for the moment or the run that `key` names. */
  private known = { key: "", files: new Map<string, Map<number, number>>() };

  constructor(
    private readonly debugging: Debugging,
    private readonly server: LanguageServer,
  ) {
    const ifShown = () => this.scope && this.update();
    // The client sends an edit to the server only after a pause of its own.
    const afterEdit = coalesced(() => Promise.resolve(ifShown()), 400);
    this.subscriptions = [
      this.blank,
      this.ran,
      this.missed,
      debugging.onDidChange(ifShown),
      vscode.debug.onDidChangeActiveStackItem(ifShown),
      vscode.window.onDidChangeVisibleTextEditors(ifShown),
      vscode.workspace.onDidChangeTextDocument(({ document }) => isSource(document) && afterEdit()),
      registerCommand("countLines", () => this.show("run")),
      registerCommand("countLinesOfCall", () => this.show("call")),
      registerCommand("hideLineCounts", () => this.show(undefined)),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private show(scope: Scope | undefined): void {
    this.scope = scope;
    setContext("countingLines", scope !== undefined);
    this.update();
  }

  private async draw(): Promise<void> {
    for (const editor of vscode.window.visibleTextEditors.filter((e) => isSource(e.document))) {
      const { uri } = editor.document;
      const counts = await this.countsOf(uri.fsPath);
      const lines = counts.size > 0 ? await this.server.recordedLines(uri) : [];
      const columns = new Map(
        [this.blank, this.ran, this.missed].map((type) => [type, [] as vscode.DecorationOptions[]]),
      );
      lines.forEach((recorded, line) => {
        const count = recorded === null ? undefined : counts.get(recorded);
        const contentText = count === undefined ? " " : `${COMPACT.format(count)}×`;
        columns.get(count === undefined ? this.blank : count ? this.ran : this.missed)?.push({
          range: new vscode.Range(line, 0, line, 0),
          renderOptions: { before: { contentText } },
        });
      });
      columns.forEach((options, type) => editor.setDecorations(type, options));
    }
  }

  /** By recorded line. A file that is no part of the program, or of the call, has none. */
  private async countsOf(file: string): Promise<Map<number, number>> {
    const { history, runKey, frame } = this.debugging;
    if (!this.scope || !history || (this.scope === "call" && !frame)) {
      return new Map();
    }
    const call = this.scope === "call" ? { frame: true, frameId: frame?.id } : {};
    const key = JSON.stringify([runKey, history.timeline.end, call]);
    if (key !== this.known.key) {
      this.known = { key, files: new Map() };
    }
    const known = this.known;
    if (!known.files.has(file)) {
      try {
        const { lines } = await this.debugging.ask("coverage", { file, ...call });
        known.files.set(file, new Map(lines.map(({ line, count }) => [line, count])));
      } catch (error) {
        log.appendLine(`No line counts for ${file}: ${messageOf(error)}`);
      }
    }
    return known.files.get(file) ?? new Map<number, number>();
  }
}

function column(colour: string): vscode.TextEditorDecorationType {
  const color = new vscode.ThemeColor(colour);
  const textDecoration = "none; text-align: right";
  return vscode.window.createTextEditorDecorationType({
    before: { color, width: "5ch", margin: "0 1ch 0 0", textDecoration },
  });
}
