// Offers the reproducer as a file, which spares the report a second copy of every one.
"use strict";
{
  const link = /** @type {HTMLAnchorElement} */ (document.getElementById("download"));
  const source = document.getElementById("source")?.textContent ?? "";
  link.href = URL.createObjectURL(new Blob([source], { type: "text/x-c" }));
  link.hidden = false;
}
