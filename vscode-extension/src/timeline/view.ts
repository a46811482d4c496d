// The Timeline view: keeps its page's picture up to date, and moves the cursor where it is clicked.

import * as vscode from "vscode";

import { coalesced } from "../coalesced";
import type { Debugging } from "../debug/debugging";
import type { Hits, Timeline } from "../debug/results";
import type { Findings } from "../findings/findings";
import { complain, log, messageOf } from "../messages";
import { pictureOf } from "./picture";
import type { PageMessage } from "./protocol";

const QUIET_MS = 500;

export class TimelineView implements vscode.WebviewViewProvider, vscode.Disposable {
  private readonly update = coalesced(() => this.draw(), 30);
  private readonly subscriptions: vscode.Disposable[];
  private view: vscode.WebviewView | undefined;
  private nextLeg: NodeJS.Timeout | undefined;
  /** The user's zoom, which holds for the recording and branch in which it was made. */
  private zoom: { from: number; to: number; run: string | undefined } | undefined;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly debugging: Debugging,
    private readonly findings: Findings,
  ) {
    this.subscriptions = [debugging.onDidChange(this.update), findings.onDidFocus(this.update)];
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = (this.view = view);
    const file = (...names: string[]) =>
      webview.asWebviewUri(vscode.Uri.joinPath(this.extension, ...names)).toString();
    const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}`;
    webview.options = { enableScripts: true, localResourceRoots: [this.extension] };
    webview.html = `<!DOCTYPE html>
      <html lang="en">
        <head>
          <meta charset="utf-8">
          <meta http-equiv="Content-Security-Policy" content="${policy}">
          <link rel="stylesheet" href="${file("media", "timeline.css")}">
        </head>
        <body><script src="${file("dist", "timeline.js")}"></script></body>
      </html>`;
    webview.onDidReceiveMessage((message: PageMessage) => this.receive(message).catch(complain));
    view.onDidDispose(() => (this.view = undefined));
  }

  dispose(): void {
    clearTimeout(this.nextLeg);
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async receive(message: PageMessage): Promise<void> {
    if (message.type !== "seek") {
      if (message.type !== "ready") {
        this.zoom =
          message.type === "zoom" ? { ...message, run: this.debugging.runKey } : undefined;
      }
      this.update();
      return;
    }
    await (message.branch === undefined
      ? this.debugging.run("goto", `${message.clock}`)
      : this.debugging.run("branch", `enter ${message.branch}`));
    // At a stop, VS Code gives the keyboard to the editor.
    if (message.byKey && (await this.debugging.nextStop())) {
      setTimeout(() => this.view?.show(), QUIET_MS);
    }
  }

  private async draw(): Promise<void> {
    const { view, zoom, findings } = this;
    const history = this.debugging.history;
    if (!view?.visible || !history) {
      await view?.webview.postMessage(null);
      return;
    }
    const clocks = zoom && zoom.run === this.debugging.runKey ? `${zoom.from} ${zoom.to}` : "";
    const timeline = clocks ? await this.debugging.info("timeline", clocks) : history.timeline;
    // A stop takes several requests, and each would wait for a leg of the search.
    const isIdle = Date.now() - this.debugging.lastBusy > QUIET_MS;
    const hits = await this.hits(timeline, isIdle ? "--brief" : "--known");
    const picture = pictureOf(timeline, hits, history.branches, findings.all, findings.focused);
    await view.webview.postMessage(picture);
    if (hits.pending) {
      clearTimeout(this.nextLeg);
      this.nextLeg = setTimeout(this.update, isIdle ? 0 : QUIET_MS);
    }
  }

  private async hits({ from, to }: Timeline, effort: string): Promise<Hits> {
    try {
      return await this.debugging.info("hits", `${from} ${to} ${effort}`);
    } catch (error) {
      log.appendLine(`Breakpoint hits are not shown: ${messageOf(error)}`);
      return { breakpoints: [], pending: false };
    }
  }
}
