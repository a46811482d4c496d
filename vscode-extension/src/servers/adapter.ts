// One `backslice-dap` process. VS Code could start it too, but would drop its standard error, and
// report a crash with no remedy.

import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import * as vscode from "vscode";
import { StreamMessageReader, StreamMessageWriter } from "vscode-languageclient/node";

import { log } from "../messages";

export interface Message {
  type: "request" | "response" | "event";
  seq: number;
  command?: string;
  event?: string;
  request_seq?: number;
  success?: boolean;
  message?: string;
  arguments?: Record<string, unknown>;
  body?: Record<string, unknown>;
}

export class Adapter implements vscode.DebugAdapter {
  private readonly sent = new vscode.EventEmitter<Message>();
  private readonly crashed = new vscode.EventEmitter<string>();
  private readonly unanswered = new Map<number, Message>();
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly writer: StreamMessageWriter;
  private isEnding = false;
  private isGone = false;

  readonly onDidSendMessage = this.sent.event;
  /** With how it ended, such as "status 1". */
  readonly onDidCrash = this.crashed.event;

  /** A restart waits for `mayRestart`. If that says no, the old run stays open. */
  constructor(
    executable: string,
    cwd: string | undefined,
    private readonly mayRestart: () => Promise<boolean>,
  ) {
    this.child = spawn(executable, [], { cwd });
    // The two protocols frame their messages alike.
    this.writer = new StreamMessageWriter(this.child.stdin);
    new StreamMessageReader(this.child.stdout).listen((message) => {
      this.receive(message as unknown as Message);
    });
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => log.append(text));
    this.child.on("error", (error) => this.end(error.message));
    this.child.on("exit", (status, signal) => {
      // Its last messages may still be on their way.
      setTimeout(() => this.end(signal ?? `status ${status}`), 200);
    });
  }

  handleMessage(sent: vscode.DebugProtocolMessage): void {
    const message = sent as Message;
    if (message.type === "request") {
      this.unanswered.set(message.seq, message);
      this.isEnding ||= message.command === "disconnect";
    }
    if (message.type === "request" && message.command === "restart") {
      void this.mayRestart().then((may) => (may ? this.write(message) : this.drop(message)));
    } else {
      this.write(message);
    }
  }

  /** At the end of its input, the adapter ends itself and all that it started. */
  dispose(): void {
    this.isEnding = true;
    this.child.stdin.end();
  }

  private write(message: Message): void {
    if (this.isGone) {
      this.answerForTheDead();
    } else {
      // A write fails only if the process has ended, and its `exit` deals with that.
      this.writer.write(message as never).catch(() => undefined);
    }
  }

  private receive(message: Message): void {
    if (message.request_seq !== undefined) {
      this.unanswered.delete(message.request_seq);
    }
    this.sent.fire(message);
  }

  private end(how: string): void {
    if (this.isGone) {
      return;
    }
    this.isGone = true;
    if (!this.isEnding) {
      this.crashed.fire(how);
      this.sent.fire({ type: "event", seq: 0, event: "terminated" });
    }
    this.answerForTheDead();
  }

  private answerForTheDead(): void {
    [...this.unanswered.values()].forEach((request) => this.drop(request));
  }

  /** Answers in such a way that VS Code adds no message of its own. */
  private drop({ seq, command = "" }: Message): void {
    const success = ["disconnect", "terminate", "restart"].includes(command);
    const error = { id: 0, format: "cancelled", showUser: false };
    const failure = success ? {} : { message: "cancelled", body: { error } };
    this.receive({ type: "response", seq: 0, request_seq: seq, command, success, ...failure });
  }
}
