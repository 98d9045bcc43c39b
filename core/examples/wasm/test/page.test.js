// Needs Chromium: the program that CHROMIUM names, or /usr/bin/chromium.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { get_encoding } from "tiktoken";

test("the page shows tiktoken's ids as they are typed, and the text stays text", async (context) => {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
  context.after(() => browser.close());
  const page = await browser.newPage();
  await page.route("**", (route) => {
    const file = new URL(`../dist${new URL(route.request().url()).pathname}`, import.meta.url);
    return route.fulfill({ path: fileURLToPath(file) });
  });
  await page.goto("http://localhost/index.html");
  await page.getByText("0 tokens").waitFor();

  let typed = "";
  for (const more of ["Hello, wor", "ld!\n  <img src=x> &amp;", " 龘龘 🙂 नमस्ते"]) {
    await page.getByRole("textbox").pressSequentially(more);
    typed += more;
    const expected = get_encoding("cl100k_base").encode_ordinary(typed);
    const titles = await page.locator("#tokens *").evaluateAll((spans) => spans.map((span) => span.title));
    assert.equal(titles.join(" "), expected.join(" "));
    assert.equal(await page.locator("#tokens").textContent(), typed);
    assert.equal(await page.getByRole("status").textContent(), `${expected.length} tokens`);
  }
});
