// Commands that make something smaller than the run: a minimal input, or a shorter recording.

import * as path from "node:path";
import * as vscode from "vscode";

import { counted, inert, Problem, registerCommand, tell } from "../messages";
import type { Debugging } from "./debugging";
import { openRecording } from "./launching";
import { askWhereToSave } from "./saving";
import { quoted } from "./subjects";

const CUTS = [
  { label: "From here to the end", option: "--from here" },
  { label: "From the start to here", option: "--from start --to here" },
];
const SLICE_CUT = { label: "Only what the current slice ran", option: "--slice" };

export function registerReductions(debugging: Debugging): vscode.Disposable {
  return vscode.Disposable.from(
    registerCommand("minimize", () => minimize(debugging)),
    registerCommand("snapshot", async () => tell((await debugging.runAloud("snapshot")).text)),
    registerCommand("fastForward", () => derive(debugging, "fast-forward", "")),
    registerCommand("cut", async () => {
      const placeHolder = "The part of the run to keep, as a recording of its own";
      const { slices } = await debugging.info("slices");
      const cuts = slices.length > 0 ? [...CUTS, SLICE_CUT] : CUTS;
      const picked = await vscode.window.showQuickPick(cuts, { placeHolder });
      await (picked && derive(debugging, "cut", picked.option));
    }),
  );
}

/** The console's lines as one paragraph, without the workspace's folder. */
function brief(debugging: Debugging, text: string): string {
  const folder = debugging.session?.workspaceFolder?.uri.fsPath;
  const short = folder ? text.replaceAll(` ${folder}/`, " ") : text;
  return short.trim().replace(/\.?\n+/g, ". ");
}

async function derive(
  debugging: Debugging,
  command: "cut" | "fast-forward",
  options: string,
): Promise<void> {
  const folder = await askWhereToSave(debugging, "Save the shorter recording", `${command}.rec`);
  if (folder) {
    const argument = `${options} -o ${quoted(folder)}`.trim();
    const { text, data } = await debugging.runAloud(command, argument);
    tell(brief(debugging, text), {
      "Open Recording": () => openRecording(debugging, data.recording),
    });
  }
}

async function minimize(debugging: Debugging): Promise<void> {
  const { inputs } = await debugging.info("inputs");
  const items = inputs
    .filter(({ substitutable }) => substitutable)
    .map(({ source, size }) => ({
      source,
      label: inert(vscode.workspace.asRelativePath(source)),
      description: `${counted(size, "byte")} read`,
    }));
  if (items.length === 0) {
    throw new Problem("This run read no file and no standard input, so none can be minimised.");
  }
  const placeHolder = "The input to make as small as it can be, while the run still fails";
  const picked = await vscode.window.showQuickPick(items, { placeHolder });
  const file =
    picked &&
    (await askWhereToSave(
      debugging,
      "Save the minimal input",
      `min-${path.basename(picked.source)}`,
    ));
  if (picked && file) {
    const input = picked.source === "stdin" ? "-" : quoted(picked.source);
    // The dialog has asked before it named a file that exists.
    const argument = `--input ${input} -o ${quoted(file)} --force`;
    const { text, data } = await debugging.runAloud("minimize", argument);
    tell(brief(debugging, text), {
      Open: () => vscode.commands.executeCommand("vscode.open", vscode.Uri.file(data.output)),
    });
  }
}
