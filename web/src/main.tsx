import { createRoot } from "react-dom/client";
import "./ui/theme.css";
import "./ui/controls.css";
import { keepsDigits } from "./api/json";
import { App } from "./App";
import { Empty } from "./ui/states";

const refusal = (
  <Empty title="This browser is too old for the canvas">
    It would round long numbers in your flows and data, as it lacks JSON.rawJSON. Update it, or use a current Chrome,
    Edge or Firefox.
  </Empty>
);

createRoot(document.getElementById("root") as HTMLElement).render(keepsDigits() ? <App /> : refusal);
