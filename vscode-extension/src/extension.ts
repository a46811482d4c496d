// Makes the parts, and hands each what it needs. Nothing else knows all of them.

import * as vscode from "vscode";

import { registerActions } from "./debug/actions";
import { Configurations } from "./debug/configurations";
import { Debugging, DEBUG_TYPE } from "./debug/debugging";
import { registerDetecting } from "./debug/detecting";
import { registerLaunchCommands } from "./debug/launching";
import { LineCounts } from "./debug/lineCounts";
import { registerReductions } from "./debug/reductions";
import { registerScripts } from "./debug/scripts";
import { registerStatus } from "./debug/status";
import { Findings } from "./findings/findings";
import { Highlights } from "./findings/highlights";
import { registerNavigation } from "./findings/navigation";
import { log, registerCommand } from "./messages";
import { Projection } from "./projection";
import { LanguageServer } from "./servers/languageServer";
import { TimelineView } from "./timeline/view";
import { registerCallsView } from "./views/calls";
import { registerComparisonView } from "./views/comparison";
import { registerFindingViews } from "./views/findings";
import { registerHistoryViews } from "./views/history";
import { registerSymptomsView } from "./views/symptoms";
import { registerWritesView } from "./views/writes";

let server: LanguageServer | undefined;

export function activate(context: vscode.ExtensionContext): void {
  // Debugging runs the workspace's code, and so does a replay: neither is for Restricted Mode.
  if (vscode.workspace.isTrusted) {
    start(context);
  } else {
    context.subscriptions.push(vscode.workspace.onDidGrantWorkspaceTrust(() => start(context)));
  }
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

function start(context: vscode.ExtensionContext): void {
  const languageServer = (server = new LanguageServer());
  const debugging = new Debugging();
  const findings = new Findings(languageServer, debugging);
  const buildFolder = (context.storageUri ?? context.globalStorageUri).fsPath;
  const configurations = new Configurations(buildFolder, languageServer);
  const timeline = new TimelineView(context.extensionUri, debugging, findings);
  context.subscriptions.push(
    log,
    languageServer,
    debugging,
    findings,
    timeline,
    new Highlights(debugging, findings, languageServer),
    new LineCounts(debugging, languageServer),
    new Projection(debugging, findings),
    vscode.debug.registerDebugConfigurationProvider(DEBUG_TYPE, configurations),
    vscode.window.registerWebviewViewProvider("backslice.timeline", timeline),
    registerCommand("showLog", () => log.show()),
    registerLaunchCommands(debugging),
    registerActions(debugging, languageServer),
    registerDetecting(debugging),
    registerReductions(debugging),
    registerScripts(debugging),
    registerNavigation(debugging, findings, languageServer),
    registerStatus(debugging),
    registerFindingViews(debugging, findings, languageServer, context.workspaceState),
    registerHistoryViews(debugging),
    registerSymptomsView(debugging),
    registerCallsView(debugging),
    registerWritesView(debugging, languageServer),
    registerComparisonView(debugging),
  );
  void languageServer.start();
}
