import { Moon, Sun, SunMoon } from "lucide-react";
import { useLayoutEffect, useState } from "react";
import { IconButton } from "../ui/IconButton";

const KEY = "levada.theme";
const THEMES = {
  system: { icon: SunMoon, next: "dark" },
  dark: { icon: Moon, next: "light" },
  light: { icon: Sun, next: "system" },
} as const;
type Theme = keyof typeof THEMES;

export function ThemeSwitch() {
  const [theme, setTheme] = useState(kept);
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  const { icon, next } = THEMES[theme];
  function change() {
    localStorage.setItem(KEY, next);
    setTheme(next);
  }
  return <IconButton icon={icon} label={`Theme: ${theme}. Switch to ${next}`} onClick={change} />;
}

function kept(): Theme {
  const theme = localStorage.getItem(KEY);
  return theme === "dark" || theme === "light" ? theme : "system";
}
