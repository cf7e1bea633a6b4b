"use strict";
// Sorts and filters each table. Only the visible rows are in the DOM, so a long table stays responsive.
const INITIAL_ROW_COUNT = 50, ROW_COUNT_INCREMENT = 1000, MIN_ROWS_FOR_FILTER = 25;
const compareText = new Intl.Collator(undefined, { numeric: true }).compare;
const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

function makeInteractive(container) {
  const table = container.querySelector("table"), body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  const entries = [...body.rows].map((row) => ({
    row, text: [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase(),
  }));
  let sortedEntries = entries, rowLimit = INITIAL_ROW_COUNT;

  const filter = createElement("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter rows" });
  const status = createElement("span", { role: "status" });
  const moreButton = createElement("button", { type: "button", textContent: "Show more" });
  if (entries.length >= MIN_ROWS_FOR_FILTER) {
    const footer = createElement("p", { className: "count" });
    footer.append(status, moreButton);
    container.before(filter);
    container.after(footer);
  }

  const renderRows = (maxRows = rowLimit) => {
    const words = filter.value.toLowerCase().split(/\s+/);
    const matching = sortedEntries.filter(({ text }) => words.every((word) => text.includes(word)));
    body.replaceChildren(...matching.slice(0, maxRows).map(({ row }) => row));
    const [visibleCount, matchCount] = [body.rows.length, matching.length].map((n) => n.toLocaleString("en"));
    status.textContent = `Showing ${visibleCount} of ${matchCount}` + (filter.value ? ` with "${filter.value}".` : ".");
    moreButton.hidden = matching.length <= rowLimit;
  };

  const sortBy = (heading) => {
    const getCell = ({ row }) => row.cells[heading.cellIndex];
    const numeric = entries.some((entry) => "key" in getCell(entry).dataset);
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
    const getSortKey = (cell) => (numeric ? Number(cell.dataset.key ?? -1) : cell.textContent);
    const compare = numeric ? (a, b) => a - b : compareText;
    sortedEntries = entries
      .map((entry) => [getSortKey(getCell(entry)), entry])
      .sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b)))
      .map(([, entry]) => entry);
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = descending ? "descending" : "ascending";
    renderRows();
  };

  for (const heading of headings) {
    const onclick = () => sortBy(heading);
    heading.replaceChildren(createElement("button", { type: "button", textContent: heading.textContent, onclick }));
  }
  filter.oninput = () => renderRows();
  moreButton.onclick = () => { rowLimit += ROW_COUNT_INCREMENT; renderRows(); };
  addEventListener("beforeprint", () => renderRows(Math.max(rowLimit, ROW_COUNT_INCREMENT)));
  addEventListener("afterprint", () => renderRows());
  renderRows();
  container.classList.add("live");
}

document.documentElement.classList.add("scripted");
addEventListener("DOMContentLoaded", () => document.querySelectorAll(".sortable").forEach(makeInteractive));
