// Compiles one source file, for F5 and Restart without a launch.json.

import { execFile } from "node:child_process";
import * as fs from "node:fs/promises";
import * as path from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

import { inert, log, Problem, SHOW_LOG } from "../messages";

const MAX_OUTPUT_BYTES = 16 << 20;

/** Builds a configuration's program, if it is one of ours. False if the user cancelled. */
export async function buildFor(configuration: object): Promise<boolean> {
  const { builtFrom, program } = configuration as Record<string, unknown>;
  if (typeof builtFrom !== "string" || typeof program !== "string") {
    return true;
  }
  const document = await vscode.workspace.openTextDocument(builtFrom);
  await document.save();
  return build(document, program);
}

async function build(document: vscode.TextDocument, program: string): Promise<boolean> {
  const settings = vscode.workspace.getConfiguration("backslice.build", document);
  const { dir, base } = path.parse(document.fileName);
  const language = document.languageId === "cpp" ? "cpp" : "c";
  const compiler = settings.get(`${language}Compiler`, "");
  // Libraries have to follow the source.
  const args = [document.fileName, "-o", program, "-g", ...settings.get<string[]>("flags", [])];
  await fs.mkdir(path.dirname(program), { recursive: true });
  log.appendLine([compiler, ...args].join(" "));

  const location = vscode.ProgressLocation.Notification;
  const progress = { location, title: inert(`Compiling ${base}`), cancellable: true };
  return vscode.window.withProgress(progress, async (_, token) => {
    const cancel = new AbortController();
    token.onCancellationRequested(() => cancel.abort());
    try {
      const options = { cwd: dir, signal: cancel.signal, maxBuffer: MAX_OUTPUT_BYTES };
      log.append((await promisify(execFile)(compiler, args, options)).stderr);
      return true;
    } catch (error) {
      if (token.isCancellationRequested) {
        return false;
      }
      throw explain(error as Failure, compiler, base);
    }
  });
}

interface Failure {
  code?: string | number;
  message: string;
  stderr?: string;
}

function explain({ code, message, stderr = "" }: Failure, compiler: string, name: string): Problem {
  log.append(stderr);
  if (code === "ENOENT") {
    return new Problem(`There is no compiler "${compiler}". Install it, or name another.`, {
      "Open Settings": () =>
        vscode.commands.executeCommand("workbench.action.openSettings", "backslice.build"),
    });
  }
  const missing = /undefined reference to.*|[^\s:]+: No such file or directory/.exec(stderr);
  if (missing) {
    return new Problem(
      `${name} does not build on its own (${missing[0]}). Build it with -g, and debug that.`,
      {
        "Debug an Executable…": () => vscode.commands.executeCommand("backslice.debugProgram"),
        ...SHOW_LOG,
      },
    );
  }
  const [, file, line, cause] =
    /^(\/.+?):(\d+):(?:\d+:)? (?:fatal )?error: (.*)/m.exec(stderr) ?? [];
  if (!file) {
    return new Problem(`${name} does not compile: ${stderr.split("\n")[0] || message}`, SHOW_LOG);
  }
  const selection = new vscode.Range(Number(line) - 1, 0, Number(line) - 1, 0);
  return new Problem(`${path.basename(file)}:${line} does not compile: ${cause}`, {
    "Go to Error": () => vscode.window.showTextDocument(vscode.Uri.file(file), { selection }),
    ...SHOW_LOG,
  });
}
