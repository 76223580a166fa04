import type { Carried, Ports } from "../api/steps";

export interface Side {
  of: "inputs" | "outputs";
  name: string;
}

/** The chosen side if one is, and otherwise the main output, or the input of a step that gave nothing. */
export function sideOf(ports: Ports, chosen?: Side): Side | undefined {
  const output = "out" in ports.outputs ? "out" : Object.keys(ports.outputs)[0];
  const input = Object.keys(ports.inputs ?? {})[0];
  return chosen ?? (output ? { of: "outputs", name: output } : input ? { of: "inputs", name: input } : undefined);
}

export function carriedAt(ports: Ports, side?: Side): Carried | undefined {
  return side && ports[side.of]?.[side.name];
}

export function PortPicker({ ports, side, onPick }: { ports: Ports; side?: Side; onPick: (side: Side) => void }) {
  return (["inputs", "outputs"] as const).map((of) => {
    const carried = Object.entries(ports[of] ?? {});
    const label = of === "inputs" ? "Input" : "Output";
    return (
      carried.length > 0 && (
        <div key={of} className="row" role="group" aria-label={label}>
          <span className="muted">{label}</span>
          <div className="data-switch">
            {carried.map(([name, value]) => (
              <button
                key={name}
                type="button"
                aria-pressed={side?.of === of && side.name === name}
                onClick={() => onPick({ of, name })}
              >
                {name} {"total" in value && <small>{value.total.toLocaleString("en")}</small>}
              </button>
            ))}
          </div>
        </div>
      )
    );
  });
}
