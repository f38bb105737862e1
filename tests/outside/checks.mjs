// What the Node checks share: a scripted model on loopback, a scratch Wrench, and a runner.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";

const PATIENCE = 90_000;
export const GUARD = `return { permissions = { guard = true }, apply = function(ctx)
	ctx.on("tools/pre-execute", function(call)
		return if call.name == "write" then { kind = "ask", reason = "writes are checked" } else nil
	end)
end }`;

/** A part of a reply that calls a tool. Its id repeats from step to step, as with some providers. */
export const call = (name, args) => ({
  tool_calls: [
    { index: 0, id: "call_0", type: "function", function: { name, arguments: JSON.stringify(args) } },
  ],
});

/** A part of a reply at which the model waits, until `open` is called. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return Object.assign(opened, { open });
}

/** Each reply is a list of parts: text, a delta, or a gate. */
async function startModel() {
  const [replies, requests] = [[], []];
  const server = http.createServer(async (request, response) => {
    requests.push(JSON.parse(Buffer.concat(await request.toArray())));
    const parts = replies.shift();
    if (!parts) return response.writeHead(400).end('{"error":{"message":"the script has run out"}}');
    const send = (choice, usage) =>
      response.write(`data: ${JSON.stringify({ choices: [choice], usage })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const part of parts) {
      if (part instanceof Promise) await part;
      else send({ index: 0, delta: typeof part === "string" ? { content: part } : part });
    }
    const finish_reason = parts.some((part) => part.tool_calls) ? "tool_calls" : "stop";
    send({ index: 0, delta: {}, finish_reason }, { prompt_tokens: 4200, completion_tokens: 90 });
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, replies, requests, url: `http://127.0.0.1:${server.address().port}/v1` };
}

/** Runs `body` with a Wrench in that profile, which has a home, a workspace and a model of its own. */
export async function withWrench(profile, { files = {}, plugins = {} }, body) {
  const binary = process.argv[2] ?? assert.fail("give the path to wrench");
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "wrench-check-")));
  const [home, work] = [path.join(root, "home"), path.join(root, "work")];
  const plugin = (id, source) => fs.writeFileSync(path.join(home, "plugins", `${id}.luau`), source);
  for (const folder of [path.join(home, "plugins"), work]) fs.mkdirSync(folder, { recursive: true });
  for (const [file, text] of Object.entries(files)) fs.writeFileSync(path.join(work, file), text);
  for (const [id, source] of Object.entries(plugins)) plugin(id, source);

  const model = await startModel();
  const { PATH, WRENCH_SOURCE } = process.env;
  const env = {
    PATH,
    WRENCH_SOURCE,
    HOME: root,
    WRENCH_HOME: home,
    WRENCH_LSP_PRESETS: "false",
    WRENCH_BASE_URL: model.url,
    WRENCH_MODEL: "scripted",
    WRENCH_PLACE: "off",
  };
  const started = [];
  const start = () => {
    const options = { cwd: work, env, stdio: ["pipe", "pipe", "inherit"], timeout: PATIENCE };
    const wrench = spawn(path.resolve(binary), ["--profile", profile], options);
    wrench.ended = once(wrench, "exit");
    started.push(wrench);
    return wrench;
  };
  try {
    await body({ root, home, work, model, plugin, start });
  } finally {
    for (const wrench of started) wrench.kill();
    await Promise.all(started.map((wrench) => wrench.ended));
    model.server.close().closeAllConnections();
    fs.rmSync(root, { recursive: true });
  }
}

const checks = [];
export const check = (name, setup, body) => checks.push({ name, setup, body });

/** Has `perform` run each check, and sets the exit status. `CHECK=TEXT` picks checks by name. */
export async function run(perform) {
  let [passed, failed] = [0, 0];
  for (const one of checks.filter(({ name }) => name.includes(process.env.CHECK ?? ""))) {
    try {
      await perform(one);
      passed++;
    } catch (error) {
      failed++;
      console.log(`FAILED ${one.name}\n${error.stack}\n`);
    }
  }
  console.log(`${passed} passed, ${failed} failed`);
  process.exitCode = failed || !passed ? 1 : 0;
}
