// Buttons that save or copy a block of text on the page, which spares the report a second file for each.
"use strict";
for (const control of document.querySelectorAll("[data-source]")) {
  const source = /** @type {HTMLElement} */ (document.getElementById(control.getAttribute("data-source") ?? ""));
  const whole = source.textContent ?? "";
  // A bug report holds its program in a fence.
  const text = control.hasAttribute("data-part") ? (/^(`{3,})c\n([^]*?\n)\1$/m.exec(whole)?.[2] ?? "") : whole;
  if (control instanceof HTMLAnchorElement) {
    control.href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  } else {
    control.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(text);
        control.textContent = "Copied";
      } catch {
        // A page served over plain HTTP may not use the clipboard.
        getSelection()?.selectAllChildren(source);
        control.textContent = "Selected: now copy it";
      }
    });
  }
  control.removeAttribute("hidden");
}
