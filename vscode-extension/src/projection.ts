// Hosts the page that the engine's `project` command makes, and passes its clicks on.

import * as fs from "node:fs/promises";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

import { keyOf, type Debugging } from "./debug/debugging";
import { quoted } from "./debug/subjects";
import type { Findings } from "./findings/findings";
import { showLine, type Destination } from "./findings/navigation";
import type { Finding } from "./findings/records";
import { complain, Problem, registerCommand } from "./messages";
import { backslice } from "./servers/commandLine";
import type { FindingRow } from "./views/findings";

interface Click {
  type?: unknown;
  file?: unknown;
  line?: unknown;
  clock?: unknown;
  thread?: unknown;
}

export class Projection implements vscode.Disposable {
  private readonly subscriptions: vscode.Disposable[];
  private panel: vscode.WebviewPanel | undefined;
  /** The run in which the page's clocks have their meaning. */
  private run: string | undefined;
  private finding: Finding | undefined;

  constructor(
    private readonly debugging: Debugging,
    private readonly findings: Findings,
  ) {
    this.subscriptions = [
      registerCommand("project", (row?: Partial<FindingRow>) =>
        this.open(row?.finding ?? findings.focused, row?.rank),
      ),
      registerCommand("projectStack", () => this.open(undefined)),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
    this.panel?.dispose();
  }

  private async open(finding: Finding | undefined, rank = 0): Promise<void> {
    const run = finding ? keyOf(finding) : this.debugging.runKey;
    const html = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Window, title: "Path Projection" },
      async () => {
        if (finding && !this.findings.isDebugged(finding)) {
          return reported(finding);
        }
        const argument = finding ? `${quoted(finding.id)} ${rank}` : "stack";
        return (await this.debugging.run("project", argument)).data.html;
      },
    );
    this.run = run;
    this.finding = finding;
    // A hit has two paths or more, which need the whole width to stand side by side.
    const { Active, Beside } = vscode.ViewColumn;
    this.panel ??= this.createPanel(finding?.kind === "check" ? Active : Beside);
    this.panel.webview.html = html;
    this.panel.reveal(undefined, true);
  }

  private createPanel(viewColumn: vscode.ViewColumn): vscode.WebviewPanel {
    const panel = vscode.window.createWebviewPanel(
      "backslice.projection",
      "Path Projection",
      { viewColumn, preserveFocus: true },
      { enableScripts: true, localResourceRoots: [], retainContextWhenHidden: true },
    );
    panel.webview.onDidReceiveMessage((click: Click) => this.follow(click).catch(complain));
    panel.onDidDispose(() => (this.panel = undefined));
    return panel;
  }

  private async follow({ type, file, line, clock, thread }: Click): Promise<void> {
    const isPlace = typeof file === "string" && path.isAbsolute(file) && Number(line) >= 1;
    const exists = isPlace && (await fs.stat(file).catch(() => undefined))?.isFile();
    if (exists) {
      // Not over the page. The debugger then reveals its stop in this editor too.
      const { One, Two } = vscode.ViewColumn;
      const column = this.panel?.viewColumn === One ? Two : One;
      await showLine(vscode.Uri.file(file), Number(line) - 1, column);
    }
    if (type === "goto" && Number.isSafeInteger(clock) && this.finding) {
      const destination: Destination = { finding: this.finding, command: `goto ${Number(clock)}` };
      await vscode.commands.executeCommand("backslice.go", destination);
    } else if (type === "goto" && Number.isSafeInteger(clock)) {
      if (this.debugging.session && this.run !== this.debugging.runKey) {
        throw new Problem("This page shows another run, or branch, than the one being debugged.", {
          "Show This One": () => this.open(undefined),
        });
      }
      const inThread = Number.isSafeInteger(thread) ? ` thread ${Number(thread)}` : "";
      await this.debugging.run("goto", `${Number(clock)}${inThread}`);
    } else if (isPlace && !exists) {
      throw new Problem(`${file} has been moved or deleted. Map its folder with "sourceMap".`, {
        "Open launch.json": () =>
          vscode.commands.executeCommand("workbench.action.debug.configure"),
      });
    }
  }
}

/** The page for a finding whose recording no debugger has open. */
async function reported(finding: Finding): Promise<string> {
  const folder = await fs.mkdtemp(path.join(os.tmpdir(), "backslice-"));
  const page = path.join(folder, "projection.html");
  try {
    const recording = finding.folder ? [finding.folder] : [];
    await backslice("report", ...recording, "--finding", finding.id, "-o", page);
    return await fs.readFile(page, "utf8");
  } finally {
    await fs.rm(folder, { recursive: true, force: true });
  }
}
