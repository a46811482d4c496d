// Takes the user to a line, and the debugger to a moment of it.

import * as path from "node:path";
import * as vscode from "vscode";

import type { Debugging } from "../debug/debugging";
import { openRecording } from "../debug/launching";
import { Problem, registerCommand, tell } from "../messages";
import type { LanguageServer } from "../servers/languageServer";
import type { Findings } from "./findings";
import type { Finding, Place } from "./records";

export interface Destination {
  finding: Finding;
  place?: Place;
  /** A console line, such as `goto 1234`. */
  command?: string;
}

export function goTo(destination: Destination): vscode.Command {
  return { command: "backslice.go", title: "Go There", arguments: [destination] };
}

export function registerNavigation(
  debugging: Debugging,
  findings: Findings,
  server: LanguageServer,
): vscode.Disposable {
  const offered = new Set<string>();

  async function openAndRun({ finding, command }: Destination): Promise<void> {
    if (
      finding.folder &&
      (await openRecording(debugging, finding.folder, finding.process ?? undefined)) &&
      (await debugging.nextStop())
    ) {
      await (command && server.run(finding, command));
    }
  }

  async function go(destination: Destination): Promise<void> {
    const { finding, place, command } = destination;
    const open = { "Open Recording": () => openAndRun(destination) };
    findings.focus(finding);
    if (place?.uri && !place.missing) {
      await showLine(vscode.Uri.parse(place.uri), place.line);
    }
    if (command && findings.isDebugged(finding)) {
      // Of a missing file, the debugger shows the recording's copy.
      await server.run(finding, command);
    } else if (place?.uri && place.missing) {
      const name = path.basename(vscode.Uri.parse(place.uri).fsPath);
      throw new Problem(`${name} has been moved or deleted. The recording has a copy.`, open);
    } else if (command && finding.recording && !(place && offered.has(finding.recording))) {
      offered.add(finding.recording);
      const aim = place ? "To go to that moment too" : "For that";
      tell(`${aim}, open the recording that this result is from.`, open);
    }
  }

  async function followLens(id: string, command: string): Promise<void> {
    const finding = findings.all.find((each) => each.id === id);
    if (!finding) {
      throw new Problem("That result has been cleared.");
    }
    await go({ finding, command });
  }

  return vscode.Disposable.from(
    registerCommand("go", go),
    registerCommand("followLens", followLens),
  );
}

/** `line` counts from 0. */
export async function showLine(
  file: vscode.Uri,
  line: number,
  viewColumn?: vscode.ViewColumn,
): Promise<void> {
  const selection = new vscode.Range(line, 0, line, 0);
  await vscode.window.showTextDocument(file, { selection, viewColumn, preserveFocus: true });
}
