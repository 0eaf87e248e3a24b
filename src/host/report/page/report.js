"use strict";
const table = document.getElementById("students");
const search = document.getElementById("search");
const dialog = document.querySelector("dialog");
const rows = [...table.tBodies[0].rows];
const normalizeText = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const names = rows.map((row) => normalizeText(row.cells[0].textContent));
const collator = new Intl.Collator(undefined, { numeric: true });
let selectedFailure = null;

function filterRows() {
  const query = normalizeText(search.value.trim());
  const failure = selectedFailure ? ` ${selectedFailure.dataset.failure} ` : "";
  rows.forEach((row, index) => {
    row.hidden = !names[index].includes(query) || !row.dataset.failures.includes(failure);
  });
  const matchCount = rows.filter((row) => !row.hidden).length;
  const suffix = selectedFailure ? ", with the failure selected above" : "";
  document.getElementById("match-count").value =
    matchCount < rows.length ? `${matchCount} of ${rows.length}${suffix}` : "";
}

function sortRows(heading) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const keyedRows = rows.map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, value: Number(cell.dataset.value ?? 0), text: cell.textContent };
  });
  keyedRows.sort((a, b) => direction * (a.value - b.value || collator.compare(a.text, b.text)));
  // The rows are detached first, because moving them within the document takes quadratic time.
  table.tBodies[0].replaceChildren();
  for (const { row } of keyedRows) table.tBodies[0].append(row);
}

function openStudentDialog(row) {
  dialog.lastChild.innerHTML = document.getElementById(`student-${row.dataset.student}`).textContent;
  dialog.showModal();
  dialog.scrollTop = 0;
}

function toggleFailureFilter(row) {
  selectedFailure?.classList.remove("selected");
  selectedFailure = selectedFailure === row ? null : row;
  selectedFailure?.classList.add("selected");
  filterRows();
}

search.addEventListener("input", filterRows);
document.addEventListener("click", ({ target }) => {
  if (target === dialog) dialog.close();
  else if (target.closest("th")) sortRows(target.closest("th"));
  else if (target.closest("[data-student]")) openStudentDialog(target.closest("tr"));
  else if (target.closest("[data-failure]")) toggleFailureFilter(target.closest("tr"));
});
