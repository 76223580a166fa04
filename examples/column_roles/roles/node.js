// Grows a row of settings for each input column, and writes the rows as the columns' metadata.

const isMeasure = (type) => /^(double|float|decimal)/.test(type);

export function input(node, port, columns) {
  const chosen = new Map(node.settings.columns.map((row) => [row.name, row]));
  const rows = columns.map(({ name, type }) => {
    return chosen.get(name) ?? { name, role: isMeasure(type) ? "Measure" : "Detail", unit: "" };
  });
  for (const name of chosen.keys()) {
    if (name && !rows.some((row) => row.name === name)) node.log(`The input has no "${name}", so its row is dropped.`);
  }
  if (JSON.stringify(rows) !== JSON.stringify(node.settings.columns)) {
    node.changeSettings({ column_count: rows.length, columns: rows });
  }

  node.state.columns = columns.map((column, position) => {
    const { role, unit } = rows[position];
    return { ...column, metadata: { ...column.metadata, Role: role, ...(unit && { Unit: unit }) } };
  });
  // Sent now, so that an input with no rows has its columns marked too.
  node.send("rows", { columns: node.state.columns, rows: [] });
}

export function batch(node, port, { rows }) {
  node.send("rows", { columns: node.state.columns, rows });
}

export function finish(node) {
  node.send("legend", node.settings.columns);
}
