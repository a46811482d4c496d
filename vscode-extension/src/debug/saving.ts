import { existsSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

import type { Debugging } from "./debugging";

/** Suggests a name that is free: the dialog would step into a recording of that name. */
export async function askWhereToSave(
  debugging: Debugging,
  title: string,
  suggestion: string,
): Promise<string | undefined> {
  const folder = debugging.session?.workspaceFolder?.uri;
  const { name, ext } = path.parse(suggestion);
  let defaultUri = folder && vscode.Uri.joinPath(folder, suggestion);
  for (let number = 2; folder && defaultUri && existsSync(defaultUri.fsPath); number++) {
    defaultUri = vscode.Uri.joinPath(folder, `${name}-${number}${ext}`);
  }
  return (await vscode.window.showSaveDialog({ title, defaultUri }))?.fsPath;
}
