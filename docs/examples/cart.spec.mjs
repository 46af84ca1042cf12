import { expect, test } from "@playwright/test";

test("the cart shows its total", async ({ page }, { outputDir }) => {
  await page.goto("/cart");
  // The picture comes before the assertion, which fails on the old code.
  await page.screenshot({ path: `${process.env.AUTOCODE_ARTIFACTS ?? outputDir}/cart.png` });
  await expect(page.getByRole("status")).toHaveText("Total: $5");
});
