// A model's regions, from the server's square grid. A cell is a byte: 8 x certainty + class.

import { state } from "./state.js";

function paint(cells, side) {
  const colours = state.palette.map(({ colour }) =>
    [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16)),
  );
  const pixels = new ImageData(side, side);
  cells.forEach((cell, i) => {
    pixels.data.set(colours[cell & 7], 4 * i);
    pixels.data[4 * i + 3] = 16 + 1.7 * (cell >> 3);
  });
  const image = Object.assign(document.createElement("canvas"), { width: side, height: side });
  image.getContext("2d").putImageData(pixels, 0, 0);
  return image;
}

/** The borders between classes, in the unit square. Each corner where four cells meet adds a piece. */
function trace(cells, side) {
  const border = new Path2D();
  const label = (row, column) => cells[row * side + column] & 7;
  for (let y = 1; y < side; y++) {
    for (let x = 1; x < side; x++) {
      const ends = [];
      if (label(y - 1, x - 1) !== label(y - 1, x)) ends.push([x, y - 0.5]);
      if (label(y, x - 1) !== label(y, x)) ends.push([x, y + 0.5]);
      if (label(y - 1, x - 1) !== label(y, x - 1)) ends.push([x - 0.5, y]);
      if (label(y - 1, x) !== label(y, x)) ends.push([x + 0.5, y]);
      const [fromX, fromY] = ends.length === 2 ? ends.pop() : [x, y];
      for (const [toX, toY] of ends) {
        border.moveTo(fromX / side, fromY / side);
        border.lineTo(toX / side, toY / side);
      }
    }
  }
  return border;
}

export function decodeRegions(encoded) {
  const cells = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  const side = Math.sqrt(cells.length);
  return { image: paint(cells, side), border: trace(cells, side) };
}
