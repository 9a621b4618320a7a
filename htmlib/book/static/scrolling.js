// Marks each table that is wider than the page, so that nobody takes its first columns for the whole.
const watcher = new ResizeObserver((changes) => {
  for (const { target } of changes) target.classList.toggle("wide", target.scrollWidth > target.clientWidth + 1);
});
for (const box of document.querySelectorAll(".scrolls, .pst-scrollable-table-container, .output:has(table)")) {
  watcher.observe(box);
}
