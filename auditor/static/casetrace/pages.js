// What the pages do in the browser, beyond htmx. Each behaviour is asked for by an attribute.

const root = document.documentElement;

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

on("click", "[data-menu]", (button) => (button.ariaExpanded = String(button.ariaExpanded !== "true")));
on("click", "[data-dismiss]", (button) => button.closest(".toast").remove());
on("click", "[data-back]", () => history.back());
on("click", "[data-copy]", (button) => navigator.clipboard.writeText(button.dataset.copy));
on("change", "form[data-instant]", (form) => form.requestSubmit());

on("click", "[data-theme-switch]", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  document.cookie = `theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

// A key presses, or moves to, the element that names it in aria-keyshortcuts.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") return document.activeElement.blur();
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=range])");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const element = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!element) return;
  event.preventDefault();
  if (element.matches("input, select, textarea")) element.focus();
  else element.click();
});

for (const failure of ["htmx:sendError", "htmx:responseError"]) {
  document.addEventListener(failure, () => {
    document.getElementById("toasts").replaceChildren(document.getElementById("unreachable").content.cloneNode(true));
  });
}

on("htmx:xhr:progress", "form:has(progress[data-upload])", (form, { detail }) => {
  const bar = form.querySelector("progress[data-upload]");
  Object.assign(bar, { max: detail.total || 1, value: detail.loaded, hidden: detail.loaded >= detail.total });
});

setTimeout(() => document.querySelectorAll(".toast:not(.error)").forEach((toast) => toast.remove()), 6000);
