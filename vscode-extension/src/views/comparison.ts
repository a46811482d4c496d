// The Comparison view: where this run and another part, and both side by side at each such place.

import * as path from "node:path";
import * as vscode from "vscode";

import type { Debugging } from "../debug/debugging";
import { pickRecording } from "../debug/launching";
import type { RunDifference } from "../debug/results";
import { counted, registerCommand } from "../messages";
import { backslice } from "../servers/commandLine";
import { AnswerView, momentRow, noteRow } from "./moments";
import { icon, PAGE, type Row } from "./tree";

const SCHEME = "backslice-moment";
const KIND_ICONS = {
  control: "git-branch",
  value: "symbol-variable",
  read: "arrow-swap",
  source: "edit",
};
const SHOWN_AT_A_MOMENT = ["when", "list", "info args", "info locals", "backtrace"];
const UP_TO_WHEN = /^[^]*?^Clock \d+ of .*\n/m;

interface DifferenceRow extends Row {
  sides: [vscode.Uri, vscode.Uri];
  title: string;
}

export function registerComparisonView(debugging: Debugging): vscode.Disposable {
  const view = new AnswerView("comparison", debugging);

  async function compare(): Promise<void> {
    const other = await pickRecording("The run to compare this one with");
    const own = debugging.history?.timeline;
    if (!other || !own) {
      return;
    }
    const compared = await debugging.ask("compare", { other, limit: PAGE });
    const { differences, more, notes } = compared;
    const row = (each: RunDifference): DifferenceRow => ({
      ...momentRow(each.message.replaceAll("`", ""), each, each.clock, each.thread),
      iconPath: icon(KIND_ICONS[each.kind]),
      contextValue: "difference",
      sides: [
        momentUri([own.folder, `--process=${own.process}`], each.clock),
        momentUri([other], each.other_clock),
      ],
      title: `${path.basename(each.file)}:${each.line}, this run ↔ ${path.basename(other)}`,
    });
    const count = (more ? "The first " : "") + counted(differences.length, "difference");
    const rows = [...differences.map(row), ...notes.map(noteRow)];
    const part = compared.complete ? "" : ", in the part that was compared";
    view.show(`${count} from ${path.basename(other)}${part}`, rows);
  }

  return vscode.Disposable.from(
    view,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: describeMoment,
    }),
    registerCommand("compare", compare),
    registerCommand("sideBySide", ({ sides, title }: DifferenceRow) =>
      vscode.commands.executeCommand("vscode.diff", ...sides, title),
    ),
  );
}

/** A link can carry any URI, so a URI holds only a key to what may be opened. */
const moments = new Map<string, string[]>();

function momentUri(recording: string[], clock: number): vscode.Uri {
  const key = `/${moments.size}`;
  moments.set(key, [...recording, "--start", "-c", `goto ${clock}`]);
  return vscode.Uri.from({ scheme: SCHEME, path: key });
}

async function describeMoment(uri: vscode.Uri): Promise<string> {
  const moment = moments.get(uri.path);
  if (!moment) {
    return "Compare the runs again to see this.";
  }
  const commands = SHOWN_AT_A_MOMENT.flatMap((line) => ["-c", line]);
  return (await backslice("debug", ...moment, ...commands)).replace(UP_TO_WHEN, "");
}
