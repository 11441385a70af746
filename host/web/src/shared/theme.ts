import { stored } from "./stored";

export type Theme = "system" | "light" | "dark";

export const theme = stored<Theme>("theme", "system");

theme.subscribe((value) => {
  document.documentElement.dataset.theme = value;
});
