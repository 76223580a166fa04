export function App() {
  return <h1>Levada</h1>;
}
