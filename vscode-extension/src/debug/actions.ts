// The commands of the toolbar and the context menus. Each ends in one console command.

import * as path from "node:path";
import * as vscode from "vscode";

import { counted, inert, registerCommand, tell } from "../messages";
import type { LanguageServer } from "../servers/languageServer";
import type { Debugging } from "./debugging";
import { askForExpectedOutput, explain, sliceCrash } from "./explaining";
import { question, quoted, subjectOf, type Clicked, type Line, type Subject } from "./subjects";

export function registerActions(debugging: Debugging, server: LanguageServer): vscode.Disposable {
  function onSubject(name: string, act: (d: Debugging, subject: Subject) => Promise<void>) {
    return registerCommand(name, async (clicked?: Clicked) => {
      const subject = await subjectOf(clicked, debugging, server);
      await (subject && act(debugging, subject));
    });
  }
  return vscode.Disposable.from(
    registerCommand("reverseStepIn", () => debugging.run("reverse-step")),
    registerCommand("reverseStepOut", () => debugging.run("reverse-finish")),
    registerCommand("checkpoint", () => checkpoint(debugging)),
    registerCommand("goto", (clock: number, thread: number) =>
      debugging.run("goto", `${clock} thread ${thread}`),
    ),
    registerCommand("explain", () => explain(debugging)),
    registerCommand("sliceCrash", () => sliceCrash(debugging)),
    registerCommand("search", (clicked?: Clicked) => search(debugging, clicked)),
    onSubject("why", why),
    onSubject("slice", slice),
    onSubject("inputs", inputs),
    onSubject("switch", (_, { line }) => alter(debugging, "switch", line)),
    onSubject("suppress", (_, { line }) => alter(debugging, "suppress", line)),
  );
}

async function why(debugging: Debugging, subject: Subject): Promise<void> {
  const prompt = "The variable or expression whose value to explain";
  const expression = subject.expression ?? (await vscode.window.showInputBox({ prompt }));
  if (expression?.trim()) {
    await debugging.runAloud("why", await question(debugging, { ...subject, expression }));
  }
}

async function slice(debugging: Debugging, subject: Subject): Promise<void> {
  await debugging.runAloud("slice", await question(debugging, subject));
}

async function inputs(debugging: Debugging, subject: Subject): Promise<void> {
  const argument = await question(debugging, subject);
  const { data } = await debugging.runAloud("inputs", argument);
  if (data.inputs.length === 0) {
    tell("This depends on none of the program's input.");
  }
}

async function checkpoint(debugging: Debugging): Promise<void> {
  const prompt = "A name for this moment, or nothing for a number";
  const name = await vscode.window.showInputBox({ prompt });
  if (name !== undefined) {
    await debugging.runAloud("checkpoint", name);
  }
}

async function alter(debugging: Debugging, verb: Verb, line: Line | undefined): Promise<void> {
  const placeHolder =
    verb === "switch" ? "Take the other way at this condition…" : "Skip this statement…";
  const choices = [
    { label: "Every time", description: "from the cursor on, or from the start", which: "all" },
    { label: "The last time", description: "in the whole run", which: "-1" },
    { label: "The next time", description: "after the cursor", which: "once" },
    { label: "The N-th time…", description: "counted from the start", which: "number" },
  ];
  const picked = line && (await vscode.window.showQuickPick(choices, { placeHolder }));
  if (!line || !picked) {
    return;
  }
  let which: string | undefined = picked.which;
  if (which === "number") {
    which = await vscode.window.showInputBox({
      prompt: "Which time, from 1. The last is -1.",
      validateInput: (text) => (/^-?[1-9]\d*$/.test(text) ? undefined : "Give a whole number."),
    });
  }
  if (which !== undefined) {
    await branchOff(debugging, verb, `${line.location}${line.column} ${which}`);
  }
}

type Verb = "switch" | "suppress" | "set";

/** Runs an alteration, and says how the run goes with it. */
async function branchOff(debugging: Debugging, verb: Verb, argument: string): Promise<void> {
  const { branch, comparison } = (await debugging.runAloud(verb, argument)).data;
  if (branch && comparison) {
    const before = comparison.same_status
      ? ", like the original"
      : `. The original ${comparison.original.status}`;
    const output = comparison.same_output ? "is the same" : "differs";
    tell(`Branch ${branch.id}: the program ${branch.status}${before}. The output ${output}.`, {
      Undo: () => debugging.runAloud("branch", `delete ${branch.id}`),
    });
  }
}

async function search(debugging: Debugging, clicked: Clicked | undefined): Promise<void> {
  const goal = await askForGoal();
  if (goal === undefined) {
    return;
  }
  const variable = clicked?.variable;
  const from = variable ? `--slice ${quoted(variable.evaluateName ?? variable.name)}` : "";
  const { data } = await debugging.runAloud("search", `${goal} ${from}`.trim());
  if (data.critical.length === 0) {
    const scope = data.complete ? "" : " before the search stopped";
    tell(`No switched condition mended the run, in ${counted(data.tried, "trial")}${scope}.`);
    return;
  }
  const items = data.critical.map(({ condition, file, line, instance, command }) => ({
    label: inert(condition),
    description: inert(`${path.basename(file)}:${line}, evaluation ${instance}`),
    command,
  }));
  const placeHolder = "The run passes if any one of these is switched. Choose one to see it.";
  const picked = await vscode.window.showQuickPick(items, { placeHolder });
  await (picked && branchOff(debugging, "switch", picked.command.replace(/^switch /, "")));
}

/** The options of `search` that say what a mended run is. */
async function askForGoal(): Promise<string | undefined> {
  const goals = [
    { label: "Ends without the failure", option: "" },
    { label: "Prints what a file holds…", option: "--expect-stdout" },
  ];
  const placeHolder = "Search for one condition that, if switched, gives a run that…";
  const goal = await vscode.window.showQuickPick(goals, { placeHolder });
  return goal?.option && askForExpectedOutput();
}
