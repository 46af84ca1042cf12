import { defineConfig } from "@playwright/test";

// The old and the new code run side by side, so each gets a port of its own.
const port = 4100 + Number(process.env.AUTOCODE_SLOT ?? 0);

export default defineConfig({
  testDir: "e2e",
  expect: { timeout: 2000 },
  use: { baseURL: `http://127.0.0.1:${port}`, viewport: { width: 800, height: 500 } },
  // A server that is already running shows your working tree, and not the tree under test.
  webServer: { command: "npm start", env: { PORT: String(port) }, port, reuseExistingServer: false },
});
