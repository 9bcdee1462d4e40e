// The case × device matrix. Filtering works on the data, and rows are made a batch at a time.
"use strict";

/**
 * @typedef {{status: string, brief: string, detail: string, varies: boolean, unregistered: boolean, death: ?string}} Cell
 * @typedef {object} Row
 * @property {string} id
 * @property {string} page
 * @property {?string} function The one that the case is about
 * @property {string} about
 * @property {string[]} functions
 * @property {string} rules
 * @property {number[]} cells
 * @property {(?number)[]} answers Equal for equal answers, and null for none
 * @typedef {{status: string, symbol: string, label: string}} LegendEntry
 * @typedef {{legend: LegendEntry[], violations: string[], cells: Cell[], rows: Row[]}} Matrix
 */
{
  const BATCH = 50;
  const data = /** @type {Matrix} */ (Reflect.get(window, "MATRIX"));
  const legend = Object.fromEntries(data.legend.map((entry) => [entry.status, entry]));
  const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
  const form = /** @type {HTMLFormElement} */ (byId("filters"));
  const table = /** @type {HTMLTableElement} */ (byId("matrix"));
  const [viewport, more, count, ignored] = ["viewport", "more", "count", "ignored"].map(byId);
  const body = table.tBodies[0];
  const headings = [...table.querySelectorAll(".subject")];
  const devices = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name=device]")]);
  const differences = /** @type {HTMLInputElement} */ (form.querySelector("[name=differences]"));
  const fields = /** @type {(HTMLInputElement | HTMLSelectElement)[]} */ ([...form.querySelectorAll("[name]:not([type=checkbox])")]);
  const rowTexts = data.rows.map((row) =>
    [row.id, row.function ?? "", row.about, `${row.functions.join(" ")} ${row.rules}`].map((text) => text.toLowerCase()),
  );
  // The answer that a cell shows is a closer match than one that only its tooltip has.
  const cellTexts = [data.cells.map((cell) => cell.brief), data.cells.map((cell) => cell.detail)].map((texts) =>
    texts.map((text) => text.toLowerCase()),
  );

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
    const title = cell.detail ? `${label}: ${cell.detail}` : label;
    // The row's own link leads to the same page, so the keyboard need not stop at each cell.
    const properties = { className: `cell ${cell.status}`, href: row.page, title, tabIndex: -1 };
    return make("td", {}, make("a", properties, mark, ` ${cell.brief}${cell.varies ? "~" : ""}`));
  };

  /** @param {Row} row */
  const makeRow = (row) => {
    const title = row.function ? [make("code", {}, row.function), `: ${row.about}`] : [row.about];
    const heading = make("th", { scope: "row" }, make("a", { href: row.page }, ...title), make("small", { className: "id" }, row.id));
    // Cells that look alike may differ in a later line.
    const answered = columns.filter((column) => row.answers[column] !== null);
    const looks = (/** @type {number} */ column) => `${data.cells[row.cells[column]].status} ${data.cells[row.cells[column]].brief}`;
    if (differences.checked && new Set(answered.map(looks)).size < new Set(answered.map((column) => row.answers[column])).size) {
      for (const column of answered) {
        const name = devices[column].parentElement?.textContent?.trim();
        heading.append(make("small", { className: "line" }, `${name}: ${data.cells[row.cells[column]].detail}`));
      }
    }
    return make("tr", {}, heading, ...columns.map((column) => makeCell(row, data.cells[row.cells[column]])));
  };

  /** @param {number} rows */
  const showUpTo = (rows) => {
    body.append(...matching.slice(body.rows.length, rows).map(makeRow));
    more.hidden = body.rows.length >= matching.length;
  };

  /** @param {Cell} cell @param {string} verdict */
  const hasVerdict = (cell, verdict) => {
    if (verdict === "violation") return data.violations.includes(cell.status);
    return verdict === "unregistered" ? cell.unregistered : [cell.status, cell.death].includes(verdict);
  };

  /** The matching rows, the closest first. @param {URLSearchParams} filter */
  const select = (filter) => {
    const [query, verdict, name] = ["q", "verdict", "function"].map((key) => filter.get(key));
    const score = searchFor(query ?? "");
    const scored = data.rows.map((row, index) => {
      const shown = columns.map((column) => row.cells[column]);
      const passes =
        (!name || row.functions.includes(name)) &&
        (!verdict || shown.some((cell) => hasVerdict(data.cells[cell], verdict))) &&
        (!differences.checked || new Set(columns.flatMap((column) => row.answers[column] ?? [])).size > 1);
      const answers = () => cellTexts.map((texts) => [...new Set(shown)].map((cell) => texts[cell]).join("\n"));
      return { row, closeness: passes ? (query ? score([...rowTexts[index], ...answers()]) : 1) : 0 };
    });
    return scored.filter((one) => one.closeness).sort((a, b) => b.closeness - a.closeness).map((one) => one.row);
  };

  const currentFilter = () => {
    const filter = new URLSearchParams(fields.filter((field) => field.value).map((field) => [field.name, field.value]));
    const chosen = devices.filter((device) => device.checked);
    if (devices.some((device) => device.checked !== device.defaultChecked)) chosen.forEach((device) => filter.append("device", device.value));
    if (differences.checked) filter.set("differences", "1");
    return filter;
  };

  const describeResult = () => {
    if (!columns.length) return "Choose a device.";
    if (differences.checked && columns.length < 2) return "Choose two devices or more to see their differences.";
    if (!matching.length) return `None of the ${data.rows.length} cases matches. Try fewer words, or clear the filters.`;
    return `${matching.length} of ${data.rows.length} cases`;
  };

  const refresh = () => {
    columns = devices.flatMap((device, column) => (device.checked ? [column] : []));
    headings.forEach((heading, column) => heading.toggleAttribute("hidden", !columns.includes(column)));
    table.style.setProperty("--columns", String(Math.max(columns.length, 1)));
    matching = columns.length ? select(currentFilter()) : [];
    count.textContent = describeResult();
    body.replaceChildren();
    viewport.scrollTop = 0;
    showUpTo(BATCH);
  };

  const readAddress = () => {
    const filter = new URLSearchParams(location.search);
    // A vendor's page stands for all its recordings. With none named, each product's newest release is shown.
    const isNamed = (/** @type {HTMLInputElement} */ device, /** @type {string} */ name) => [device.value, device.dataset.vendor, "all"].includes(name);
    const named = devices.filter((device) => filter.getAll("device").some((name) => isNamed(device, name)));
    devices.forEach((device) => (device.checked = named.length ? named.includes(device) : device.defaultChecked));
    differences.checked = filter.has("differences");
    fields.forEach((field) => (field.value = filter.get(field.name) ?? ""));
    const unknown = [...filter].filter(([key, value]) => {
      if (key === "device") return value && !devices.some((device) => isNamed(device, value));
      return key !== "differences" && fields.find((field) => field.name === key)?.value !== value;
    });
    for (const field of fields) if ("selectedIndex" in field && field.selectedIndex < 0) field.selectedIndex = 0;
    ignored.textContent = unknown.map(([key, value]) => `Ignored the unknown filter ${key}=${value}.`).join(" ");
    ignored.hidden = !unknown.length;
  };

  const onChange = () => {
    refresh();
    ignored.hidden = true;
    const address = new URL(location.href);
    address.search = currentFilter().toString();
    history.replaceState(null, "", address);
  };

  form.addEventListener("input", onChange);
  // The event comes before the fields are cleared.
  form.addEventListener("reset", () => setTimeout(onChange));
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const [id, checked] of Object.entries({ "all-devices": true, "no-devices": false, "newest-devices": null })) {
    byId(id).addEventListener("click", () => {
      devices.forEach((device) => (device.checked = checked ?? device.defaultChecked));
      onChange();
    });
  }
  // Rows come only when asked for. If scrolling made them, the keyboard would never get past the table.
  more.addEventListener("click", () => {
    const first = body.rows.length;
    showUpTo(first + 4 * BATCH);
    body.rows[first]?.querySelector("a")?.focus();
  });
  // A page that was opened from a folder is loaded anew on Back, so its entry in the history keeps the place.
  viewport.addEventListener("click", () => {
    history.replaceState({ rows: body.rows.length, top: viewport.scrollTop, left: viewport.scrollLeft }, "");
  });

  readAddress();
  refresh();
  if (history.state) {
    showUpTo(history.state.rows);
    viewport.scrollTo(history.state.left, history.state.top);
  }
}
