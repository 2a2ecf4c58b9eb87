const THEME = "dagjudge-theme";

/** The page follows the system's setting until this switches it. The browser keeps the choice. */
export function switchTheme(): void {
  const { dataset } = document.documentElement;
  const now =
    dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = now === "dark" ? "light" : "dark";
  try {
    localStorage.setItem(THEME, dataset.theme);
  } catch {
    // A sandboxed page has no storage, so it forgets.
  }
}

export function restoreTheme(): void {
  try {
    const theme = localStorage.getItem(THEME);
    if (theme) document.documentElement.dataset.theme = theme;
  } catch {
    // As above.
  }
}

/** Whether a key press belongs to a field, so that it is no shortcut. */
export const isTyping = ({ target }: Event): boolean =>
  target instanceof Element &&
  target.matches("input:not([type=checkbox]), textarea, select, [contenteditable]");

/** In a narrow window an opened case hides the list, and so must take over its focus. */
export function followIntoDetail(section: HTMLElement): void {
  if (!section.querySelector(".narrow")) return;
  requestAnimationFrame(() => {
    section.scrollIntoView();
    section.querySelector<HTMLElement>(".reading")?.focus({ preventScroll: true });
  });
}
