import { log, messageOf } from "./messages";

/**
 * Returns a function that asks for `work` to be run soon. Runs never overlap, and however often it
 * is called during one, only one more follows: a held-down step key builds up no queue.
 */
export function coalesced(work: () => Promise<void>, delayMs: number): () => void {
  let isWanted = false;
  let isBusy = false;

  async function runWhileWanted(): Promise<void> {
    isBusy = true;
    while (isWanted) {
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      isWanted = false;
      await work().catch((error: unknown) => log.appendLine(`Not updated: ${messageOf(error)}`));
    }
    isBusy = false;
  }

  return () => {
    isWanted = true;
    if (!isBusy) {
      void runWhileWanted();
    }
  };
}
