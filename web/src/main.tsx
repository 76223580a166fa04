import { createRoot } from "react-dom/client";
import "./ui/theme.css";
import "./ui/controls.css";
import { App } from "./App";

createRoot(document.getElementById("root") as HTMLElement).render(<App />);
