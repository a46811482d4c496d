// Asks for the causes of a symptom. The suspects arrive as a finding, through the language server.

import * as vscode from "vscode";

import { messageOf, Problem, tell } from "../messages";
import type { Debugging } from "./debugging";
import { quoted } from "./subjects";

/** `symptom` is an option that names one. Without it, the run's own failure is meant. */
export async function explain(debugging: Debugging, symptom = ""): Promise<void> {
  try {
    const { weak, suspects, notes } = (await debugging.runAloud("explain", symptom)).data;
    if (weak || suspects.length === 0) {
      tell(notes.join(" "));
    }
  } catch (error) {
    if (symptom || !messageOf(error).includes("--expect-stdout")) {
      throw error;
    }
    throw new Problem("The run did not fail. If its output is wrong, say how.", {
      "Pick the Wrong Line": () => vscode.commands.executeCommand("backslice.symptoms.focus"),
      "Give the Right Output…": async () => {
        const option = await askForExpectedOutput();
        await (option && explain(debugging, option));
      },
    });
  }
}

/** The failure that ended the run comes last. */
export async function sliceCrash(debugging: Debugging): Promise<void> {
  const { failures } = await debugging.info("failures", "--limit 100000");
  if (failures.length === 0) {
    throw new Problem("The run has not crashed. Right-click a value or a line, and choose Slice.");
  }
  await debugging.runAloud("slice", `--failure ${failures.length}`);
}

/** The option that names a file with the right output. */
export async function askForExpectedOutput(): Promise<string | undefined> {
  const file = (await vscode.window.showOpenDialog({ title: "The expected output" }))?.[0];
  return file && `--expect-stdout ${quoted(file.fsPath)}`;
}
