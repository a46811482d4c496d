// A recording of a script, or of `make check`, holds several processes.

import * as path from "node:path";
import * as vscode from "vscode";

import { inert } from "../messages";
import { backslice } from "../servers/commandLine";
import { icon } from "../views/tree";

interface Program {
  id: number;
  argv: string[];
}

interface Process extends Program {
  /** What it ran before each `exec`. */
  earlier: Program[];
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
  const isDefault = ({ id }: Process) => Number(id === info.default_process);
  const processes = info.processes.sort((a, b) => isDefault(b) - isDefault(a));
  const items = [...processes.map(lastItemOf), ...processes.flatMap(earlierItemsOf)];
  if (items.length === 1) {
    return items[0]?.id;
  }
  const options = { placeHolder: "The process to debug", matchOnDescription: true };
  return (await vscode.window.showQuickPick(items, { ...options, matchOnDetail: true }))?.id;
}

function lastItemOf(process: Process) {
  const { exit, signal, stopped } = process;
  return itemOf(process, endingOf(process), stopped || signal || exit ? "error" : "terminal");
}

function earlierItemsOf({ id, earlier }: Process) {
  return earlier.map((each) => itemOf(each, `, before it became process ${id}`, "history"));
}

function itemOf({ id, argv }: Program, remark: string, iconName: string) {
  return {
    id,
    label: inert(path.basename(argv[0] ?? "")),
    description: `process ${id}${remark}`,
    detail: inert(argv.join(" ")),
    iconPath: icon(iconName),
  };
}

function endingOf({ exit, signal, stopped }: Process): string {
  if (stopped) {
    return ", stopped by the recorder";
  }
  return signal ? `, killed by ${signal}` : exit === null ? "" : `, exited with status ${exit}`;
}
