// Tints the lines of the focused finding, more strongly the nearer they are to its criterion.

import * as vscode from "vscode";

import { coalesced } from "../coalesced";
import type { Debugging } from "../debug/debugging";
import { registerCommand, setContext } from "../messages";
import { isSource, type LanguageServer } from "../servers/languageServer";
import type { Findings } from "./findings";
import type { Highlight } from "./records";

/** Theme colours, strongest first. Each tint is for the lines that are at least this near. */
const TINTS = [
  { colour: "criterionBackground", nearness: 1 },
  { colour: "nearBackground", nearness: 2 / 3 },
  { colour: "middleBackground", nearness: 1 / 3 },
  { colour: "farBackground", nearness: 0 },
];

export class Highlights implements vscode.Disposable {
  private readonly tints = [...TINTS.map(({ colour }) => tint(colour)), tint(undefined)];
  private readonly dimmed = vscode.window.createTextEditorDecorationType({ opacity: "0.4" });
  private readonly subscriptions: vscode.Disposable[];

  constructor(
    private readonly debugging: Debugging,
    private readonly findings: Findings,
    private readonly server: LanguageServer,
  ) {
    const update = coalesced(() => this.update(), 50);
    // The client sends an edit to the server only after a pause of its own.
    const updateAfterEdit = coalesced(() => this.update(), 400);
    this.subscriptions = [
      ...this.tints,
      this.dimmed,
      findings.onDidFocus(update),
      vscode.debug.onDidChangeActiveStackItem(update),
      vscode.window.onDidChangeVisibleTextEditors(update),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (findings.focused && isSource(document)) {
          updateAfterEdit();
        }
      }),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("backslice.dimOtherLines")) {
          update();
        }
      }),
      registerCommand("toggleDimming", toggleDimming),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async update(): Promise<void> {
    const finding = this.findings.focused;
    const dims = finding && vscode.workspace.getConfiguration("backslice").get("dimOtherLines");
    setContext("highlighting", finding !== undefined);
    for (const editor of vscode.window.visibleTextEditors.filter((e) => isSource(e.document))) {
      const lines = finding ? await this.server.highlights(finding, editor.document.uri) : [];
      const frame = this.debugging.frame;
      const current = frame?.source?.path === editor.document.uri.path ? frame.line - 1 : undefined;
      this.tints.forEach((type, level) => {
        const tinted = lines.filter((line) => levelOf(line, current) === level);
        editor.setDecorations(
          type,
          tinted.map(({ line }) => new vscode.Range(line, 0, line, 0)),
        );
      });
      const others = dims && lines.length > 0 ? gaps(lines, editor.document.lineCount) : [];
      editor.setDecorations(this.dimmed, others);
    }
  }
}

/** The debugger's own line gets only the edge: under both tints, its text is hard to read. */
function levelOf({ line, nearness }: Highlight, current: number | undefined): number {
  return line === current ? TINTS.length : TINTS.findIndex((tint) => nearness >= tint.nearness);
}

function tint(colour: string | undefined): vscode.TextEditorDecorationType {
  const edge = new vscode.ThemeColor("backslice.edge");
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: colour && new vscode.ThemeColor(`backslice.${colour}`),
    borderColor: edge,
    borderStyle: "solid",
    borderWidth: "0 0 0 2px",
    overviewRulerColor: edge,
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  });
}

/** The stretches between the lines, which are in order. */
function gaps(lines: Highlight[], lineCount: number): vscode.Range[] {
  const bounds = [-1, ...lines.map(({ line }) => line), lineCount];
  return bounds
    .slice(1)
    .map((after, index) => new vscode.Range((bounds[index] ?? 0) + 1, 0, after, 0))
    .filter((range) => !range.isEmpty);
}

function toggleDimming(): Thenable<void> {
  const settings = vscode.workspace.getConfiguration("backslice");
  const isLocal = settings.inspect("dimOtherLines")?.workspaceValue !== undefined;
  return settings.update("dimOtherLines", !settings.get("dimOtherLines"), !isLocal);
}
