// The status bar says where in time the cursor is, and never lets a branch pass for the real run.

import * as vscode from "vscode";

import { inert } from "../messages";
import type { Debugging } from "./debugging";

export function registerStatus(debugging: Debugging): vscode.Disposable {
  const clock = item("clock", "Backslice Clock", "backslice.timeline.focus", 2);
  const branch = item("branch", "Backslice Branch", "backslice.branches.focus", 1);
  branch.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");

  function update(): void {
    const { timeline, branches } = debugging.history ?? {};
    const current = branches?.find((each) => each.current && each.parent !== null);
    if (timeline) {
      const [now, end] = [timeline.clock, timeline.end].map((n) => n.toLocaleString("en-US"));
      clock.text = `$(history) ${now} of ${end}`;
      clock.tooltip = "The clock: instructions run so far. Click for the timeline.";
      clock.show();
    } else {
      clock.hide();
    }
    if (current) {
      branch.text = `$(git-branch) ${inert(`Branch ${current.id}: ${current.status}`)}`;
      branch.tooltip = `This is an altered run: ${current.title}`;
      branch.show();
    } else {
      branch.hide();
    }
  }

  return vscode.Disposable.from(clock, branch, debugging.onDidChange(update));
}

function item(id: string, name: string, command: string, priority: number): vscode.StatusBarItem {
  const made = vscode.window.createStatusBarItem(id, vscode.StatusBarAlignment.Left, priority);
  return Object.assign(made, { name, command });
}
