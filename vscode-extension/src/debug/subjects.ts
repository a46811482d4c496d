// What a menu was opened on: an expression, a line, or a row of the Variables or Watch view.

import * as vscode from "vscode";

import { Problem } from "../messages";
import type { LanguageServer } from "../servers/languageServer";
import type { Debugging } from "./debugging";

/** What VS Code passes for the line numbers' menu, and for the Variables and Watch views'. */
export interface Clicked {
  uri?: vscode.Uri;
  lineNumber?: number;
  variable?: { name: string; evaluateName?: string };
}

export interface Subject {
  expression?: string;
  /** As recorded. There is none for a variable, which is meant at the cursor. */
  line?: Line;
}

export interface Line {
  /** `FILE:LINE`. */
  location: string;
  /** `:COLUMN` if a part of the line is selected, and otherwise empty. */
  column: string;
  /** Whether the selected frame stands at it. */
  isCurrent: boolean;
}

/** Undefined if the user has been told why there is none. */
export async function subjectOf(
  clicked: Clicked | undefined,
  debugging: Debugging,
  server: LanguageServer,
): Promise<Subject | undefined> {
  if (clicked?.variable) {
    return { expression: clicked.variable.evaluateName ?? clicked.variable.name };
  }
  const editor = vscode.window.activeTextEditor;
  const uri = clicked?.lineNumber ? clicked.uri : editor?.document.uri;
  const index = clicked?.lineNumber ? clicked.lineNumber - 1 : editor?.selection.start.line;
  if (!uri || index === undefined) {
    throw new Problem("Put the caret on a line of a C or C++ file first.");
  }
  const selection = clicked?.lineNumber || !editor ? undefined : onOneLine(editor);
  const selected = await server.selected(uri, selection ?? new vscode.Range(index, 0, index, 0));
  if (!selected) {
    return undefined;
  }
  const frame = debugging.frame;
  return {
    expression: selection && selected.expressions[0],
    line: {
      location: `${selected.file}:${selected.line}`,
      column: selection?.isEmpty === false ? `:${selected.column}` : "",
      isCurrent: frame?.line === selected.line && frame.source?.path === uri.path,
    },
  };
}

function onOneLine({ selection }: vscode.TextEditor): vscode.Range {
  return selection.isSingleLine ? selection : new vscode.Range(selection.start, selection.start);
}

/** The line's latest execution before the cursor, or else its first, as `#N`. */
async function nearestExecution(debugging: Debugging, location: string): Promise<string> {
  const timeline = debugging.history?.timeline;
  if (timeline && timeline.clock === timeline.end) {
    return "#-1"; // Counting would cost a replay.
  }
  const { data } = await debugging.run("instance", location);
  return `#${Math.max(data.instance, 1)}`;
}

async function at(debugging: Debugging, line: Line): Promise<string> {
  return `--at ${quoted(line.location + (await nearestExecution(debugging, line.location)))}`;
}

/** The arguments with which a console command asks about it. */
export async function question(
  debugging: Debugging,
  { expression, line }: Subject,
): Promise<string> {
  const isAtCursor = !line || (line.isCurrent && expression);
  return [expression, isAtCursor ? "" : await at(debugging, line)].join(" ").trim();
}

/** As one word for the console. */
export function quoted(word: string): string {
  return /^[\w@%+=:,./#-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}
