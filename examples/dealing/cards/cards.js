// One module for two nodes: `node.id` says which one a step is.

function deal(node, port, { columns, rows }) {
  const hands = node.outputs.map(() => []);
  // The count goes on from batch to batch, so that each starts where the last one stopped.
  node.state.dealt ??= 0;
  for (const row of rows) hands[node.state.dealt++ % hands.length].push(row);
  hands.forEach((hand, position) => node.send(position, { columns, rows: hand }));
}

function gather(node, port, { columns, rows }) {
  const name = node.settings.column;
  const position = node.inputs.indexOf(port);
  node.send("out", {
    columns: [...columns, { name, type: "int64" }],
    rows: rows.map((row) => ({ ...row, [name]: position })),
  });
}

// A batch with no rows, so that the outputs have their columns even if no row comes.
export function input(node, port, columns) {
  batch(node, port, { columns, rows: [] });
}

export function batch(node, port, data) {
  ({ deal, gather })[node.id](node, port, data);
}
