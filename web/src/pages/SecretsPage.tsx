import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { mutate } from "swr";
import { call, useGet } from "../api/client";
import { IconButton } from "../ui/IconButton";
import { Awaiting, Empty } from "../ui/states";
import { DialogForm } from "./DialogForm";
import "./pages.css";

export function SecretsPage() {
  const { data, error } = useGet<{ names: string[] }>("/secrets");
  const [setting, setSetting] = useState<string>();
  const [deleting, setDeleting] = useState<string>();
  return (
    <div className="page">
      <header className="row">
        <h1 className="grow">Secrets</h1>
        <button type="button" className="primary" onClick={() => setSetting("")}>
          <Plus /> New secret
        </button>
      </header>
      <div className="muted">
        Values are stored encrypted and are never shown again. A <code>LEVADA_SECRET_NAME</code> variable of the server
        comes first, and is not listed here.
      </div>
      {!data ? (
        <Awaiting error={error} />
      ) : data.names.length ? (
        <SecretTable names={data.names} onReplace={setSetting} onDelete={setDeleting} />
      ) : (
        <div className="card">
          <Empty title="No secrets yet">Keep passwords and keys here, and out of your flow files.</Empty>
        </div>
      )}
      {setting !== undefined && (
        <SetSecret given={setting} names={data?.names ?? []} onClose={() => setSetting(undefined)} />
      )}
      {deleting && (
        <DialogForm
          title={`Delete ${deleting}?`}
          verb="Delete"
          action={() => change("DELETE", deleting)}
          onClose={() => setDeleting(undefined)}
        >
          Steps that use it will fail. Its value cannot be brought back.
        </DialogForm>
      )}
    </div>
  );
}

type ByName = (name: string) => void;

function SecretTable({ names, onReplace, onDelete }: { names: string[]; onReplace: ByName; onDelete: ByName }) {
  return (
    <table className="list card pages-table" aria-label="Secrets">
      <thead>
        <tr>
          <th>Name</th>
          <th>In a flow</th>
          <th style={{ width: 96 }} aria-label="Actions" />
        </tr>
      </thead>
      <tbody>
        {names.map((name) => (
          <tr key={name}>
            <td className="pages-name clipped">{name}</td>
            <td className="muted clipped">
              <code>{`{{ secret('${name}') }}`}</code>
            </td>
            <td>
              <div className="row pages-actions">
                <IconButton icon={Pencil} label={`Replace ${name}`} onClick={() => onReplace(name)} />
                <IconButton icon={Trash2} label={`Delete ${name}`} onClick={() => onDelete(name)} />
              </div>
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** With no name `given`, it asks for one. */
function SetSecret({ given, names, onClose }: { given: string; names: string[]; onClose: () => void }) {
  const [name, setName] = useState(given);
  const [value, setValue] = useState("");
  // The store ignores case, and takes "-" for "_".
  const taken = names.find((each) => each === name.trim().toLowerCase().replaceAll("-", "_"));
  async function save() {
    if (taken && !given)
      throw new Error(`There is a secret "${taken}" already. Replace it from the list, or choose another name.`);
    await change("PUT", name.trim(), { value });
  }
  return (
    <DialogForm title={given ? `Replace ${given}` : "New secret"} verb="Save" action={save} onClose={onClose}>
      {!given && (
        <label className="pages-field">
          Name
          <input
            required
            pattern=" *[A-Za-z_][\w\-]* *"
            title="Letters, digits, _ and -, from a letter or _"
            placeholder="slack_token"
            value={name}
            onChange={(event) => setName(event.target.value)}
          />
        </label>
      )}
      <label className="pages-field">
        Value
        {/* A password input would drop the line breaks of a key. */}
        <textarea
          required
          className="pages-secret"
          rows={3}
          autoComplete="off"
          spellCheck={false}
          value={value}
          onChange={(event) => setValue(event.target.value)}
        />
      </label>
      {value !== value.trim() && (
        <div className="pages-wary">It starts or ends with a space or a line break, which will be kept.</div>
      )}
    </DialogForm>
  );
}

async function change(method: string, name: string, body?: { value: string }) {
  await call(method, `/secrets/${encodeURIComponent(name)}`, body);
  await mutate("/secrets");
}
