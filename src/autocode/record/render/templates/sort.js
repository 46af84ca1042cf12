const body = document.querySelector(".batch tbody");
const headers = [...document.querySelectorAll(".batch thead th")];
const collator = new Intl.Collator("en", { numeric: true });
// An empty cell is not a number, and sorts as text.
const compare = (a, b) => (a && b && Number(a) - Number(b)) || collator.compare(a, b);

for (const [column, header] of headers.entries()) {
  header.querySelector("button").addEventListener("click", () => {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const keyed = [...body.rows].map((row) => [row.cells[column].dataset.order ?? row.cells[column].textContent, row]);
    keyed.sort((a, b) => sign * compare(a[0], b[0]));
    body.replaceChildren();
    keyed.forEach(([, row]) => body.append(row));
  });
}
