// Completes a launch configuration, or makes one up from the open file when there is none.

import * as path from "node:path";
import * as vscode from "vscode";

import { complain } from "../messages";
import type { LanguageServer } from "../servers/languageServer";
import { locate } from "../servers/locate";
import { buildFor } from "./build";
import { DEBUG_TYPE } from "./debugging";
import { pickProgram } from "./launching";

const SOURCE_NAME = /\.(c|cc|cpp|cxx|c\+\+)$/i;
const HAS_MAIN = /\bmain\s*\(/;
/** The debug console gives a program no input. */
const READS_INPUT = /\b(stdin|STDIN_FILENO|w?cin|(scanf|getchar|gets)\s*\(|read\s*\(\s*0\b)/;

type Folder = vscode.WorkspaceFolder | undefined;

export class Configurations implements vscode.DebugConfigurationProvider {
  constructor(
    private readonly buildFolder: string,
    private readonly server: LanguageServer,
  ) {}

  /** Undefined ends the launch with no further word from VS Code. */
  async resolveDebugConfiguration(
    folder: Folder,
    given: Partial<vscode.DebugConfiguration>,
  ): Promise<vscode.DebugConfiguration | undefined> {
    try {
      locate("backslice-dap");
      void this.server.start();
      const target = given.request ? given : await this.forOpenFile(folder);
      if (!target || !(await buildFor(target))) {
        return undefined;
      }
      const root = folder?.uri.fsPath;
      const defaults = { type: DEBUG_TYPE, request: "launch", name: "Backslice" };
      return { ...defaults, cwd: root, workspace: root, ...given, ...target };
    } catch (error) {
      complain(error);
      return undefined;
    }
  }

  /** With no folder open, the adapter's own folder would be an arbitrary one. */
  resolveDebugConfigurationWithSubstitutedVariables(
    folder: Folder,
    configuration: vscode.DebugConfiguration,
  ): vscode.DebugConfiguration {
    const { cwd, program, recording } = configuration as Record<string, unknown>;
    const target = program ?? recording;
    if (!folder && !cwd && typeof target === "string" && path.isAbsolute(target)) {
      return { ...configuration, cwd: path.dirname(target) };
    }
    return configuration;
  }

  private async forOpenFile(folder: Folder): Promise<object | undefined> {
    const document = vscode.window.activeTextEditor?.document;
    const text = document?.getText() ?? "";
    const isSource = document?.uri.scheme === "file" && SOURCE_NAME.test(document.fileName);
    if (!isSource || !HAS_MAIN.test(text)) {
      return forProgram(await pickProgram());
    }
    return {
      name: path.basename(document.fileName),
      builtFrom: document.fileName,
      program: path.join(this.buildFolder, path.parse(document.fileName).name),
      cwd: folder?.uri.fsPath ?? path.dirname(document.fileName),
      console: READS_INPUT.test(text) ? "integratedTerminal" : "internalConsole",
    };
  }
}

function forProgram(program: string | undefined): object | undefined {
  return program === undefined ? undefined : { name: path.basename(program), program };
}
