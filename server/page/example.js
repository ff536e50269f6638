const SIDE_METERS = 4;
const MESH_COUNT = 10;

/** A square nylon net, as a table with one rope in each row. Its loose ends are the anchors. */
export function createExampleFile() {
  const offsets = Array.from(
    { length: MESH_COUNT - 1 },
    (_, index) => ((index + 1) * SIDE_METERS) / MESH_COUNT,
  );
  const ropes = offsets.flatMap((offset) => [
    [offset, 0, 0, offset, SIDE_METERS, 0],
    [0, offset, 0, SIDE_METERS, offset, 0],
  ]);
  const header = "x1_m,y1_m,z1_m,x2_m,y2_m,z2_m,diameter_mm,material";
  return new File([[header, ...ropes.map((rope) => [...rope, 12, "nylon"])].join("\n")], "example-net.csv");
}
