// Runs detectors over the whole run. Their hits arrive as findings, through the language server.

import * as vscode from "vscode";

import { registerCommand, tell } from "../messages";
import type { Debugging } from "./debugging";

const RACE = "data-race";

export function registerDetecting(debugging: Debugging): vscode.Disposable {
  return vscode.Disposable.from(
    registerCommand("check", () => check(debugging)),
    registerCommand("checkRaces", () => checkRaces(debugging)),
  );
}

async function check(debugging: Debugging): Promise<void> {
  const { rules, findings } = (await debugging.runAloud("detect run")).data;
  if (findings.length === 0) {
    const mayRace = !rules.includes(RACE) && (debugging.history?.timeline.thread_count ?? 1) > 1;
    const races = { "Look for Data Races": () => checkRaces(debugging) };
    tell(`Nothing was found by these detectors: ${rules.join(", ")}.`, mayRace ? races : {});
  }
}

/** A rule that is left on would also be a breakpoint. */
async function checkRaces(debugging: Debugging): Promise<void> {
  const { data } = await debugging.run("detect");
  if (data.rules.some(({ name, on }) => name === RACE && on)) {
    return check(debugging);
  }
  await debugging.run("detect on", RACE);
  try {
    await check(debugging);
  } finally {
    await debugging.run("detect off", RACE);
  }
}
