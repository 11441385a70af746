import { type Locale, locale } from "./locale";
import { common } from "./strings";
import { type Theme, theme } from "./theme";

const THEMES: Theme[] = ["system", "light", "dark"];

export function Preferences() {
  return (
    <div class="preferences">
      <select
        aria-label={common.language}
        value={locale.value}
        onChange={(event) => (locale.value = event.currentTarget.value as Locale)}
      >
        <option value="en">English</option>
        <option value="zh">中文</option>
      </select>
      <select
        aria-label={common.theme}
        value={theme.value}
        onChange={(event) => (theme.value = event.currentTarget.value as Theme)}
      >
        {THEMES.map((name) => (
          <option key={name} value={name}>
            {common[name]}
          </option>
        ))}
      </select>
    </div>
  );
}
