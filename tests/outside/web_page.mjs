// Drives the web profile in headless Chromium, against a scripted model on loopback.
// Usage: node tests/outside/web_page.mjs PATH_TO_WRENCH
// With WEB_SCREENSHOTS set to a folder, it leaves there a picture of how each check ended.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { runInBrowser } from "./browser.mjs";
import { call, check, gate, GUARD } from "./checks.mjs";

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const HOSTILE = `<img src=x onerror="document.title='run'"><script>document.title='run'</script><b id="injected">`;
const WORDCOUNT = example("wordcount");

const plugin = (body) =>
  `return { inject = { "ui", "commands", "tools" }, apply = function(ctx)\n${body}\nend }`;
const PICKER = plugin(`
  local items = { { label = "apple", detail = "quite crisp" }, { label = "pear", detail = "ripe" }, { label = [[${HOSTILE}]] } }
  for number = 4, 5000 do items[number] = { label = "seed " .. number } end
  local function preview(item) return { { { text = "About " .. item.label, style = "accent" } } } end
  local function pick(many)
    local picked = ctx.ui.pick({ title = "Which fruit?", items = items, many = many, selected = 2, preview = preview })
    local labels = {}
    for _, item in (if many then picked else { picked }) or {} do table.insert(labels, item.label) end
    return "Picked [" .. table.concat(labels, ", ") .. "]"
  end
  ctx.commands.register({ name = "one", description = "One", run = function() ctx.ui.print(pick(false)) end })
  ctx.commands.register({ name = "some", description = "Some", run = function() ctx.ui.print(pick(true)) end })
  ctx.tools.register({ name = "fruit", description = "Asks", read_only = true, run = function() return pick(false) end })`);
const SELECTED = '.picker [aria-selected="true"]';

function example(name) {
  return fs.readFileSync(new URL(`../../examples/${name}.luau`, import.meta.url), "utf8");
}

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

check("stopping a turn hands back the messages that were queued", {}, async (t) => {
  await t.say("Start", ["Started.", gate()]);
  await t.see(".prose", "Started.");
  await t.page.fill("#prompt", "Afterwards");
  await Promise.all([
    t.page.waitForResponse((it) => it.request().postData()?.includes("Afterwards")),
    t.press("Alt+Enter"),
  ]);
  await t.press("Escape");
  await t.gone("#unsent .user");
  assert.equal(await t.page.inputValue("#prompt"), "Afterwards");
});

check("a new plugin is announced until the panel is opened", {}, async (t) => {
  await t.see(".plugin");
  await t.click("Close the plugins");
  t.plugin("mine", "return { apply = function() end }");
  await t.see("#news");
  await t.press("Control+.");
  await t.gone("#news");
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
    await t.see(`${row} dd`, "read: {workspace}");
    await t.answered("Three words.");
    await t.click("Source");
    await t.see("#source", "ctx.tools.register");
    await t.press("Escape");
    await t.click("Detach");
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
    await t.page.frames()[1].waitForLoadState();
    assert.equal(
      await frame.locator("table").evaluate((it) => getComputedStyle(it).borderCollapse),
      "collapse",
    );

    const page = (render) => `return { inject = { "ui" }, apply = function(ctx)
	ctx.ui.page({ name = "calls", title = "Calls", render = function() ${render} end }) end }`;
    t.plugin("page", page(`return [[<p>quiet</p><script>document.body.textContent = "run"</script>]]`));
    await t.see("#page iframe[srcdoc*=quiet]");
    await frame.getByText("quiet").waitFor();
    assert.equal(await t.page.getAttribute("#page iframe", "sandbox"), "allow-same-origin");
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
    for (const _ of ["after sending", "after emptying the box"]) {
      await t.press("ArrowUp");
      assert.equal(await t.page.inputValue("#prompt"), "/skin phosphor");
      await t.page.fill("#prompt", "");
    }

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

check("a picker filters, previews and outlasts a reload", { plugins: { picker: PICKER } }, async (t) => {
  await t.say("/one");
  for (const _ of ["at first", "after a reload"]) {
    await t.see(SELECTED, "pear");
    await t.see(".preview", "About pear");
    await t.see(".picker input:focus");
    await t.press("ArrowDown");
    await t.see(".preview", HOSTILE);
    assert.equal(await t.page.locator("#injected").count(), 0);
    await t.page.reload();
  }
  await t.see(".picker input:focus");
  await t.press("PageUp");
  await t.press("ArrowUp");
  await t.see(SELECTED, "seed 5000");
  await t.page.keyboard.type("zz");
  await t.see(".picker", "Nothing fits");
  await t.press("Enter");
  await t.page.fill(".picker input", "quite");
  await t.press("Enter");
  await t.see(".printed", "Picked [apple]");
  await t.see("#prompt:focus");

  await t.say("/some");
  await t.see(".picker input:focus");
  await t.press("Space");
  await t.page.fill(".picker input", "sd 4321");
  await t.press("Tab");
  await t.page.fill(".picker input", "");
  await t.page.getByRole("option", { name: "apple" }).click();
  await t.click("Pick");
  await t.see(".printed", "Picked [apple, pear, seed 4321]");

  await t.say("/one");
  await t.see(".picker input:focus");
  await t.press("Escape");
  await t.see(".printed", "Picked []");
});

check(
  "a picker leaves a draft its keys, and goes with its turn",
  { plugins: { picker: PICKER } },
  async (t) => {
    const pause = gate();
    await t.say("Ask me", [pause, call("fruit", {})]);
    await t.page.fill("#prompt", "half a");
    pause.open();
    await t.see(".picker");
    await t.page.keyboard.type(" thought");
    assert.equal(await t.page.inputValue("#prompt"), "half a thought");
    await t.press("Shift+Tab");
    await t.see(".picker input:focus");
    await t.click("Stop");
    await t.gone(".picker");
  },
);

check("the page follows what a picked command does, even after a reload", {}, async (t) => {
  t.plugin(
    "switch",
    `return { inject = { "ui", "commands", "agents" }, permissions = { steer = true },
    apply = function(ctx)
      ctx.commands.register({ name = "switch", description = "Switches", run = function(_, agent)
        local item = ctx.ui.pick({ title = "What?", items = { { label = "model" }, { label = "history" }, { label = "session" } } })
        if item.label == "model" then agent.set_model(agent.model .. "-next")
        elseif item.label == "history" then agent.rewind(agent.messages()[1].seq)
        else ctx.ui.focus(ctx.agents.open({})) end
      end })
    end }`,
  );
  await t.see('.plugin[data-id="switch"][data-state="active"]');
  await t.say("First", ["One."]);
  await t.answered("One.");
  async function pick(name) {
    await t.say("/switch");
    await t.see(".picker");
    await t.page.reload();
    await t.see(".picker input:focus");
    await t.page.getByRole("option", { name, exact: true }).click();
    await t.gone(".picker");
  }
  await pick("model");
  await t.see("#model", "scripted-next");
  await pick("history");
  await t.gone('.prose:has-text("One.")');
  const first = t.page.url();
  await pick("session");
  await t.page.waitForURL((url) => url.href !== first);
});

check(
  "panels follow their plugins, their session and the width",
  { plugins: { guard: GUARD } },
  async (t) => {
    t.plugin(
      "broken",
      plugin('ctx.ui.panel({ name = "broken", draw = function() error("no lines today") end })'),
    );
    t.plugin(
      "tally",
      plugin(`local counts = {}
    ctx.commands.register({ name = "count", description = "Counts", run = function(_, agent)
      counts[agent.id] = (counts[agent.id] or 0) + 1
    end })
    ctx.ui.panel({ name = "tally", draw = function(agent) return "Count " .. (counts[agent.id] or 0) end })
    ctx.ui.panel({ name = "styles", place = "below", draw = function(_, width)
      return { { { text = [[${HOSTILE}]], style = "bold #ff8800 on-error url(x) panels" } }, string.rep("=", width) }
    end })`),
    );
    await t.see("#above", "Count 0");
    await t.see(".notice", "no lines today");
    await t.see("#below", HOSTILE);
    // A panel may be drawn anew at any time, so all is read at once.
    await t.page.waitForFunction(() => {
      const span = document.querySelector('#below span[class="bold"]');
      const style = span && getComputedStyle(span);
      return style?.color === "rgb(255, 136, 0)" && style.backgroundColor === "rgb(189, 44, 38)";
    });
    await t.say("/count");
    await t.see("#above", "Count 1");
    await t.page.reload();
    await t.see("#above", "Count 1");
    await t.click("New session");
    await t.see("#above", "Count 0");

    await t.page.setViewportSize({ width: 390, height: 740 });
    await t.page.waitForFunction(() => {
      const rule = document.querySelector("#below div:last-child span");
      const spare = rule ? rule.parentElement.clientWidth - rule.offsetWidth : -1;
      return innerWidth === 390 && spare >= 0 && spare < 20;
    });
    await t.say("Write", [call("write", { path: "a.txt", content: "" })], ["Written."]);
    await t.see(".approval");
    await t.gone('#above [aria-label="tally"]');
    await t.click("Allow once");
    await t.see('#above [aria-label="tally"]');
    t.plugin("tally", plugin(""));
    await t.gone('#above [aria-label="tally"]');
    await t.gone('#below [aria-label="styles"]');
  },
);

check("a running call shows the end of its output", {}, async (t) => {
  const command = "seq 20; until [ -e go ]; do sleep 0.05; done";
  await t.say("Count", [call("bash", { command })], ["Counted."]);
  await t.see(".card .tail", "20");
  await t.page.reload();
  await t.see(".card .tail", "20");
  assert.deepEqual(await t.texts(".card .tail"), ["13\n14\n15\n16\n17\n18\n19\n20"]);
  fs.writeFileSync(path.join(t.work, "go"), "");
  await t.answered("Counted.");
  await t.gone(".card .tail");
});

check("when Wrench goes away the page says so, and keeps the message", {}, async (t) => {
  t.wrench.kill();
  await t.see("#offline");
  await t.say("Anyone there?");
  await t.page.waitForFunction(() => document.getElementById("prompt").value === "Anyone there?");
});

await runInBrowser();
