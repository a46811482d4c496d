// A recording of a script, or of `make check`, holds several processes.

import * as path from "node:path";
import * as vscode from "vscode";

import { inert } from "../messages";
import { backslice } from "../servers/commandLine";
import { icon } from "../views/tree";

interface Process {
  id: number;
  argv: string[];
  exit: number | null;
  signal: string | null;
  /** Why the recorder ended it. */
  stopped: string | null;
}

/** Asks only if there are several. The first on offer is the one that failed. */
export async function pickProcess(recording: string): Promise<number | undefined> {
  const progress = { location: vscode.ProgressLocation.Window, title: "Reading the recording" };
  const text = await vscode.window.withProgress(progress, () =>
    backslice("info", "--json", recording),
  );
  const info = JSON.parse(text) as { processes: Process[]; default_process: number };
  if (info.processes.length === 1) {
    return info.processes[0]?.id;
  }
  const isDefault = ({ id }: Process) => Number(id === info.default_process);
  const items = info.processes.sort((a, b) => isDefault(b) - isDefault(a)).map(itemOf);
  const options = { placeHolder: "The process to debug", matchOnDescription: true };
  return (await vscode.window.showQuickPick(items, { ...options, matchOnDetail: true }))?.id;
}

function itemOf(process: Process) {
  const { id, argv, exit, signal, stopped } = process;
  return {
    id,
    label: inert(path.basename(argv[0] ?? "")),
    description: `process ${id}${endingOf(process)}`,
    detail: inert(argv.join(" ")),
    iconPath: icon(stopped || signal || exit ? "error" : "terminal"),
  };
}

function endingOf({ exit, signal, stopped }: Process): string {
  if (stopped) {
    return ", stopped by the recorder";
  }
  return signal ? `, killed by ${signal}` : exit === null ? "" : `, exited with status ${exit}`;
}
