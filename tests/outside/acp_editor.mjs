// Plays an editor against the acp profile, with the protocol's official client.
// Usage: node tests/outside/acp_editor.mjs PATH_TO_WRENCH

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import * as acp from "@agentclientprotocol/sdk";
import { call, check, gate, GUARD, run, withWrench } from "./checks.mjs";

const FILESYSTEM = fileURLToPath(new URL("node_modules/.bin/mcp-server-filesystem", import.meta.url));

async function connect({ work, model, start }) {
  const [wrench, updates] = [start(), []];
  const editor = { wrench, permit: () => assert.fail("nothing should be asked") };
  const { agent } = acp
    .client({ name: "check" })
    .onNotification(acp.methods.client.session.update, ({ params }) => void updates.push(params))
    .onRequest(acp.methods.client.session.requestPermission, async ({ params }) => ({
      outcome: { outcome: "selected", optionId: await editor.permit(params) },
    }))
    .connect(acp.ndJsonStream(Writable.toWeb(wrench.stdin), Readable.toWeb(wrench.stdout)));
  const hello = await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
  assert.equal(hello.agentCapabilities.loadSession, true);

  const seen = (session, kind) =>
    updates
      .filter((it) => it.sessionId === session && it.update.sessionUpdate === kind)
      .map((it) => it.update);
  return Object.assign(editor, {
    agent,
    seen,
    text: (session, kind = "agent_message_chunk") =>
      seen(session, kind)
        .map((it) => it.content.text)
        .join(""),
    open: async (more) =>
      (await agent.request("session/new", { cwd: work, mcpServers: [], ...more })).sessionId,
    async say(sessionId, text, ...replies) {
      model.replies.push(...replies);
      return (await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }))
        .stopReason;
    },
    async until(condition) {
      while (!condition()) {
        assert.equal(wrench.exitCode, null);
        await sleep(5);
      }
    },
  });
}

check(
  "text, reasoning and a diff arrive, and again on load",
  { files: { "a.py": "y = 2\n" } },
  async (t, world) => {
    const session = await t.open();
    const edit = call("edit", { path: "a.py", old: "2", new: "3" });
    assert.equal(
      await t.say(session, "Change y", [{ reasoning_content: "Easy." }, edit], ["It is ", "done."]),
      "end_turn",
    );
    t.wrench.stdin.end();
    assert.deepEqual(await t.wrench.ended, [0, null]);

    const later = await connect(world);
    const { sessions } = await later.agent.request("session/list", { cwd: world.work });
    assert.deepEqual(
      sessions.map((it) => [it.sessionId, it.title]),
      [[session, "Change y"]],
    );
    await later.agent.request("session/load", { sessionId: session, cwd: world.work, mcpServers: [] });
    assert.equal(later.text(session, "user_message_chunk"), "Change y");
    for (const editor of [t, later]) {
      assert.deepEqual(
        [editor.text(session, "agent_thought_chunk"), editor.text(session)],
        ["Easy.", "It is done."],
      );
      const [begun] = editor.seen(session, "tool_call");
      const ended = editor.seen(session, "tool_call_update").at(-1);
      assert.deepEqual([begun.kind, ended.toolCallId, ended.status], ["edit", begun.toolCallId, "completed"]);
      const diff = {
        type: "diff",
        path: path.join(world.work, "a.py"),
        oldText: "y = 2\n",
        newText: "y = 3\n",
      };
      assert.deepEqual(ended.content, [diff]);
    }
    await later.say(session, "And now?", ["Nothing."]);
    assert.match(JSON.stringify(world.model.requests.at(-1)), /It is done/);
  },
);

check(
  "the editor's answer decides a permission request",
  { plugins: { guard: GUARD } },
  async (t, { work }) => {
    const [session, kinds] = [await t.open(), ["reject_once", "allow_once"]];
    t.permit = ({ toolCall, options }) => {
      assert.match(JSON.stringify(toolCall.content), /writes are checked/);
      const kind = kinds.shift();
      return options.find((it) => it.kind === kind).optionId;
    };
    const write = (file) => [call("write", { path: file, content: "text" })];
    await t.say(session, "Write", write("no.txt"), write("yes.txt"), ["Written."]);
    assert.deepEqual(fs.readdirSync(work), ["yes.txt"]);
  },
);

check("sessions run at once in their own folders, and cancel stops one", {}, async (t, { root }) => {
  const other = path.join(root, "other");
  fs.mkdirSync(other);
  const [slow, quick] = [await t.open(), await t.open({ cwd: other })];
  const stalled = t.say(slow, "Think", ["Thinking", gate()]);
  await t.until(() => t.text(slow));
  assert.equal(await t.say(quick, "Make", [call("bash", { command: "touch made" })], ["Made."]), "end_turn");
  await t.agent.notify("session/cancel", { sessionId: slow });
  assert.equal(await stalled, "cancelled");
  assert.deepEqual([t.text(slow), t.text(quick), fs.readdirSync(other)], ["Thinking", "Made.", ["made"]]);
});

check("plan mode is enforced, and slash commands are offered and run", {}, async (t, { work, model }) => {
  const { sessionId, modes } = await t.agent.request("session/new", { cwd: work, mcpServers: [] });
  assert.ok(modes.availableModes.some((it) => it.id === "plan"));
  await t.agent.request("session/set_mode", { sessionId, modeId: "plan" });
  await t.say(sessionId, "Write", [call("write", { path: "a.txt", content: "" })], ["I cannot."]);
  assert.deepEqual(
    [fs.readdirSync(work), t.seen(sessionId, "tool_call_update").at(-1).status],
    [[], "failed"],
  );
  const [{ availableCommands }] = t.seen(sessionId, "available_commands_update");
  assert.ok(availableCommands.some((it) => it.name === "tools"));
  assert.equal(await t.say(sessionId, "/tools"), "end_turn");
  assert.deepEqual([/grep/.test(t.text(sessionId)), model.requests.length], [true, 2]);
});

check(
  "the editor's MCP server serves its session alone",
  { files: { "a.txt": "from MCP" } },
  async (t, world) => {
    const mcpServers = [
      { name: "files", command: process.execPath, args: [FILESYSTEM, world.work], env: [] },
    ];
    const [own, other] = [await t.open({ mcpServers }), await t.open()];
    t.permit = () => "once";
    const read = [call("mcp__files__read_text_file", { path: path.join(world.work, "a.txt") })];
    const result = () => world.model.requests.at(-1).messages.at(-1).content;
    await t.say(own, "Read", read, ["Read."]);
    assert.match(result(), /from MCP/);
    await t.say(other, "Read", read, ["No such tool."]);
    assert.match(result(), /^not_found/);
  },
);

check("bad messages are refused, and the connection goes on", {}, async (t) => {
  await new Promise((written) => t.wrench.stdin.write(`{\n[]\n${"x".repeat(33 << 20)}\n`, written));
  await assert.rejects(t.open({ cwd: "relative" }), /absolute path/);
  await assert.rejects(t.say("no-such-session", "Hello"), /not open/);
  await assert.rejects(t.agent.request("session/new", { cwd: 7 }), { code: -32602 });
  await assert.rejects(t.agent.request("_no/such", {}), { code: -32601 });
  await assert.rejects(t.say(await t.open(), "Hello"), /the script has run out/);
});

check(
  "an editor that vanishes during a question loses no record",
  { plugins: { guard: GUARD } },
  async (t, world) => {
    const session = await t.open();
    t.permit = () => (t.wrench.stdin.end(), gate());
    t.say(session, "Write", [call("write", { path: "a.txt", content: "" })]).catch(() => {});
    assert.deepEqual(await t.wrench.ended, [0, null]);
    const log = fs.readFileSync(path.join(world.home, "sessions", `${session}.jsonl`), "utf8");
    const [result, end] = log
      .trim()
      .split("\n")
      .map(JSON.parse)
      .filter((it) => it.type !== "plugin")
      .slice(-2);
    assert.deepEqual([result.error, end.status, fs.readdirSync(world.work)], [true, "cancelled", []]);
  },
);

await run(({ setup, body }) => withWrench("acp", setup, async (world) => body(await connect(world), world)));
