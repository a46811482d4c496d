// Starts debugging without a launch.json: a recording, an executable or the open file.

import * as fs from "node:fs/promises";
import * as path from "node:path";
import * as vscode from "vscode";

import { complain, inert, Problem, registerCommand } from "../messages";
import { isExecutable } from "../servers/locate";
import { DEBUG_TYPE, type Debugging } from "./debugging";
import { pickProcess } from "./processes";

const MAX_FILES_SEARCHED = 20_000;
const NOT_SEARCHED = "**/{.git,.backslice,.venv,node_modules,CMakeFiles}/**";
const ELF_MAGIC = "\x7fELF";

/** How a run without debugging ended. */
interface Crash {
  description: string;
  recording: string;
  process: number;
}

export function registerLaunchCommands(debugging: Debugging): vscode.Disposable {
  return vscode.Disposable.from(
    offerCrashes(debugging),
    registerCommand("pickProgram", pickProgram),
    registerCommand("pickRecording", () => pickRecording()),
    registerCommand("openRecording", async (clicked?: unknown) => {
      const folder = clicked instanceof vscode.Uri ? clicked.fsPath : await pickRecording();
      await (folder && openRecording(debugging, folder));
    }),
    registerCommand("debugProgram", async () => {
      const program = await pickProgram();
      await (program && start(program, { program }));
    }),
    registerCommand("debugFile", () => {
      const file = vscode.window.activeTextEditor?.document.uri;
      // With no `request`, the configuration is made up from the open file.
      const configuration = { type: DEBUG_TYPE } as vscode.DebugConfiguration;
      return vscode.debug.startDebugging(folderOf(file), configuration);
    }),
  );
}

/** A run without debugging has no stop. Its crash is told once its session is out of the way. */
function offerCrashes(debugging: Debugging): vscode.Disposable {
  const crashes = new WeakMap<vscode.DebugSession, Crash>();
  return vscode.Disposable.from(
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ session, event, body }) => {
      if (event === "backslice/crashed") {
        crashes.set(session, body as Crash);
      }
    }),
    vscode.debug.onDidTerminateDebugSession((session) => {
      const crash = crashes.get(session);
      if (crash) {
        const debug = () => openRecording(debugging, crash.recording, crash.process);
        complain(new Problem(crash.description, { "Debug This Crash": debug }));
      }
    }),
  );
}

export async function openRecording(
  debugging: Debugging,
  recording: string,
  known?: number,
): Promise<boolean> {
  const process = known ?? (await pickProcess(recording));
  return (
    process !== undefined && (await makeWay(debugging)) && start(recording, { recording, process })
  );
}

/** VS Code would keep showing the session that is open, and start the new one out of sight. */
async function makeWay({ session, history }: Debugging): Promise<boolean> {
  if (!session) {
    return true;
  }
  const losses = [
    (history?.timeline.live ?? true) && "its running program",
    Boolean(history?.timeline.checkpoints.length) && "its checkpoints",
    (history?.branches.length ?? 0) > 1 && "its branches",
  ].filter(Boolean);
  const question = `End the session of ${session.name}, with ${losses.join(" and ")}?`;
  if (
    losses.length > 0 &&
    !(await vscode.window.showWarningMessage(inert(question), { modal: true }, "End It"))
  ) {
    return false;
  }
  await vscode.debug.stopDebugging(session);
  return true;
}

function start(file: string, target: object): Thenable<boolean> {
  const configuration = { type: DEBUG_TYPE, request: "launch", name: path.basename(file) };
  return vscode.debug.startDebugging(folderOf(vscode.Uri.file(file)), {
    ...configuration,
    ...target,
  });
}

function folderOf(file: vscode.Uri | undefined): vscode.WorkspaceFolder | undefined {
  const own = file && vscode.workspace.getWorkspaceFolder(file);
  return own ?? vscode.workspace.workspaceFolders?.[0];
}

export async function pickProgram(): Promise<string | undefined> {
  const files = await vscode.workspace.findFiles("**/*", NOT_SEARCHED, MAX_FILES_SEARCHED);
  const programs = [];
  for (const { fsPath } of files) {
    if (["", ".out", ".elf", ".bin"].includes(path.extname(fsPath)) && (await isProgram(fsPath))) {
      programs.push(fsPath);
    }
  }
  return pickNewest(programs, "The executable to debug, built with -g", false);
}

async function isProgram(file: string): Promise<boolean> {
  if (!isExecutable(file)) {
    return false;
  }
  const handle = await fs.open(file).catch(() => undefined);
  try {
    const start = await handle?.read(Buffer.alloc(ELF_MAGIC.length));
    return start?.buffer.toString("latin1") === ELF_MAGIC;
  } finally {
    await handle?.close();
  }
}

export async function pickRecording(title = "The recording to open"): Promise<string | undefined> {
  const found = new Set<string>();
  for (const { uri } of vscode.workspace.workspaceFolders ?? []) {
    const state = path.join(uri.fsPath, ".backslice");
    const names = await fs.readdir(path.join(state, "recordings")).catch(() => []);
    for (const name of ["latest", ...names.map((name) => path.join("recordings", name))]) {
      found.add(await fs.realpath(path.join(state, name)).catch(() => ""));
    }
    for (const entry of await fs.readdir(uri.fsPath, { withFileTypes: true }).catch(() => [])) {
      if (entry.isDirectory() && entry.name.endsWith(".rec")) {
        found.add(await fs.realpath(path.join(uri.fsPath, entry.name)));
      }
    }
  }
  found.delete("");
  return pickNewest([...found], title, true);
}

async function pickNewest(
  files: string[],
  title: string,
  areFolders: boolean,
): Promise<string | undefined> {
  const items = await Promise.all(
    files.map(async (file) => {
      const written = (await fs.stat(file)).mtime;
      const label = inert(path.basename(file));
      const where = inert(vscode.workspace.asRelativePath(file));
      const detail = where === label ? undefined : where;
      return { label, description: written.toLocaleString(), detail, file, written };
    }),
  );
  items.sort((a, b) => b.written.getTime() - a.written.getTime());
  const browse = { label: "$(folder-opened) Browse…", file: undefined };
  const picked = await vscode.window.showQuickPick([...items, browse], { placeHolder: title });
  if (picked !== browse) {
    return picked?.file;
  }
  const options = { title, canSelectFolders: areFolders, canSelectFiles: !areFolders };
  return (await vscode.window.showOpenDialog(options))?.[0]?.fsPath;
}
