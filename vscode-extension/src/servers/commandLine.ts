// Runs `backslice` itself, for what concerns a recording that no debugger has open.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { messageOf, Problem } from "../messages";
import { locate } from "./locate";

const MAX_OUTPUT_BYTES = 64 << 20;

/** Returns what it prints. */
export async function backslice(...args: string[]): Promise<string> {
  const program = locate("backslice");
  try {
    return (await promisify(execFile)(program, args, { maxBuffer: MAX_OUTPUT_BYTES })).stdout;
  } catch (error) {
    const said = (error as { stderr?: string }).stderr?.trim().replace(/^backslice: /, "");
    throw new Problem(said || messageOf(error));
  }
}
