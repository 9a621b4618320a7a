// Marks each table or equation that is wider than the page, so that nobody takes its first columns for the whole.
const watcher = new ResizeObserver((changes) => {
  for (const { target } of changes) target.classList.toggle("wide", target.scrollWidth > target.clientWidth + 1);
});
for (const box of document.querySelectorAll(".scrolls, .pst-scrollable-table-container, .output:has(table), div.math")) {
  watcher.observe(box);
}

// On a narrow screen a figure shrinks. A tap gives it back its own size.
for (const figure of document.querySelectorAll("img.figure")) figure.onclick = () => figure.classList.toggle("zoomed");

// Paper is white, whatever the screen's theme.
const root = document.documentElement.dataset;
let theme;
addEventListener("beforeprint", () => ([theme, root.theme] = [root.theme, "light"]));
addEventListener("afterprint", () => (root.theme = theme));
