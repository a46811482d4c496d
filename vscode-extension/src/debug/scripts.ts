// Runs the open Python file on the recording, by itself or under a child debugger.

import * as vscode from "vscode";

import { registerCommand, tell } from "../messages";
import type { Message } from "../servers/adapter";
import { DEBUG_TYPE, type Debugging } from "./debugging";
import { quoted } from "./subjects";

export function registerScripts(debugging: Debugging): vscode.Disposable {
  return vscode.Disposable.from(
    registerCommand("runScript", () => run(debugging, "")),
    registerCommand("debugScript", () => run(debugging, "--debug ")),
    vscode.debug.registerDebugAdapterTrackerFactory(DEBUG_TYPE, {
      createDebugAdapterTracker: (session) => session.parentSession && announcer(session),
    }),
  );
}

async function run(debugging: Debugging, option: string): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  if (document?.languageId === "python" && (await document.save())) {
    await vscode.commands.executeCommand("workbench.panel.repl.view.focus");
    await debugging.runAloud("script", option + quoted(document.fileName));
  }
}

/** VS Code stays with a stopped parent, so the step keys would move the program, not the script. */
function announcer(script: vscode.DebugSession): vscode.DebugAdapterTracker {
  return {
    onDidSendMessage({ event }: Message) {
      if (event === "stopped" && vscode.debug.activeDebugSession !== script) {
        tell(`${script.name} has stopped. To step it, click it in the Call Stack view.`, {
          "Show Call Stack": () =>
            vscode.commands.executeCommand("workbench.debug.action.focusCallStackView"),
        });
      }
    },
  };
}
