import { useState } from "react";
import { useLocation } from "wouter";
import { call, useGet } from "../api/client";
import type { FlowFile } from "../api/files";
import { links } from "../links";
import { Alert } from "../ui/states";
import { DialogForm } from "./DialogForm";

const BLANK = { name: "", description: "An empty canvas." };

export function NewFlow({ onClose }: { onClose: () => void }) {
  const [, navigate] = useLocation();
  const examples = useGet<(typeof BLANK)[]>("/examples");
  const [name, setName] = useState("");
  const [example, setExample] = useState("");
  async function create() {
    const made = await call<FlowFile>("POST", "/files", { name: name.trim(), example: example || undefined });
    navigate(links.editor(made.file));
  }
  return (
    <DialogForm title="New flow" verb="Create" action={create} onClose={onClose}>
      <label className="pages-field">
        Name
        <input required placeholder="daily-report" value={name} onChange={(event) => setName(event.target.value)} />
      </label>
      <div className="pages-field" role="radiogroup" aria-label="Start from">
        Start from
        {[BLANK, ...(examples.data ?? [])].map((each) => (
          <label key={each.name} className="row card pages-starter">
            <input type="radio" name="example" checked={each.name === example} onChange={() => setExample(each.name)} />
            <span>
              <span className="pages-name">{each.name || "Blank"}</span>
              <span className="pages-note">{each.description}</span>
            </span>
          </label>
        ))}
      </div>
      {examples.error && <Alert>The examples cannot be listed: {examples.error.message}</Alert>}
    </DialogForm>
  );
}
