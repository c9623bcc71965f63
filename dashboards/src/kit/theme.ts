import { Store, useStore } from "./store";

export type Theme = "light" | "dark";

const key = "halite.theme";
const systemDark = matchMedia("(prefers-color-scheme: dark)");
const theme = new Store<Theme>("light");

function apply() {
  const chosen = localStorage.getItem(key);
  const value = (chosen ? chosen === "dark" : systemDark.matches) ? "dark" : "light";
  document.documentElement.dataset.theme = value;
  theme.set(value);
}

systemDark.addEventListener("change", apply);
apply();

export function useTheme(): Theme {
  return useStore(theme);
}

export function chooseTheme(value: Theme) {
  localStorage.setItem(key, value);
  apply();
}

/** The value of a CSS variable such as "--muted", for drawing on a canvas. */
export function cssVariable(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}
