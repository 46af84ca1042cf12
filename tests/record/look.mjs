// Opens a page in Chromium and prints what a reader would find there. Arguments: node_modules, Chromium, the page.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [modules, executablePath, file] = process.argv.slice(2);
const { chromium } = createRequire(`${modules}/`)("playwright-core");
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 360, height: 740 } });
const seen = { requests: [], errors: [], backgrounds: [] };
page.on("request", (request) => seen.requests.push(request.url()));
page.on("dialog", (dialog) => seen.errors.push(dialog.message()) && dialog.dismiss());
page.on("console", (message) => seen.errors.push(message.text()));
page.on("pageerror", (error) => seen.errors.push(error.message));
await page.goto(pathToFileURL(file).href, { timeout: 0 });

for (const colorScheme of ["light", "dark"]) {
  await page.emulateMedia({ colorScheme });
  seen.backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
}
seen.heading = await page.innerText("h1");
const ids = () => page.evaluate(() => [...document.querySelectorAll("tbody th code")].map((cell) => cell.textContent));
seen.rows = (await ids()).length;

const focused = () => page.evaluate(() => document.activeElement.textContent);
for (let presses = 0; presses < 100 && !(await focused()).startsWith(process.env.PRESS); presses++) {
  await page.keyboard.press("Tab");
}
seen.afterPresses = [];
for (let presses = 0; presses < 2; presses++) {
  await page.keyboard.press("Enter");
  const open = await page.evaluate(() => document.activeElement.closest("details")?.open);
  const overflows = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  seen.afterPresses.push({ open, overflows, first: (await ids()).slice(0, 3) });
}
console.log(JSON.stringify(seen));
await browser.close();
