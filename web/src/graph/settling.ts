/**
 * Each keystroke in the editor makes new cards and wires, of which nearly all say what they said.
 * The function given puts the earlier objects in their place, so that React Flow passes over them.
 */
export function settler<T extends { id: string }>(): (made: T[]) => T[] {
  let known = new Map<string, T>();
  let last: T[] = [];
  return (made) => {
    const earlier = known;
    known = new Map();
    const settled = made.map((each) => {
      const text = JSON.stringify(each);
      const same = earlier.get(text) ?? each;
      known.set(text, same);
      return same;
    });
    if (settled.length !== last.length || settled.some((each, at) => each !== last[at])) last = settled;
    return last;
  };
}
