// The Checkpoints and Branches views.

import * as path from "node:path";
import * as vscode from "vscode";

import type { Debugging } from "../debug/debugging";
import { openRecording } from "../debug/launching";
import type { Branch, Checkpoint } from "../debug/results";
import { askWhereToSave } from "../debug/saving";
import { quoted } from "../debug/subjects";
import { registerCommand, tell } from "../messages";
import { icon, Tree, type Row } from "./tree";

interface NumberedRow extends Row {
  number: number;
}

export function registerHistoryViews(debugging: Debugging): vscode.Disposable {
  const checkpoints = () => debugging.history?.timeline.checkpoints ?? [];
  const branches = () => debugging.history?.branches ?? [];
  const trees = [
    new Tree("checkpoints", () => checkpoints().map(checkpointRow)),
    new Tree("branches", () => branchRows(branches(), null)),
  ];
  let shown = "";

  /** Most stops change neither, and a refresh makes the rows flicker. */
  function update(): void {
    const now = JSON.stringify([checkpoints(), branches()]);
    if (now !== shown) {
      shown = now;
      trees.forEach((tree) => tree.refresh());
    }
  }

  async function saveBranch({ number }: NumberedRow): Promise<void> {
    const folder = await askWhereToSave(
      debugging,
      "Save the branch as a recording",
      `branch-${number}.rec`,
    );
    if (folder) {
      await debugging.runAloud("branch", `save ${number} ${quoted(folder)}`);
      tell(
        `Branch ${number} is saved as the recording ${vscode.workspace.asRelativePath(folder)}.`,
        {
          "Open Recording": () => openRecording(debugging, folder),
        },
      );
    }
  }

  async function compareBranch({ number }: NumberedRow): Promise<void> {
    await debugging.runAloud("branch", `compare ${number}`);
    await vscode.commands.executeCommand("workbench.panel.repl.view.focus");
  }

  return vscode.Disposable.from(
    ...trees,
    debugging.onDidChange(update),
    registerCommand("rollback", (number: number) => debugging.run("rollback", `${number}`)),
    registerCommand("enterBranch", (number: number) => debugging.run("branch", `enter ${number}`)),
    registerCommand("deleteCheckpoint", (row: NumberedRow) =>
      debugging.run("cdelete", `${row.number}`),
    ),
    registerCommand("deleteBranch", (row: NumberedRow) =>
      debugging.runAloud("branch", `delete ${row.number}`),
    ),
    registerCommand("compareBranch", compareBranch),
    registerCommand("saveBranch", saveBranch),
  );
}

function checkpointRow({ id, name, clock, place }: Checkpoint): NumberedRow {
  const where = place ? `${path.basename(place.file)}:${place.line}, ` : "";
  return {
    number: id,
    label: name ?? `Checkpoint ${id}`,
    description: `${where}clock ${clock.toLocaleString("en-US")}`,
    iconPath: icon("bookmark"),
    contextValue: "checkpoint",
    command: { command: "backslice.rollback", title: "Go There", arguments: [id] },
  };
}

function branchRows(branches: Branch[], parent: number | null): NumberedRow[] {
  return branches
    .filter((branch) => branch.parent === parent)
    .map(({ id, title, status, current }) => {
      const children = branchRows(branches, id);
      return {
        number: id,
        // With a new id the row opens again, when it gets its first child.
        id: `${id} ${children.length}`,
        label: parent === null ? "Original" : `${id}: ${title}`,
        description: status,
        tooltip: `${title}: ${status}${current ? "\nThe cursor is in this one." : ""}`,
        iconPath: current ? icon("debug-stackframe", "backslice.edge") : icon("git-branch"),
        contextValue: parent === null ? undefined : "branch",
        command: { command: "backslice.enterBranch", title: "Enter", arguments: [id] },
        children: children.length > 0 ? () => children : undefined,
        isOpen: true,
      };
    });
}
