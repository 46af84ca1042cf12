// Opens a page in Chromium and prints what a reader finds there, at first and after each step.
// A step tabs to the control whose text starts with some words, and presses Enter.
// Arguments: node_modules, Chromium, the page, the window's width, and the words of each step.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [modules, executablePath, file, width, ...steps] = process.argv.slice(2);
const { chromium } = createRequire(`${modules}/`)("playwright-core");
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: Number(width), height: 740 } });
const seen = { requests: [], errors: [], backgrounds: [], states: [] };
page.on("request", (request) => seen.requests.push(request.url()));
page.on("dialog", (dialog) => seen.errors.push(dialog.message()) && dialog.dismiss());
page.on("console", (message) => seen.errors.push(message.text()));
page.on("pageerror", (error) => seen.errors.push(error.message));
await page.goto(pathToFileURL(file).href, { timeout: 0 });

for (const colorScheme of ["dark", "light"]) {
  await page.emulateMedia({ colorScheme });
  seen.backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
}

function state() {
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
  const isOnScreen = (element) => element.getBoundingClientRect().top >= -1 && element.getBoundingClientRect().top < innerHeight;
  return {
    headings: shown("h1").map((heading) => heading.innerText),
    rows: shown("tbody th code").map((cell) => cell.textContent),
    target: shown(":target").filter(isOnScreen).map((element) => element.innerText).join(),
    pictures: shown("img").map((image) => [image.alt, image.naturalWidth]),
    overflows: document.documentElement.scrollWidth > innerWidth,
  };
}

async function note() {
  seen.states.push(await page.evaluate(state));
  await page.screenshot({ path: `${file}.${seen.states.length}.png` });
}

await note();
const focused = () => page.evaluate(() => (document.activeElement === document.body ? "" : document.activeElement.textContent));
for (const words of steps) {
  for (let presses = 0; !(await focused()).startsWith(words); presses++) {
    if (presses > 200) throw new Error(`Nothing on the page starts with "${words}".`);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
  await note();
}
console.log(JSON.stringify(seen));
await browser.close();
