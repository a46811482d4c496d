// The Calls view: every call of a function, or the tree under one call. Both load by the page.

import * as vscode from "vscode";

import type { Debugging } from "../debug/debugging";
import type { Calls, ListedCall } from "../debug/results";
import { counted, registerCommand } from "../messages";
import { AnswerView, momentRow, noteRow, withMore } from "./moments";
import { PAGE, type Row } from "./tree";

const FUNCTION_NAME = /[\w:~]+/;

export function registerCallsView(debugging: Debugging): vscode.Disposable {
  const view = new AnswerView("calls", debugging);

  function rowsOf({ calls, count, skipped, notes }: Calls, question: object): Row[] {
    const rows = [...(skipped ? [] : notes.map(noteRow)), ...calls.map(callRow)];
    return withMore(rows, skipped + calls.length, count, (skip) => page(question, skip));
  }

  async function page(question: object, skip: number): Promise<Row[]> {
    return rowsOf(await debugging.ask("calls", { ...question, skip, limit: PAGE }), question);
  }

  function callRow(call: ListedCall): Row {
    const given = Object.entries(call.arguments).map(([name, value]) => `${name}=${brief(value)}`);
    const result = call.result === null ? "" : ` = ${brief(call.result)}`;
    const ending = call.returned === null ? ", which did not return" : result;
    // A library's arguments are not known, so empty brackets would mislead.
    const label = call.function + (given.length > 0 ? `(${given.join(", ")})` : "") + ending;
    return {
      ...momentRow(label, call.caller, call.clock, call.thread),
      children: async () => {
        const rows = await page({ call: call.clock }, 0);
        return rows.length > 0 ? rows : [noteRow("It calls nothing.")];
      },
    };
  }

  async function listCalls(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const word = editor?.document.getWordRangeAtPosition(editor.selection.start, FUNCTION_NAME);
    const typed = await vscode.window.showInputBox({
      prompt: "The function whose calls to list. Add a condition as in: parse if size > 100",
      value: word && editor?.document.getText(word),
    });
    if (typed?.trim()) {
      const question = { function: typed.trim() };
      const found = await debugging.ask("calls", { ...question, limit: PAGE });
      const title = `${counted(found.count, "call")} of ${question.function}`;
      view.show(title, rowsOf(found, question));
    }
  }

  async function showTree(): Promise<void> {
    const found = await debugging.ask("calls", { limit: PAGE, frameId: debugging.frame?.id });
    const title = `${counted(found.count, "call")} made by ${found.function ?? "this frame"}`;
    // The cursor may leave this call before the next page. It is running whenever a callee returns.
    const call = found.calls.find(({ returned }) => returned !== null)?.returned;
    view.show(title, rowsOf(found, { call }));
  }

  return vscode.Disposable.from(
    view,
    registerCommand("listCalls", listCalls),
    registerCommand("callTree", showTree),
  );
}

/** For a narrow view: without a pointer's type, or a string's address. */
function brief(value: string): string {
  return value.replace(/^\([^"]*\) (?=0x)/, "").replace(/^0x[\da-f]+ (?=")/, "");
}
