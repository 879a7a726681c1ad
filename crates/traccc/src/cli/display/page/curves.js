// Turns the points of tracks into lines that can be drawn. Lengths are in mm unless stated otherwise.

/** @typedef {[number, number, number]} Point */
/**
 * @typedef {object} Path A track, or a particle that was missed.
 * @property {string} kind `track`, `found`, `duplicate`, `fake` or `missed`.
 * @property {?number} pt The transverse momentum in GeV, or null if the fit failed.
 * @property {number} curvature The signed curvature in 1/mm, positive for an anticlockwise turn.
 * @property {number[]} points The x, y and z of each point, in µm.
 * @property {string[]} modules The module of each hit. The hits are the last of the points.
 * @property {string} id
 * @property {(?number)[]} [measurements] The `measurement_id` of each hit.
 * @property {(?(?number[])[])[]} [residuals] For each hit and local axis, the unbiased residual in µm and its pull.
 * @property {?number[]} [vertex] The `vertex_id` of the track's primary vertex, and its weight there.
 * @property {?number[]} [fit] The five perigee parameters, their variances, χ² and its degrees of freedom.
 * @property {Point} [momentum]
 * @property {number} [charge]
 * @property {number} [pdg]
 * @property {?number[]} [perigee] The true d0 and z0.
 * @property {?string} [cut] The cut of the acceptance that a missed particle fails.
 * @property {string} [stage] The stage that lost it.
 * @property {(?number)[]} [progress] Its merged and its missing clusters, its seeds, and its hits on a candidate.
 * @property {Point[]} line
 */
/**
 * @typedef {Record<string, any>} Vertex The columns of a vertex's row, with its `kind`, its `point` and its `tracks`.
 */

/** The maximum angle that the track may turn by within one drawn segment, in rad. */
const MAX_TURN = 0.04;

/** Converts a flat list of coordinates in µm to points in mm. @param {number[]} microns @returns {Point[]} */
function unpack(microns) {
  const points = [];
  for (let i = 0; i < microns.length; i += 3) {
    points.push([microns[i] / 1000, microns[i + 1] / 1000, microns[i + 2] / 1000]);
  }
  return points;
}

/**
 * Returns arcs of a helix from each point to the next, so that the line passes through its hits in any field.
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
      const fraction = step / steps;
      const length = (chord * Math.sin(fraction * halfTurn)) / Math.sin(halfTurn);
      const angle = direction + (fraction - 1) * halfTurn;
      line.push([x + length * Math.cos(angle), y + length * Math.sin(angle), z + fraction * (to[2] - z)]);
    }
    line.push(to);
  }
  return line;
}

/** Returns the two ends of each segment of `line`. @param {Point[]} line @returns {Point[]} */
function segments(line) {
  return line.slice(1).flatMap((point, i) => [line[i], point]);
}

