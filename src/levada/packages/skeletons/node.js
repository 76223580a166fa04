// Each function is optional. There are also input(node, port, columns) and end(node, port).

function settings(node) {
  node.state.seen ??= 0;
}

// A table comes in batches, and node.state lasts from one to the next.
function batch(node, port, data) {
  const first = node.settings.first_number + node.state.seen;
  node.send(0, data.rows.map((row, index) => ({ ...row, number: first + index })));
  node.state.seen += data.rows.length;
}

function finish(node) {
  node.log(`numbered ${node.state.seen} rows`);
}
