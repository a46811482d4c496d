// What the views of a run's moments share: a row that goes to one, and an answer on show.

import * as path from "node:path";
import * as vscode from "vscode";

import type { Debugging } from "../debug/debugging";
import { setContext } from "../messages";
import { moreRow, reveal, Tree, type Row } from "./tree";

interface Where {
  file: string | null;
  line: number | null;
  function?: string | null;
}

export function nameOf({ file, line, function: name }: Where): string {
  return file ? `${path.basename(file)}:${line}` : name || "code without source";
}

export function momentRow(label: string, where: Where, clock: number, thread: number): Row {
  return {
    label,
    description: nameOf(where),
    tooltip: `${label}\n${nameOf(where)}, thread ${thread}, clock ${clock.toLocaleString("en-US")}`,
    command: { command: "backslice.goto", title: "Go There", arguments: [clock, thread] },
  };
}

export function noteRow(note: string): Row {
  return { label: note, tooltip: note, iconPath: new vscode.ThemeIcon("info") };
}

/** One page's rows, which end at item `end` of `count`, and the row that fetches the next page. */
export function withMore(
  rows: Row[],
  end: number,
  count: number,
  next: (skip: number) => Promise<Row[]>,
): Row[] {
  const left = `${(count - end).toLocaleString("en-US")} left`;
  return end < count ? [...rows, moreRow(left, () => next(end))] : rows;
}

/** A view of the last answer to one kind of question. It goes when its clocks lose their meaning. */
export class AnswerView implements vscode.Disposable {
  private readonly tree: Tree;
  private readonly subscription: vscode.Disposable;
  private answer: { root: Row; run: string | undefined } | undefined;
  private answers = 0;

  constructor(
    private readonly name: string,
    private readonly debugging: Debugging,
  ) {
    this.tree = new Tree(name, () => (this.answer ? [this.answer.root] : []));
    this.subscription = debugging.onDidChange(() => {
      if (this.answer && this.answer.run !== debugging.runKey) {
        this.answer = undefined;
        setContext(`answered.${name}`, false);
      }
    });
  }

  show(label: string, rows: Row[]): void {
    const id = `${++this.answers}`;
    const root = { id, label, tooltip: label, isOpen: true, children: () => rows };
    this.answer = { root, run: this.debugging.runKey };
    this.tree.refresh();
    setContext(`answered.${this.name}`, true);
    reveal(this.name);
  }

  dispose(): void {
    vscode.Disposable.from(this.tree, this.subscription).dispose();
  }
}
