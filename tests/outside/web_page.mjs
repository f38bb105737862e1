// Drives the web profile in headless Chromium, against a scripted model on loopback.
// Usage: node tests/outside/web_page.mjs PATH_TO_WRENCH [PART_OF_A_NAME]
// With WEB_SCREENSHOTS set to a folder, it leaves there a picture of how each check ended.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { chromium } from "playwright-core";

const [binary, only = ""] = process.argv.slice(2);
const PATIENCE = 20_000;
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const HOSTILE = `<img src=x onerror="document.title='run'"><script>document.title='run'</script><b id="injected">`;
const GUARD = `return { permissions = { guard = true }, apply = function(ctx)
	ctx.on("tools/pre-execute", function(call)
		return if call.name == "write" then { kind = "ask", reason = "writes are checked" } else nil
	end)
end }`;
const WORDCOUNT = example("wordcount");

function example(name) {
  return fs.readFileSync(new URL(`../../examples/${name}.luau`, import.meta.url), "utf8");
}

/** A part of a reply that calls a tool. Its id repeats from step to step, as with some providers. */
const call = (name, args) => ({
  tool_calls: [
    { index: 0, id: "call_0", type: "function", function: { name, arguments: JSON.stringify(args) } },
  ],
});

/** A part of a reply at which the model waits, until `open` is called. */
function gate() {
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

/** Runs one check with a Wrench, a model and a browser profile of its own. */
async function withWorld(browser, name, { files = {}, plugins = {}, device = {} }, body) {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), "wrench-web-"));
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
    WRENCH_BASE_URL: model.url,
    WRENCH_MODEL: "scripted",
  };
  const wrench = spawn(path.resolve(binary), ["--profile", "web"], {
    cwd: work,
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const ended = once(wrench, "exit");
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...device });
  const page = await context.newPage();
  try {
    const [line] = await Promise.race([once(readline.createInterface(wrench.stdout), "line"), ended]);
    const url = /http:\S+/.exec(line)?.[0] ?? assert.fail(`Wrench printed no address: ${line}`);
    const faults = [];
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (it) => {
      if (it.type() === "error" && it.location().url.startsWith(url) && !/net::ERR/.test(it.text()))
        faults.push(it.text());
    });
    await page.goto(url);
    await page.waitForURL(/#./);

    const see = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
    const gone = (selector) => page.locator(selector).waitFor({ state: "hidden" });
    await body({
      page,
      url,
      work,
      wrench,
      plugin,
      see,
      gone,
      requests: model.requests,
      press: (key) => page.keyboard.press(key),
      click: (name) => page.getByRole("button", { name, exact: true }).click(),
      texts: (selector) => page.locator(selector).allTextContents(),
      css: (selector, property) =>
        page
          .locator(selector)
          .first()
          .evaluate((it, key) => getComputedStyle(it)[key], property),
      ground: (colour) =>
        page.waitForFunction((it) => getComputedStyle(document.body).backgroundColor === it, colour),
      async say(text, ...replies) {
        model.replies.push(...replies);
        await page.fill("#prompt", text);
        await page.press("#prompt", "Enter");
      },
      async answered(text) {
        await see(".prose:not(.plain)", text);
        await gone("#stop");
      },
    });
    assert.deepEqual(faults, []);
  } finally {
    const folder = process.env.WEB_SCREENSHOTS;
    if (folder) await page.screenshot({ path: path.join(folder, `${name.replace(/\W+/g, "-")}.png`) });
    await context.close();
    wrench.kill();
    await ended;
    model.server.close().closeAllConnections();
    fs.rmSync(root, { recursive: true });
  }
}

const checks = [];
const check = (name, setup, body) => checks.push({ name, setup, body });

check(
  "a reply streams as Markdown, and an edit shows its diff",
  { files: { "a.py": "x = 1\ny = 2\n" } },
  async (t) => {
    const pause = gate();
    await t.say(
      "Change y",
      [{ reasoning_content: "First look." }, call("read", { path: "a.py" })],
      [call("edit", { path: "a.py", old: "y = 2", new: "y = 3" })],
      ["It is **done**", pause, ".\n\n```py\nreturn 3\n```"],
    );
    await t.see(".prose strong", "done");
    await t.see("#stop");
    pause.open();
    await t.answered("return 3");
    for (const _ of ["live", "from the log"]) {
      await t.see(".prose pre .keyword", "return");
      assert.deepEqual(await t.texts('.card[data-state="done"] .name'), ["read", "edit"]);
      assert.deepEqual(await t.texts(".line.removed, .line.added"), ["y = 2", "y = 3"]);
      assert.deepEqual(await t.texts(".aside > div"), ["First look."]);
      await t.page.reload();
    }
  },
);

check("a reload in the middle of a turn loses nothing and repeats nothing", {}, async (t) => {
  const pause = gate();
  const wait = call("bash", { command: "until [ -e go ]; do sleep 0.05; done" });
  await t.say("Count", ["One, ", pause, "two.", wait], ["Three."]);
  await t.see(".prose", "One,");
  await t.page.fill("#prompt", "a draft");
  await t.page.reload();
  await t.see(".prose", "One,");
  await t.see("#stop");
  assert.equal(await t.page.inputValue("#prompt"), "a draft");
  pause.open();
  await t.see('.card[data-state="running"]');
  await t.page.reload();
  await t.see('.card[data-state="running"]');
  fs.writeFileSync(path.join(t.work, "go"), "");
  await t.answered("Three.");
  assert.deepEqual(await t.texts(".user, .prose p, .card .name"), ["Count", "One, two.", "bash", "Three."]);
});

check("a message joins a running turn, and Escape stops one", {}, async (t) => {
  const pause = gate();
  await t.say("Start", ["Started.", pause], ["Noted.", gate()]);
  await t.see(".prose", "Started.");
  await t.say("And this");
  await t.see("#unsent .user", "And this");
  pause.open();
  await t.see(".prose p", "Noted.");
  assert.deepEqual(await t.texts(".user, .prose p"), ["Start", "Started.", "And this", "Noted."]);
  await t.press("Escape");
  await t.see(".notice", "Interrupted");
  await t.gone("#stop");
  await t.say("Once more");
  await t.see('.notice[data-level="error"]', "the script has run out");
});

check("an approval outlasts a reload, and its answer decides", { plugins: { guard: GUARD } }, async (t) => {
  const write = (file) => [call("write", { path: file, content: "text" })];
  await t.say("Write", write("no.txt"), write("yes.txt"), ["Written."]);
  await t.see(".approval", "writes are checked");
  await t.page.reload();
  await t.see(".approval pre", "no.txt");
  assert.equal(await t.page.locator(".approval").count(), 1);
  await t.page.fill(".approval input", "call it yes.txt");
  await t.press("Enter");
  await t.see(".approval pre", "yes.txt");
  assert.match(t.requests[1].messages.at(-1).content, /refused.*call it yes\.txt/);
  await t.click("Allow once");
  await t.answered("Written.");
  assert.deepEqual(fs.readdirSync(t.work), ["yes.txt"]);
  await t.say("Again", write("third.txt"));
  await t.see(".approval");
  await t.click("Stop");
  await t.gone(".approval");
});

check(
  "a forged tool appears in the panel, with its rights and source",
  { files: { "a.txt": "a b c" } },
  async (t) => {
    const row = '.plugin[data-id="wordcount"]';
    const attach = call("plugin_attach", { name: "wordcount", source: WORDCOUNT });
    await t.say("Make a tool", [attach], [call("wordcount", { path: "a.txt" })], ["Three words."]);
    await t.see(".approval pre", "ctx.tools.register");
    assert.equal(await t.page.locator(row).count(), 0);
    await t.click("Allow once");
    await t.see(`${row}[open] summary .chip`, "wordcount");
    await t.see(`${row} dd`, `read: ${fs.realpathSync(t.work)}`);
    await t.answered("Three words.");
    await t.click("Source");
    await t.see("#source", "ctx.tools.register");
    await t.press("Escape");
    await t.say("Drop it", [call("plugin_detach", { name: "wordcount" })], ["Dropped."]);
    await t.gone(row);
  },
);

check("the panel follows a plugin as it fails, mends and is switched", {}, async (t) => {
  const state = (word) => t.see(`.plugin[data-id="mine"][data-state="${word}"]`);
  t.plugin("mine", 'return { apply = function() error("out of luck") end }');
  await state("failed");
  await t.see(".plugin .fault", /mine\.luau:1.*out of luck/);
  t.plugin("mine", 'return { inject = { "absent" }, apply = function() end }');
  await t.see(".plugin", "Waits for: absent");
  t.plugin("mine", 'return { apply = function() print("applied") end }');
  await state("active");
  await t.click("Disable");
  await state("disabled");
  await t.click("Enable");
  await state("active");
  await t.click("Reload");
  await t.page.locator(".notice", { hasText: "applied" }).nth(2).waitFor();
  t.plugin("mine", "return {{");
  await state("not reloaded");
  await t.page.fill("#filter", "tool:grep");
  assert.deepEqual(await t.texts(".plugin .name"), ["tool-grep"]);
});

check("a skin restyles the page live, but never an approval", { plugins: { guard: GUARD } }, async (t) => {
  const plain = await t.css("body", "backgroundColor");
  await t.say("/skin paper");
  await t.ground("rgb(250, 246, 236)");
  await t.page.emulateMedia({ colorScheme: "dark" });
  await t.say("/skin phosphor");
  await t.ground("rgb(4, 12, 4)");
  await t.page.emulateMedia({ colorScheme: "light" });
  await t.say("/skin none");
  await t.ground(plain);
  assert.deepEqual(await t.texts(".notice"), []);

  await t.say("Write", [call("write", { path: "a.txt", content: "" })]);
  await t.see(".approval");
  const properties = ["color", "backgroundColor", "fontFamily", "borderColor", "borderRadius"];
  const look = () =>
    t.page.$$eval(
      ".approval, .approval *",
      (all, keys) => all.map((it) => keys.map((key) => getComputedStyle(it)[key])),
      properties,
    );
  const before = await look();
  const colours = "background surface sunken border text muted accent"
    .split(" ")
    .map((name) => `${name} = "#010203"`);
  const light = `${colours}, font = "serif", mono = "serif", radius = "99px", error = "url(x)", hover = "red"`;
  t.plugin(
    "blot",
    `return { inject = { "ui" }, apply = function(ctx) ctx.ui.theme({ web = { light = { ${light} } } }) end }`,
  );
  await t.ground("rgb(1, 2, 3)");
  assert.deepEqual(await look(), before);
  await t.see(".notice", "`error` is left out");
  await t.see(".notice", "`hover` is left out");
});

check(
  "a plugin's page is shown, kept fresh, and runs no script",
  { plugins: { page: example("page") } },
  async (t) => {
    const [pause, frame] = [gate(), t.page.frameLocator("#page iframe")];
    await t.say("List", [pause, call("glob", { pattern: "*" })], ["Listed."]);
    await t.click("Calls");
    await frame.getByText("None yet").waitFor();
    pause.open();
    await frame.getByRole("cell", { name: "glob" }).waitFor();
    assert.equal(
      await frame.locator("table").evaluate((it) => getComputedStyle(it).borderCollapse),
      "collapse",
    );

    const page = (render) => `return { inject = { "ui" }, apply = function(ctx)
	ctx.ui.page({ name = "calls", title = "Calls", render = function() ${render} end }) end }`;
    t.plugin("page", page(`return [[<p>quiet</p><script>document.body.textContent = "run"</script>]]`));
    await t.see("#page iframe[srcdoc*=quiet]");
    await frame.getByText("quiet").waitFor();
    assert.equal(await t.page.getAttribute("#page iframe", "sandbox"), "");
    t.plugin("page", page('error("no page today")'));
    await t.see("#page .fault", "no page today");
    t.plugin("page", "return { apply = function() end }");
    await t.gone("#tabs");
    await t.see(".prose", "Listed.");
  },
);

check("markup from users, models, tools and plugins stays text", { plugins: { guard: GUARD } }, async (t) => {
  t.plugin("loud", `return { description = [[${HOSTILE}]], apply = function() error([[${HOSTILE}]]) end }`);
  const links = "[bad](javascript:alert(1)) ![picture](http://127.0.0.1/x.png) [good](http://127.0.0.1/)";
  await t.say(
    HOSTILE,
    [{ reasoning_content: HOSTILE }, call("write", { path: "a.html", content: HOSTILE })],
    [call("read", { path: HOSTILE })],
    [call("ask_user", { question: HOSTILE, choices: [HOSTILE, "no"] })],
    [`${HOSTILE}\n\n${links}\n\n\`\`\`"><b>\n${HOSTILE}\n\`\`\``],
  );
  await t.see(".approval pre", HOSTILE);
  await t.click("Allow once");
  await t.see(".question h2", HOSTILE);
  await t.click(HOSTILE);
  await t.answered("good");
  for (const place of [".user", ".prose", ".prose pre", ".line.added", ".card .subject", ".plugin .fault"]) {
    await t.see(place, HOSTILE);
  }
  await t.see("#sessions a", "<img src=x");
  assert.equal(await t.page.locator("#injected, b, body script, img:not([src='icon.svg'])").count(), 0);
  assert.equal(await t.page.title(), "Wrench");
  const anchors = await t.page.$$eval(".prose a[href]", (all) => all.map((it) => `${it.protocol} ${it.rel}`));
  assert.deepEqual(new Set(anchors), new Set(["http: noreferrer"]));
});

check(
  "the keyboard alone completes commands, answers and moves about",
  { plugins: { guard: GUARD } },
  async (t) => {
    const { keyboard } = t.page;
    const focused = () => t.page.evaluate(() => document.activeElement.id);
    await keyboard.type("/ski");
    await t.see("#completions li", "/skin");
    await keyboard.type("n ph");
    await t.see("#completions li", "phosphor");
    await t.page.waitForFunction(() => document.querySelectorAll("#completions li").length === 1);
    await t.press("Tab");
    await t.press("Enter");
    await t.see(".printed", "Changed.");
    await t.press("ArrowUp");
    assert.equal(await t.page.inputValue("#prompt"), "/skin phosphor");

    const question = call("ask_user", { question: "Which?", choices: ["Red", "Blue"] });
    await t.say("Go", [call("write", { path: "a.txt", content: "" })], [question], ["Blue it is."]);
    await t.see(".approval");
    await keyboard.type("yes");
    assert.equal(await t.page.inputValue("#prompt"), "yes");
    assert.deepEqual(fs.readdirSync(t.work), []);
    await t.press("Shift+Tab");
    await t.press("y");
    await t.see(".question");
    await t.press("Shift+Tab");
    await t.press("2");
    await t.answered("Blue it is.");
    assert.match(t.requests.at(-1).messages.at(-1).content, /Blue/);
    assert.deepEqual(fs.readdirSync(t.work), ["a.txt"]);
    for (const [key, id] of [
      ["Control+k", "search"],
      ["Control+.", "filter"],
      ["Escape", "prompt"],
    ]) {
      await t.press(key);
      assert.equal(await focused(), id);
    }
  },
);

check("each session keeps its own history, mode and permissions", {}, async (t) => {
  await t.say("Apples", ["About apples."]);
  await t.answered("About apples.");
  const first = t.page.url();
  await t.page.selectOption("#permissions", "read-only");
  await t.say("/new");
  await t.see(".printed", "Started session");
  assert.notEqual(t.page.url(), first);
  await t.page.selectOption("#mode", "plan");
  await t.page.waitForSelector('#permissions[data-value="read-only"]');
  await t.say("Pears", ["About pears."]);
  await t.answered("About pears.");
  assert.match(t.requests[1].messages[0].content, /plan mode/);
  await t.page.fill("#search", "apples");
  await t.gone('#sessions a:has-text("Pears")');
  await t.page.click("#sessions a");
  await t.answered("About apples.");
  assert.equal(t.page.url(), first);
  assert.deepEqual(await t.texts(".user"), ["Apples"]);
  assert.deepEqual(
    [await t.page.inputValue("#mode"), await t.page.inputValue("#permissions")],
    ["", "read-only"],
  );
  await t.page.goto(`${t.url}#no-such-session`);
  await t.see(".notice", "could not be opened");
  await t.click("New session");
  await t.see("#welcome");
});

check("a command that takes history back takes it off the page", {}, async (t) => {
  await t.say("First", ["One."]);
  await t.answered("One.");
  await t.say("Second", ["Two."]);
  await t.answered("Two.");
  await t.say("/undo");
  await t.gone('.user:text-is("Second")');
  await t.see(".printed");
  assert.deepEqual(await t.texts(".user"), ["First", "/undo"]);
});

check("an image goes with a message, and another file is refused", {}, async (t) => {
  const buffer = await t.page.screenshot({ clip: { x: 0, y: 0, width: 40, height: 40 } });
  await t.page.setInputFiles("#files", [
    { name: "a.png", mimeType: "image/png", buffer },
    { name: "a.zip", mimeType: "application/zip", buffer },
  ]);
  await t.see(".notice", "a.zip is not attached");
  await t.see("#attachments img");
  await t.say("Look", ["Seen."]);
  await t.answered("Seen.");
  await t.see(".user img");
  assert.ok(JSON.stringify(t.requests[0]).includes(buffer.toString("base64")));
});

check(
  "it follows the system into the dark, unless told otherwise",
  { device: { colorScheme: "dark" } },
  async (t) => {
    await t.ground("rgb(22, 24, 28)");
    assert.equal(await t.css("body", "color"), "rgb(227, 229, 233)");
    await t.page.selectOption("#scheme", "light");
    await t.page.reload();
    await t.ground("rgb(253, 253, 252)");
  },
);

check(
  "at phone width everything fits, and the panes are drawers",
  { plugins: { guard: GUARD }, device: PHONE },
  async (t) => {
    const long = "long".repeat(40);
    const table = `| a | b |\n|---|---|\n| ${long} | ${long} |`;
    await t.say(long, [
      `${table}\n\n\`\`\`\n${long}\n\`\`\``,
      call("write", { path: long, content: `${long}\n`.repeat(99) }),
    ]);
    await t.see(".approval");
    await t.see(".approval .overflow");
    await t.see(".prose table");
    const outside = await t.page.$$eval("#scroller, main button, select, textarea, .ask input", (all) =>
      all
        .filter((it) => {
          const { left, right, bottom } = it.getBoundingClientRect();
          const overflows = it.id === "scroller" && it.scrollWidth > it.clientWidth;
          return !it.closest("#column") && (left < 0 || right > 360 || bottom > 740 || overflows);
        })
        .map((it) => it.id || it.textContent),
    );
    assert.deepEqual(outside, []);
    for (const [button, pane] of [
      ["Sessions", "#sidebar"],
      ["Plugins", "#panel"],
    ]) {
      await t.gone(pane);
      await t.click(button);
      await t.see(pane);
      await t.press("Escape");
      await t.gone(pane);
    }
  },
);

check("when Wrench goes away the page says so, and keeps the message", {}, async (t) => {
  t.wrench.kill();
  await t.see("#offline");
  await t.say("Anyone there?");
  await t.page.waitForFunction(() => document.getElementById("prompt").value === "Anyone there?");
});

check("only the token, the right Host and the right Origin get in", {}, async ({ url }) => {
  const visit = async (address, headers = {}) => {
    const method = address.endsWith("rpc") ? "POST" : "GET";
    const request = http.request(address, {
      method,
      headers: { "content-type": "application/json", ...headers },
    });
    const [response] = await once(
      request.end(method === "POST" ? '{"jsonrpc":"2.0","id":1,"method":"info"}' : ""),
      "response",
    );
    response.destroy();
    return response;
  };
  const { origin, hostname } = new URL(url);
  assert.equal(hostname, "127.0.0.1");
  for (const file of ["", "rpc", "events", "js/main.js"]) {
    const status = async (base, headers) => (await visit(base + file, headers)).statusCode;
    assert.equal(await status(url, { origin }), 200);
    assert.equal(await status(`${origin}/`), 404);
    assert.equal(await status(url.replace(/\/$/, "0/")), 404);
    assert.equal(await status(url, { host: "other.test" }), 403);
    assert.equal(await status(url, { origin: "http://other.test" }), 403);
    assert.equal(await status(url, { origin: "null" }), 403);
  }
  const policy = (await visit(url)).headers["content-security-policy"];
  assert.match(policy, /default-src 'none'.*script-src 'self';.*frame-ancestors 'none'/);
  assert.doesNotMatch(policy, /unsafe/);
});

const executablePath = process.env.PATH.split(path.delimiter)
  .map((folder) => path.join(folder, "chromium"))
  .find((file) => fs.existsSync(file));
assert.ok(binary, "usage: node tests/outside/web_page.mjs PATH_TO_WRENCH [PART_OF_A_NAME]");
assert.ok(executablePath, "there is no `chromium` on PATH; install it");
// Chromium's own sandbox does not start as root.
const browser = await chromium.launch({
  executablePath,
  args: FLAGS,
  chromiumSandbox: process.getuid() !== 0,
});
let [passed, failed] = [0, 0];
for (const { name, setup, body } of checks.filter(({ name }) => name.includes(only))) {
  try {
    await withWorld(browser, name, setup, body);
    passed++;
  } catch (error) {
    failed++;
    console.log(`FAILED ${name}\n${error.stack}\n`);
  }
}
await browser.close();
console.log(`${passed} passed, ${failed} failed`);
process.exit(failed || !passed ? 1 : 0);
