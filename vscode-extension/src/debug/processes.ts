// A recording of a script, or of `make check`, holds several processes.

import * as path from "node:path";
import * as vscode from "vscode";

import { inert } from "../messages";
import { backslice } from "../servers/commandLine";
import { icon } from "../views/tree";
import type { ProcessId } from "./records";

interface Process {
  id: ProcessId;
  argv: string[];
  exit?: number | null;
  signal?: string | null;
}

/** Asks only if there are several. The first on offer is the one that failed. */
export async function pickProcess(recording: string): Promise<ProcessId | undefined> {
  const progress = { location: vscode.ProgressLocation.Window, title: "Reading the recording" };
  const text = await vscode.window.withProgress(progress, () =>
    backslice("info", "--json", recording),
  );
  const info = JSON.parse(text) as { processes: Process[]; default_process?: ProcessId };
  if (info.processes.length === 1) {
    return info.processes[0]?.id;
  }
  const isDefault = ({ id }: Process) => Number(id === info.default_process);
  const items = info.processes.sort((a, b) => isDefault(b) - isDefault(a)).map(itemOf);
  const options = { placeHolder: "The process to debug", matchOnDescription: true };
  return (await vscode.window.showQuickPick(items, { ...options, matchOnDetail: true }))?.id;
}

function itemOf({ id, argv, exit, signal }: Process) {
  const exited = typeof exit === "number" ? `, exited with status ${exit}` : "";
  return {
    id,
    label: inert(path.basename(argv[0] ?? "")),
    description: `process ${id}${signal ? `, killed by ${signal}` : exited}`,
    detail: inert(argv.join(" ")),
    iconPath: icon(signal || exit ? "error" : "terminal"),
  };
}
