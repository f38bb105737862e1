// Runs checks against the web profile in headless Chromium.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { chromium } from "playwright-core";
import { run, withWrench } from "./checks.mjs";

const PATIENCE = 20_000;
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

async function visit(browser, { name, setup: { device }, body }, { work, model, plugin, start }) {
  const wrench = start();
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...device });
  const page = await context.newPage();
  try {
    const [line] = await Promise.race([once(readline.createInterface(wrench.stdout), "line"), wrench.ended]);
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
  }
}

export async function runInBrowser() {
  const executablePath = process.env.PATH.split(path.delimiter)
    .map((folder) => path.join(folder, "chromium"))
    .find((file) => fs.existsSync(file));
  assert.ok(executablePath, "there is no `chromium` on PATH; install it");
  // Chromium's own sandbox does not start as root.
  const browser = await chromium.launch({
    executablePath,
    args: FLAGS,
    chromiumSandbox: process.getuid() !== 0,
  });
  await run((one) => withWrench("web", one.setup, (world) => visit(browser, one, world)));
  await browser.close();
}
