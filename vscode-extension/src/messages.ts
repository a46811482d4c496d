// What the extension says to the user. The program's own text passes through here.

import * as vscode from "vscode";

export const log = vscode.window.createOutputChannel("Backslice");

/** Buttons by their title. */
export type Choices = Record<string, () => unknown>;

export const SHOW_LOG: Choices = { "Show Log": () => log.show() };

/** An error whose message is for the user, with the buttons that may remedy it. */
export class Problem extends Error {
  constructor(
    message: string,
    readonly choices: Choices = {},
  ) {
    super(message);
  }
}

/** Text in which VS Code finds no link, which could run a command, and no icon. */
export function inert(text: string): string {
  return text.replaceAll("](", "] (").replaceAll("$(", "$ (");
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function tell(message: string, choices: Choices = {}): void {
  offer(vscode.window.showInformationMessage(inert(message), ...Object.keys(choices)), choices);
}

export function complain(error: unknown): void {
  const message = messageOf(error);
  if (message === "cancelled" || message === "Canceled") {
    return;
  }
  const choices = error instanceof Problem ? error.choices : {};
  offer(vscode.window.showErrorMessage(inert(message), ...Object.keys(choices)), choices);
}

function offer(answer: Thenable<string | undefined>, choices: Choices): void {
  Promise.resolve(answer)
    .then((title) => title && choices[title]?.())
    .catch(complain);
}

/** Registers `backslice.NAME`. Whatever it throws becomes one message. */
export function registerCommand<Arguments extends unknown[]>(
  name: string,
  run: (...args: Arguments) => unknown,
): vscode.Disposable {
  return vscode.commands.registerCommand(`backslice.${name}`, async (...args: Arguments) => {
    try {
      return await run(...args);
    } catch (error) {
      complain(error);
      return undefined;
    }
  });
}

/** Sets `backslice.NAME` for the `when` clauses of package.json. */
export function setContext(name: string, value: unknown): void {
  void vscode.commands.executeCommand("setContext", `backslice.${name}`, value);
}
