// The active Backslice session: its commands, and what its history looks like at each stop.

import * as vscode from "vscode";

import { coalesced } from "../coalesced";
import { complain, messageOf, Problem, setContext, SHOW_LOG } from "../messages";
import { Adapter, type Message } from "../servers/adapter";
import { locate } from "../servers/locate";
import { buildFor } from "./build";
import type { Branch, Results, Timeline } from "./results";

type Name = keyof Results;
type Topic<Each = Name> = Each extends `info ${infer Word}` ? Word : never;

export interface Reply<Data> {
  text: string;
  data: Data;
}

/** The history in which a clock has its meaning. */
export interface Run {
  recording: string | null;
  process: number | null;
  branch: string | null;
}

export const DEBUG_TYPE = "backslice";

const CHANGES_HISTORY =
  /^(evaluate|set\w*Breakpoints|backslice\/(?!(info|calls|history|coverage)$))/;

export interface History {
  timeline: Timeline;
  branches: Branch[];
}

export interface Frame {
  id: number;
  line: number;
  source?: { path?: string };
}

interface Tracked {
  isStopped: boolean;
  frames: Map<number, Frame>;
}

export function keyOf(run: Run): string {
  return `${processKeyOf(run)} ${run.branch}`;
}

/** The same for all the branches that one debugger can enter. */
export function processKeyOf({ recording, process }: Run): string {
  return `${recording} ${process}`;
}

export class Debugging implements vscode.DebugAdapterDescriptorFactory, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly tracked = new Map<string, Tracked>();
  private readonly refresh = coalesced(() => this.readHistory(), 100);
  private readonly subscriptions = [
    vscode.debug.registerDebugAdapterDescriptorFactory(DEBUG_TYPE, this),
    vscode.debug.onDidChangeActiveDebugSession((active) => {
      setContext("inScript", active !== undefined && !this.tracked.has(active.id));
      this.refresh();
    }),
    vscode.debug.onDidTerminateDebugSession((session) => {
      this.tracked.delete(session.id);
      this.refresh();
    }),
  ];

  private lastRead: vscode.DebugSession | undefined;

  history: History | undefined;
  /** When the adapter last answered anything but a view's question, as by `Date.now()`. */
  lastBusy = 0;
  readonly onDidChange = this.changed.event;

  /** While a script is being debugged, the session that started it. */
  get session(): vscode.DebugSession | undefined {
    const active = vscode.debug.activeDebugSession;
    return [active, active?.parentSession].find((each) => each && this.tracked.has(each.id));
  }

  get runKey(): string | undefined {
    return this.history && keyOf(this.history.timeline);
  }

  /** The frame that is selected in the Call Stack view. */
  get frame(): Frame | undefined {
    const item = vscode.debug.activeStackItem;
    return item instanceof vscode.DebugStackFrame
      ? this.tracked.get(item.session.id)?.frames.get(item.frameId)
      : undefined;
  }

  createDebugAdapterDescriptor(session: vscode.DebugSession): vscode.DebugAdapterDescriptor {
    const rebuild = () =>
      buildFor(session.configuration).catch((error: unknown) => {
        complain(error);
        return false;
      });
    const folder = session.workspaceFolder?.uri.fsPath;
    const adapter = new Adapter(locate("backslice-dap"), folder, rebuild);
    const tracked: Tracked = { isStopped: false, frames: new Map() };
    this.tracked.set(session.id, tracked);
    setContext("hasDebugged", true); // The timeline stays, or the panel would jump to a terminal.
    adapter.onDidSendMessage((message) => this.observe(tracked, message));
    adapter.onDidCrash((how) => {
      const again = () =>
        vscode.debug.startDebugging(session.workspaceFolder, session.configuration);
      const message = `Backslice's debug adapter ended unexpectedly (${how}).`;
      complain(new Problem(message, { "Start Again": again, ...SHOW_LOG }));
    });
    return new vscode.DebugAdapterInlineImplementation(adapter);
  }

  /** Runs a console command, in the selected frame. */
  run<N extends Name>(command: N, argument = ""): Promise<Reply<Results[N]>> {
    return this.request(command, { argument, frameId: this.frame?.id });
  }

  /** The same, and shows it in the debug console, where the user can learn to type it. */
  async runAloud<N extends Name>(command: N, argument = ""): Promise<Reply<Results[N]>> {
    const reply = await this.run(command, argument);
    const line = `> ${command} ${argument}`.trim();
    vscode.debug.activeDebugConsole.appendLine(`${line}\n${reply.text}`.trimEnd());
    return reply;
  }

  /** The same for a view, with the arguments by name. It is in no frame, unless it names one. */
  async ask<N extends Name>(command: N, fields: object): Promise<Results[N]> {
    return (await this.request<Results[N]>(command, fields)).data;
  }

  /** Unlike `run`, it leaves the engine's selected frame as it is. */
  async info<T extends Topic>(topic: T, options = ""): Promise<Results[`info ${T}`]> {
    const argument = `${topic} ${options}`;
    return (await this.request<Results[`info ${T}`]>("info", { argument })).data;
  }

  /** False if the session ends first. */
  nextStop(): Promise<boolean> {
    return new Promise((resolve) => {
      const listener = this.onDidChange(() => {
        if (this.history ?? !this.session) {
          listener.dispose();
          resolve(this.history !== undefined);
        }
      });
    });
  }

  dispose(): void {
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async request<Data>(command: string, args: object): Promise<Reply<Data>> {
    const session = this.session;
    if (!session) {
      throw new Problem("Backslice is not debugging. Press F5, or open a recording.", {
        "Open Recording…": () => vscode.commands.executeCommand("backslice.openRecording"),
      });
    }
    try {
      return (await session.customRequest(`backslice/${command}`, args)) as Reply<Data>;
    } catch (error) {
      if (messageOf(error) === "notStopped") {
        const pause = () => vscode.commands.executeCommand("workbench.action.debug.pause");
        throw new Problem("The program is running. Pause it first.", { Pause: pause });
      }
      throw error;
    }
  }

  private observe(tracked: Tracked, { event, command = "", body }: Message): void {
    if (event === "stopped" || event === "continued") {
      tracked.isStopped = event === "stopped";
      tracked.frames.clear();
    } else if (event === "process") {
      this.history = undefined; // After a restart, it would be the old run's.
      this.changed.fire();
    } else if (command === "stackTrace") {
      for (const frame of (body?.stackFrames ?? []) as Frame[]) {
        tracked.frames.set(frame.id, frame);
      }
    }
    if (event === "stopped" || (command && command !== "backslice/info")) {
      this.lastBusy = Date.now();
    }
    // A command that makes no stop may have come from here, the debug console or a lens.
    const isCommand = CHANGES_HISTORY.test(command) || event === "output";
    if (tracked.isStopped && (event === "stopped" || isCommand)) {
      this.refresh();
    }
  }

  private async readHistory(): Promise<void> {
    const session = this.session;
    if (session && this.tracked.get(session.id)?.isStopped) {
      const timeline = await this.info("timeline");
      const { branches } = await this.info("branches");
      this.history = { timeline, branches };
    } else if (session !== this.lastRead) {
      this.history = undefined;
    }
    this.lastRead = session;
    setContext("hasCheckpoints", Boolean(this.history?.timeline.checkpoints.length));
    setContext("hasBranches", (this.history?.branches.length ?? 0) > 1);
    this.changed.fire();
  }
}
