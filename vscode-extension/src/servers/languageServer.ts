// Runs `backslice-lsp`, and asks it for findings as data.

import * as fs from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

import type { Finding, Highlight, Mark, Selected } from "../findings/records";
import { complain, log, messageOf, Problem, registerCommand, SHOW_LOG } from "../messages";
import { locate } from "./locate";

/** The scheme `debug` is that of a file "as recorded". */
const SOURCES = ["file", "debug"].flatMap((scheme) =>
  ["c", "cpp"].map((language) => ({ scheme, language })),
);

export function isSource(document: vscode.TextDocument): boolean {
  return vscode.languages.match(SOURCES, document) > 0;
}

/** The stock client shows up to four notifications for one failure. */
class QuietClient extends lsp.LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }

  protected override fillInitializeParams(params: lsp.InitializeParams): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { backsliceViews: true };
  }
}

export class LanguageServer implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly subscriptions: vscode.Disposable[];
  private client: QuietClient | undefined;
  private starting: Promise<void> | undefined;

  /** The findings have changed, or the server has gone. */
  readonly onDidChange = this.changed.event;

  constructor() {
    this.subscriptions = [
      registerCommand("restartServer", () => this.restart()),
      registerCommand("analyze", () => this.analyze()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("backslice.path")) {
          this.restart().catch(complain);
        }
      }),
    ];
  }

  /** Starts it unless it runs. One who only opened a C file is not told that it is missing. */
  async start(): Promise<void> {
    try {
      await this.ensureRunning();
    } catch (error) {
      log.appendLine(messageOf(error));
      const folders = vscode.workspace.workspaceFolders ?? [];
      if (folders.some((folder) => fs.existsSync(path.join(folder.uri.fsPath, ".backslice")))) {
        complain(error);
      }
    }
  }

  async stop(): Promise<void> {
    await this.starting;
    const client = this.client;
    this.client = this.starting = undefined;
    if (client?.isRunning()) {
      await client.dispose().catch((error: unknown) => log.appendLine(messageOf(error)));
    }
    this.changed.fire();
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  /** Newest first. */
  async findings(): Promise<Finding[]> {
    return (await this.ask<Finding[]>("findings")) ?? [];
  }

  async marks(finding: Finding, start: number, count: number): Promise<Mark[]> {
    return (await this.ask<Mark[]>("marks", finding.id, start, count)) ?? [];
  }

  async highlights(finding: Finding, document: vscode.Uri): Promise<Highlight[]> {
    return (await this.ask<Highlight[]>("highlights", finding.id, document.toString())) ?? [];
  }

  /** Null if the server has told the user why the selection is not in the recording. */
  async selected(document: vscode.Uri, { start, end }: vscode.Range): Promise<Selected | null> {
    await this.ensureRunning();
    return this.ask("subject", document.toString(), start.line, start.character, end.character);
  }

  /** For each line of the document, the recorded line that it is, from 1, unless it is new. */
  async recordedLines(document: vscode.Uri): Promise<(number | null)[]> {
    return (await this.ask<(number | null)[]>("lines", document.toString())) ?? [];
  }

  /** Runs a console line in the finding's debugger, and on its branch. */
  async run(finding: Finding, line: string): Promise<void> {
    await this.ask("run", finding.id, line);
  }

  async clear(finding?: Finding): Promise<void> {
    await (finding ? this.ask("clear", finding.id) : this.ask("clearAll"));
  }

  private async analyze(): Promise<void> {
    await this.ensureRunning();
    const progress = { location: vscode.ProgressLocation.Window, title: "Analyzing the source" };
    await vscode.window.withProgress(progress, () => this.ask("analyze"));
  }

  private async restart(): Promise<void> {
    await this.stop();
    await this.ensureRunning();
  }

  private async ensureRunning(): Promise<void> {
    this.starting ??= this.launch(locate("backslice-lsp"));
    await this.starting;
  }

  private async ask<Answer>(name: string, ...args: unknown[]): Promise<Answer | null> {
    if (!this.client?.isRunning()) {
      return null;
    }
    const request = { command: `backslice.lsp.${name}`, arguments: args };
    return (await this.client.sendRequest(lsp.ExecuteCommandRequest.type, request)) as Answer;
  }

  private async launch(command: string): Promise<void> {
    const failed = (): void => {
      if (this.client === client) {
        this.client = this.starting = undefined;
        this.changed.fire();
        const message = "Backslice's language server has stopped, so results are not shown.";
        complain(new Problem(message, { Restart: () => this.restart(), ...SHOW_LOG }));
      }
    };
    const client = new QuietClient("backslice", "Backslice", { command }, clientOptions(failed));
    this.client = client;
    client.onNotification("backslice/changed", () => this.changed.fire());
    await client.start().then(() => this.changed.fire(), failed);
  }
}

function clientOptions(failed: () => void): lsp.LanguageClientOptions {
  return {
    documentSelector: [...SOURCES, { scheme: "file", language: "backslice-rules" }],
    synchronize: { configurationSection: "backslice" },
    outputChannel: log,
    revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
    initializationFailedHandler: () => false,
    errorHandler: {
      error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
      closed: () => {
        failed();
        return { action: lsp.CloseAction.DoNotRestart, handled: true };
      },
    },
    middleware: {
      // The server can only say that no debugger has a lens's recording. The extension can open it.
      executeCommand: (command, args: unknown[], next): unknown =>
        command === "backslice.lsp.run"
          ? vscode.commands.executeCommand("backslice.followLens", ...args)
          : next(command, args),
      handleDiagnostics: (uri, diagnostics, next) => next(uri, diagnostics.map(withoutSquiggle)),
    },
  };
}

/** The lines of a slice or chain are highlighted. They are not problems. */
function withoutSquiggle(diagnostic: vscode.Diagnostic): vscode.Diagnostic {
  if (diagnostic.code === "slice" || diagnostic.code === "chain") {
    diagnostic.severity = vscode.DiagnosticSeverity.Hint;
  }
  return diagnostic;
}
