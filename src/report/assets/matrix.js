// The case × device matrix. Filtering works on the data, and rows are made a batch at a time as they scroll into view.
"use strict";

/**
 * @typedef {{status: string, brief: string, detail: string, answered: boolean, varies: boolean, unregistered: boolean}} Cell
 * @typedef {{id: string, page: string, about: string, functions: string[], rules: string, cells: number[]}} Row
 * @typedef {{status: string, symbol: string, label: string}} LegendEntry
 * @typedef {{legend: LegendEntry[], violations: string[], cells: Cell[], rows: Row[]}} Matrix
 */
{
  const BATCH = 30;
  const data = /** @type {Matrix} */ (Reflect.get(window, "MATRIX"));
  const legend = Object.fromEntries(data.legend.map((entry) => [entry.status, entry]));
  const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
  const form = /** @type {HTMLFormElement} */ (byId("filters"));
  const table = /** @type {HTMLTableElement} */ (byId("matrix"));
  const [viewport, more, count] = ["viewport", "more", "count"].map(byId);
  const headings = [...table.querySelectorAll(".subject")];
  const fields = /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ ([...form.querySelectorAll("[name]")]);
  const devices = /** @type {HTMLSelectElement} */ (form.elements.namedItem("device"));
  const rowText = data.rows.map((row) => [row.id, row.about, row.rules, ...row.functions].join(" ").toLowerCase());
  const cellText = data.cells.map((cell) => cell.detail.toLowerCase());

  /** @type {Row[]} */
  let matching = [];
  /** @type {number[]} */
  let columns = [];

  /** @param {string} tag @param {object} properties @param {(Node | string)[]} children */
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };

  /** @param {Row} row @param {Cell} cell */
  const makeCell = (row, cell) => {
    const { symbol, label } = legend[cell.status];
    const mark = make("b", { role: "img", ariaLabel: label }, symbol);
    const text = ` ${cell.brief}${cell.unregistered ? "*" : ""}${cell.varies ? "~" : ""}`;
    const title = cell.detail ? `${label}: ${cell.detail}` : label;
    // The row's own link leads to the same page, so the keyboard need not stop at each cell.
    const link = make("a", { className: `cell ${cell.status}`, href: row.page, title, tabIndex: -1 }, mark, text);
    return make("td", {}, link);
  };

  /** @param {Row} row */
  const makeRow = (row) => {
    const link = make("a", { className: "id", href: row.page }, row.id);
    const heading = make("th", { scope: "row" }, link, make("small", {}, row.about));
    return make("tr", {}, heading, ...columns.map((column) => makeCell(row, data.cells[row.cells[column]])));
  };

  const showMore = () => {
    const body = table.tBodies[0];
    body.append(...matching.slice(body.rows.length, body.rows.length + BATCH).map(makeRow));
    more.hidden = body.rows.length >= matching.length;
    // Watching anew reports at once if the end is still in view.
    endWatcher.unobserve(more);
    endWatcher.observe(more);
  };

  const nearEnd = { root: viewport, rootMargin: "300px" };
  const endWatcher = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && showMore(), nearEnd);

  /** @param {Cell} cell @param {string} verdict */
  const hasVerdict = (cell, verdict) => {
    if (verdict === "violation") return data.violations.includes(cell.status);
    return verdict === "unregistered" ? cell.unregistered : cell.status === verdict;
  };

  /** @param {URLSearchParams} filter @returns {(row: Row, index: number) => boolean} */
  const matcher = (filter) => {
    const words = (filter.get("q") ?? "").toLowerCase().replaceAll("−", "-").split(/\s+/);
    const [verdict, name, differences] = ["verdict", "function", "differences"].map((key) => filter.get(key));
    return (row, index) => {
      const shown = columns.map((column) => row.cells[column]);
      return (
        (!name || row.functions.includes(name)) &&
        (!verdict || shown.some((cell) => hasVerdict(data.cells[cell], verdict))) &&
        (!differences || new Set(shown.filter((cell) => data.cells[cell].answered)).size > 1) &&
        words.every((word) => rowText[index].includes(word) || shown.some((cell) => cellText[cell].includes(word)))
      );
    };
  };

  const currentFilter = () => {
    const set = fields.filter((field) => field.value && field.matches(":not([type=checkbox]), :checked"));
    return new URLSearchParams(set.map((field) => [field.name, field.value]));
  };

  const refresh = () => {
    columns = devices.selectedOptions[0]?.dataset.columns?.split(" ").map(Number) ?? [...headings.keys()];
    headings.forEach((heading, column) => heading.toggleAttribute("hidden", !columns.includes(column)));
    matching = data.rows.filter(matcher(currentFilter()));
    count.textContent = `${matching.length} of ${data.rows.length} cases`;
    table.tBodies[0].replaceChildren();
    viewport.scrollTop = 0;
    showMore();
  };

  const readAddress = () => {
    const filter = new URLSearchParams(location.search);
    for (const field of fields) {
      if ("checked" in field && field.type === "checkbox") field.checked = filter.has(field.name);
      else field.value = filter.get(field.name) ?? "";
      if ("selectedIndex" in field && field.selectedIndex < 0) field.selectedIndex = 0;
    }
  };

  const onChange = () => {
    refresh();
    const address = new URL(location.href);
    address.search = currentFilter().toString();
    history.replaceState(null, "", address);
  };

  form.addEventListener("input", onChange);
  // The event comes before the fields are cleared.
  form.addEventListener("reset", () => setTimeout(onChange));
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", showMore);
  readAddress();
  refresh();
}
