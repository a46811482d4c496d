// The Value History view: every write to a variable, by the page.

import * as vscode from "vscode";

import type { Debugging } from "../debug/debugging";
import type { Results } from "../debug/results";
import { question, quoted, subjectOf, type Clicked } from "../debug/subjects";
import { counted, Problem, registerCommand } from "../messages";
import type { LanguageServer } from "../servers/languageServer";
import { AnswerView, momentRow, withMore } from "./moments";
import { PAGE, type Row } from "./tree";

type Writes = Results["history"];

export function registerWritesView(
  debugging: Debugging,
  server: LanguageServer,
): vscode.Disposable {
  const view = new AnswerView("writes", debugging);

  function rowsOf(found: Writes, asked: string): Row[] {
    const rows = found.writes.map((each) => momentRow(each.value, each, each.clock, each.thread));
    return withMore(rows, found.skipped + rows.length, found.count, async (skip) => {
      const { data } = await debugging.run("history", `${asked} --skip ${skip} --limit ${PAGE}`);
      if (data.address !== found.address || data.start !== found.start) {
        throw new Problem(
          `${found.expression} now means another object. Ask for its history again.`,
        );
      }
      return rowsOf(data, asked);
    });
  }

  async function listWrites(clicked?: Clicked): Promise<void> {
    const subject = await subjectOf(clicked, debugging, server);
    const prompt = "The variable whose writes to list";
    const expression =
      subject && (subject.expression ?? (await vscode.window.showInputBox({ prompt })));
    if (!expression?.trim()) {
      return;
    }
    let asked = await question(debugging, { ...subject, expression });
    const { data } = await debugging.run("history", `${asked} --limit ${PAGE}`);
    if (data.count > PAGE && asked === expression.trim()) {
      asked += await thisExecution(debugging); // The cursor will move before the next page.
    }
    view.show(`${counted(data.count, "write")} to ${expression}`, rowsOf(data, asked));
  }

  return vscode.Disposable.from(view, registerCommand("listWrites", listWrites));
}

/** Nothing where the program has no line, as after `main`. Only globals can be named there. */
async function thisExecution(debugging: Debugging): Promise<string> {
  const here = debugging.frame && (await debugging.run("instance")).data;
  return here?.place
    ? ` --at ${quoted(`${here.place.file}:${here.place.line}#${here.instance}`)}`
    : "";
}
