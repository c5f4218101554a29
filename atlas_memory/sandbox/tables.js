// Runs in the script's context. For a call of `mem`, it reads the columns of a table from tables.py, and gives
// a function that answers as Python would, or with undefined to leave the call to Python.
// Each answer is a new object. Numbers are kept in typed arrays, which lie outside the script's heap.
({
  get(column) {
    const records = column("record");
    const byId = new Map();
    column("id").forEach((id, row) => byId.set(id, records[row]));
    return (id) => (byId.has(id) ? JSON.parse(byId.get(id)) : undefined);
  },

  relations(column) {
    const ID_DIGITS = 12;
    const [entities, names, kinds, more] = ["entities", "names", "kinds", "more"].map((name) => column(name));
    const [from, to, kind, line, cell] = ["from", "to", "kind", "line", "cell"].map((name) => column(name, Int32Array));
    const ids = column("id", Float64Array);
    const places = new Map();
    entities.forEach((id, place) => places.set(id, place));

    // The rows at one end of each entity, as linked lists in the table's order.
    function listsBy(end) {
      const first = new Int32Array(entities.length).fill(-1);
      const next = new Int32Array(end.length);
      for (let row = end.length - 1; row >= 0; row--) {
        next[row] = first[end[row]];
        first[end[row]] = row;
      }
      return { first, next };
    }

    function record(row) {
      const [type, confidence] = kinds[kind[row]];
      const id = ids[row].toString(16).padStart(ID_DIGITS, "0");
      const found = { id, from_id: entities[from[row]], to_id: entities[to[row]], type, confidence };
      if (line[row]) found.line = line[row];
      if (cell[row]) found.cell = cell[row];
      const sites = line[row] ? [[cell[row], line[row]], ...JSON.parse(more[row] || "[]")] : [];
      found.lines = sites.map((site) => site[1]);
      if (cell[row]) found.cells = sites.map((site) => site[0]);
      found.from_name = names[from[row]];
      found.to_name = names[to[row]];
      return found;
    }

    const comesLast = (row) => kinds[kind[row]][2];
    const [leaving, arriving] = [listsBy(from), listsBy(to)];
    const sides = new Map([["out", [leaving]], ["in", [arriving]], ["both", [leaving, arriving]]]);
    return (id, direction) => {
      const [place, lists] = [places.get(id), sides.get(direction ?? "both")];
      if (place === undefined || !lists) return undefined;
      const rows = new Set(); // a function that calls itself is on both lists
      for (const { first, next } of lists) for (let row = first[place]; row >= 0; row = next[row]) rows.add(row);
      return [...rows].sort((a, b) => comesLast(a) - comesLast(b)).map(record);
    };
  },
});
