// Leads from a search straight to the page that it names, or to the cases if no page matches.
"use strict";
{
  const field = /** @type {HTMLInputElement} */ (document.querySelector("[name=q]"));
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-names]")]);
  const inCases = /** @type {HTMLAnchorElement} */ (document.getElementById("in-cases"));
  const follow = () => (inCases.search = new URLSearchParams({ q: field.value }).toString());

  const destination = () => {
    const typed = field.value.toLowerCase().replace(/[−–]/g, "-").replace(/[()"']/g, "").trim().replace(/\s+/g, "_");
    // People drop a code's sign, and the prefix of a name.
    const spellings = [typed, `-${typed}`, `cl_${typed}`, `cl${typed}`];
    const named = spellings.flatMap((name) => rows.filter((row) => row.dataset.names?.split(" ").includes(name)));
    const shown = rows.filter((row) => !row.hidden);
    const only = named[0] ?? (shown.length === 1 ? shown[0] : null);
    return typed && (only?.querySelector("a")?.href ?? (shown.length ? null : inCases.href));
  };

  follow();
  field.addEventListener("input", follow);
  field.form?.addEventListener("submit", () => (location.href = destination() || location.href));
  const wanted = destination();
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  if (wanted && arrival?.type !== "back_forward") location.replace(wanted);
}
