// Finds the installed servers, or says how to install them.

import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

import { Problem } from "../messages";

type ProgramName = "backslice" | "backslice-dap" | "backslice-lsp";

export function isExecutable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** A setting that is wrong is reported, and not passed over for another installation. */
export function locate(name: ProgramName): string {
  const configured = vscode.workspace.getConfiguration("backslice").get("path", "").trim();
  const folders = configured ? foldersMeantBy(configured) : usualFolders();
  const found = folders.map((folder) => path.join(folder, name)).find(isExecutable);
  if (found) {
    return found;
  }
  const choices = { "How to Install": showInstructions, "Locate…": askForFolder };
  if (process.platform !== "linux" || process.arch !== "x64") {
    throw new Problem("Backslice runs on Linux x86-64. Open the folder there, over SSH or WSL.");
  }
  // The same words for each program, so that VS Code shows them once.
  throw new Problem(
    configured
      ? `Backslice is not installed in ${configured}, which the setting "backslice.path" names.`
      : 'Backslice is not installed, or not on PATH. Run "pipx install ." in its source folder.',
    choices,
  );
}

function workspaceFolders(): string[] {
  return (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
}

/** The setting may name the folder, a virtual environment, or one of the programs. */
function foldersMeantBy(setting: string): string[] {
  const base = workspaceFolders()[0] ?? os.homedir();
  const spelled = setting.replace(/^~(?=\/|$)/, os.homedir()).replace("${workspaceFolder}", base);
  const named = path.resolve(base, spelled);
  return isExecutable(named) ? [path.dirname(named)] : [named, path.join(named, "bin")];
}

/** A desktop launcher often starts VS Code without pipx's folder on PATH. */
function usualFolders(): string[] {
  return [
    ...(process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder)),
    path.join(os.homedir(), ".local", "bin"),
    ...workspaceFolders().map((folder) => path.join(folder, ".venv", "bin")),
  ];
}

function showInstructions(): Thenable<unknown> {
  // This file runs as a part of dist/extension.js.
  const page = vscode.Uri.file(path.join(__dirname, "..", "media", "install.md"));
  return vscode.commands.executeCommand("markdown.showPreview", page);
}

async function askForFolder(): Promise<void> {
  const picked = await vscode.window.showOpenDialog({
    title: "The folder that holds backslice-dap and backslice-lsp",
    canSelectFolders: true,
    canSelectFiles: false,
  });
  if (picked?.[0]) {
    const settings = vscode.workspace.getConfiguration("backslice");
    const isLocal = settings.inspect("path")?.workspaceValue !== undefined;
    await settings.update("path", picked[0].fsPath, !isLocal);
  }
}
