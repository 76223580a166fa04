/** What all the controls of a form are given. */

import { createContext } from "react";
import type { Problem } from "../api/drafts";
import type { Json } from "../api/json";
import type { Schema } from "../api/nodes";

export interface ControlProps<T = Json> {
  /** Its accessible name, which begins with those of the fields around it. */
  label: string;
  schema: Schema;
  value: T | undefined;
  /** Undefined unsets it. */
  onChange: (value: Json | undefined) => void;
  /** With trails that start at this value. */
  problems: Problem[];
}

/** `plain`: text is only text, and there are no templates. */
export const FormContext = createContext({ plain: false, readOnly: false });

/** The problems of one part, with trails that start there. */
export function under(problems: Problem[], key: string | number): Problem[] {
  return problems
    .filter(({ trail }) => trail.length > 0 && String(trail[0]) === String(key))
    .map((problem) => ({ ...problem, trail: problem.trail.slice(1) }));
}
