// The Symptoms view: the run's failures and its lines of output, which are where questions start.

import * as vscode from "vscode";

import { explain } from "../debug/explaining";
import type { Debugging } from "../debug/debugging";
import { registerCommand } from "../messages";
import { momentRow, nameOf, noteRow, withMore } from "./moments";
import { icon, moreRow, PAGE, Tree, type Row } from "./tree";

interface SymptomRow extends Row {
  /** What names it to `why`, `slice` and `explain`. */
  option: string;
}

export function registerSymptomsView(debugging: Debugging): vscode.Disposable {
  async function failures(skip: number): Promise<Row[]> {
    const found = await debugging.info("failures", `--skip ${skip} --limit ${PAGE}`);
    const rows = found.failures.map((each, index): SymptomRow => ({
      ...momentRow(each.test || each.message, each, each.clock, each.thread),
      tooltip: `${nameOf(each)}: ${each.message}`,
      iconPath: icon("error", "problemsErrorIcon.foreground"),
      command: run("failure", skip + index + 1),
      contextValue: "symptom",
      option: `--failure ${skip + index + 1}`,
    }));
    if (found.more) {
      return [...rows, moreRow("later", () => failures(skip + PAGE))];
    }
    return rows.length > 0 ? rows : [noteRow("The run has none.")];
  }

  async function output(skip: number): Promise<Row[]> {
    const { lines, count } = await debugging.info("output", `--skip ${skip} --limit ${PAGE}`);
    const rows = lines.map(({ number, stream, text }): SymptomRow => ({
      label: text || " ",
      description: stream === "stdout" ? undefined : stream,
      tooltip: `${text}\nClick to go to the call that printed it.`,
      command: run("printed", number),
      contextValue: "symptom",
      option: `--output-line ${number}`,
    }));
    return withMore(rows, skip + rows.length, count, output);
  }

  const groups = (): Row[] => [
    // Finding the failures can take a replay, so they wait to be opened.
    { label: "Failures", children: () => failures(0) },
    { label: "Output", children: () => output(0), isOpen: true },
  ];
  const tree = new Tree("symptoms", () => (debugging.history ? groups() : []));
  let shown: string | undefined;

  function update(): void {
    const now = `${debugging.runKey} ${debugging.history?.timeline.end}`;
    if (now !== shown) {
      shown = now;
      tree.refresh();
    }
  }

  return vscode.Disposable.from(
    tree,
    debugging.onDidChange(update),
    registerCommand("goToSymptom", (name: Mover, number: number) =>
      debugging.run(name, `${number}`),
    ),
    registerCommand("whySymptom", ({ option }: SymptomRow) => debugging.runAloud("why", option)),
    registerCommand("explainSymptom", ({ option }: SymptomRow) => explain(debugging, option)),
  );
}

type Mover = "failure" | "printed";

function run(name: Mover, number: number): vscode.Command {
  return { command: "backslice.goToSymptom", title: "Go There", arguments: [name, number] };
}
