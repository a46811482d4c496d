// The workspace's findings, and which of them is highlighted.

import * as vscode from "vscode";

import { coalesced } from "../coalesced";
import { processKeyOf, type Debugging } from "../debug/debugging";
import { setContext } from "../messages";
import type { LanguageServer } from "../servers/languageServer";
import type { Finding } from "./records";

/** These mark no path through the code, and have their squiggles. */
const NOT_HIGHLIGHTED = new Set(["alteration", "search", "inputs"]);

export class Findings implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly refocused = new vscode.EventEmitter<void>();
  private readonly subscriptions: vscode.Disposable[];
  private chosen: string | undefined;
  private debugged: string | undefined;

  /** Newest first. */
  all: Finding[] = [];
  readonly onDidChange = this.changed.event;
  readonly onDidFocus = this.refocused.event;

  constructor(server: LanguageServer, debugging: Debugging) {
    this.subscriptions = [
      server.onDidChange(coalesced(async () => this.replace(await server.findings()), 20)),
      debugging.onDidChange(() => {
        const debugged = debugging.history && processKeyOf(debugging.history.timeline);
        if (this.debugged !== debugged) {
          this.debugged = debugged;
          this.replace(this.all);
        }
      }),
    ];
  }

  /** The one that was last made or clicked. One of another run would mislead while debugging. */
  get focused(): Finding | undefined {
    const eligible = this.all.filter((finding) => !NOT_HIGHLIGHTED.has(finding.kind));
    return (
      eligible.find((finding) => finding.id === this.chosen) ??
      eligible.find((finding) => !this.isOfAnotherRun(finding))
    );
  }

  isDebugged(finding: Finding): boolean {
    return processKeyOf(finding) === this.debugged;
  }

  isOfAnotherRun(finding: Finding): boolean {
    if (this.debugged === undefined) {
      return finding.earlier;
    }
    return finding.folder !== null && !this.isDebugged(finding);
  }

  focus(finding: Finding): void {
    if (finding.id !== this.focused?.id && !NOT_HIGHLIGHTED.has(finding.kind)) {
      this.chosen = finding.id;
      this.refocused.fire();
    }
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private replace(findings: Finding[]): void {
    this.all = findings;
    this.chosen = undefined;
    const slices = findings.filter((finding) => finding.kind === "slice").length;
    setContext("hasSlices", slices > 0);
    setContext("hasFindings", findings.length > slices);
    this.changed.fire();
    this.refocused.fire();
  }
}
