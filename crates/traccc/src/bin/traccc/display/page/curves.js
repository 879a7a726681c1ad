// From the points of the data to lines. All lengths here are in mm.

/** @typedef {[number, number, number]} Point */
/**
 * @typedef {object} Path A track, or a particle that was missed.
 * @property {string} kind
 * @property {?number} pt GeV; null if its fit failed.
 * @property {number} curvature 1/mm, and positive if it turns anticlockwise.
 * @property {number[]} points µm.
 * @property {string[]} modules Of its last points.
 * @property {string} [id]
 * @property {?number[]} [fit] Five parameters, their variances, χ² and its degrees of freedom.
 * @property {Point} [momentum]
 * @property {number} [charge]
 * @property {Point[]} line
 */

/** The most that one segment may turn by, in rad. */
const MAX_TURN = 0.04;

/** @param {number[]} microns @returns {Point[]} */
function unpack(microns) {
  const points = [];
  for (let i = 0; i < microns.length; i += 3) {
    points.push([microns[i] / 1000, microns[i + 1] / 1000, microns[i + 2] / 1000]);
  }
  return points;
}

/**
 * Pieces of a helix from each point to the next, so the line meets its hits in any field.
 * @param {Point[]} points @param {number} curvature @returns {Point[]}
 */
function helixThrough(points, curvature) {
  const line = points.slice(0, 1);
  for (let i = 1; i < points.length; i++) {
    const [[x, y, z], to] = [points[i - 1], points[i]];
    const [chord, direction] = [Math.hypot(to[0] - x, to[1] - y), Math.atan2(to[1] - y, to[0] - x)];
    const halfTurn = Math.asin(Math.max(-1, Math.min(1, 0.5 * curvature * chord)));
    const steps = Math.ceil((2 * Math.abs(halfTurn)) / MAX_TURN);
    for (let step = 1; step < steps; step++) {
      const share = step / steps;
      const length = (chord * Math.sin(share * halfTurn)) / Math.sin(halfTurn);
      const angle = direction + (share - 1) * halfTurn;
      line.push([x + length * Math.cos(angle), y + length * Math.sin(angle), z + share * (to[2] - z)]);
    }
    line.push(to);
  }
  return line;
}

/** The two ends of each segment of `line`. @param {Point[]} line @returns {Point[]} */
function segments(line) {
  return line.slice(1).flatMap((point, i) => [line[i], point]);
}

