// Run by test_microsoft_client.py, which describes the adapter and the program in SUBJECT.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const { python, adapter, program, source, lines } = JSON.parse(process.env.SUBJECT);

test("break, crash, and go back to the cause", async (context) => {
  const client = new DebugClient(python, adapter, "backslice");
  client.defaultTimeout = 120_000;
  await client.start();
  context.after(() => client.stop());
  const at = (mark) => ({ path: source, line: lines[mark] });
  const move = async (request, reason, mark) => {
    const stopped = client.assertStoppedLocation(reason, at(mark));
    await client.send(request, { threadId: 1 });
    return (await stopped).body.stackFrames[0].id;
  };

  await client.hitBreakpoint({ program, args: ["crash"] }, at("print"));
  await Promise.all([client.assertOutput("stdout", "total 55\n"), move("next", "step", "done")]);
  await move("next", "step", "check");
  await move("stepBack", "step", "done");

  const frameId = await move("continue", "exception", "last");
  const pointer = await client.evaluateRequest({ expression: "target", frameId, context: "hover" });
  assert.equal(pointer.body.result, "0x0");
  const { dataId } = (await client.dataBreakpointInfoRequest({ name: "target", frameId })).body;
  await client.setDataBreakpointsRequest({ breakpoints: [{ dataId }] });
  await move("reverseContinue", "data breakpoint", "corrupt");

  await assert.rejects(client.send("nonesuch"), /does not support/);
});
