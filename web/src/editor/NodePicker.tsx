import { type KeyboardEvent, useEffect, useId, useState } from "react";
import { type NodeEntry, useNodes } from "../api/nodes";
import { categoryOf } from "../graph/categories";
import { Dialog } from "../ui/Dialog";
import { Awaiting, Empty } from "../ui/states";
import { search } from "./searching";
import "./picker.css";

/** What most flows are made of comes first. */
const LEADING = ["control", "data", "files"];

export function NodePicker({ onPick, onClose }: { onPick: (node: NodeEntry) => void; onClose: () => void }) {
  const nodes = [...useNodes().values()];
  const [{ query, category, active }, setChoice] = useState({ query: "", category: "", active: 0 });
  const byCategory = Map.groupBy(
    nodes.toSorted((one, other) => rank(one) - rank(other)),
    (node) => node.category,
  );
  const found = search(byCategory.get(category) ?? [...byCategory.values()].flat(), query);
  const list = useId();
  useEffect(() => {
    document.getElementById(`${list}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [list, active, query, category]);

  function press(event: KeyboardEvent) {
    const step = { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
    if (step === undefined || !found[active]) return;
    event.preventDefault();
    if (step) setChoice({ query, category, active: (active + step + found.length) % found.length });
    else onPick(found[active]);
  }

  return (
    <Dialog title="Add a step" onClose={onClose}>
      <input
        role="combobox"
        aria-label="Search nodes"
        aria-expanded
        aria-controls={list}
        aria-activedescendant={`${list}-${active}`}
        placeholder={`Search ${nodes.length} nodes by name, or by what they do`}
        value={query}
        onChange={(event) => setChoice({ query: event.target.value, category: "", active: 0 })}
        onKeyDown={press}
      />
      <div className="editor-picker">
        <div className="editor-categories" role="group" aria-label="Categories">
          {["", ...byCategory.keys()].map((name) => (
            <button
              key={name}
              type="button"
              aria-pressed={name === category}
              onClick={() => setChoice({ query, category: name, active: 0 })}
            >
              {name ? categoryOf(name).title : "All"}
              <span className="muted">{(byCategory.get(name) ?? nodes).length}</span>
            </button>
          ))}
        </div>
        <div className="editor-nodes" id={list} role="listbox" aria-label="Nodes">
          {found.map((node, at) => (
            <Option key={node.type} id={`${list}-${at}`} node={node} isActive={at === active} onPick={onPick} />
          ))}
          {!found.length && (nodes.length ? <Empty title="No node matches">Try fewer words.</Empty> : <Awaiting />)}
        </div>
      </div>
    </Dialog>
  );
}

function rank({ category }: NodeEntry): number {
  return [...LEADING, category].indexOf(category);
}

function Option(props: { id: string; node: NodeEntry; isActive: boolean; onPick: (node: NodeEntry) => void }) {
  const { id, node, isActive, onPick } = props;
  const { icon: Icon, colour } = categoryOf(node.category);
  return (
    <div id={id} role="option" aria-label={node.type} aria-selected={isActive} onClick={() => onPick(node)}>
      <span className="editor-node-icon" style={{ color: colour }}>
        <Icon />
      </span>
      <div className="grow">
        <strong>{node.type}</strong>
        <div className="muted clipped" title={node.summary}>
          {node.summary.replaceAll("`", "")}
        </div>
      </div>
      {node.effect === "write" && <small className="muted">writes</small>}
    </div>
  );
}
