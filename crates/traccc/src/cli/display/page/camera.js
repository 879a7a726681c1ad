// Projects points from the detector's frame onto the canvas.

/** @type {Record<string, number[]>} The coordinates that run to the right and up, in each view along an axis. */
const SIDE_VIEWS = { xy: [0, 1], zx: [2, 0], zy: [2, 1] };

class Camera {
  /**
   * @param {{r: number, z: number, low: Point, high: Point}} extent The detector's outer radius and half-length,
   * and the corners of the box around it, in mm.
   */
  constructor(extent) {
    this.extent = extent;
    this.size = [1, 1];
    this.show("xy");
  }

  /** Switches to a view, and resets the zoom and the rotation. @param {string} view `xy`, `zx`, `zy`, `rz` or `space`. */
  show(view) {
    this.view = view;
    this.zoom = 1;
    this.centre = [0, view === "rz" ? this.extent.r / 2 : 0];
    if (view in SIDE_VIEWS) this.centre = SIDE_VIEWS[view].map((i) => (this.extent.low[i] + this.extent.high[i]) / 2);
    [this.yaw, this.pitch] = [0.9, 0.3];
  }

  /** The scale of the view, in pixels per mm. */
  get scale() {
    const { r, z, low, high } = this.extent;
    const sides = SIDE_VIEWS[this.view]?.map((i) => Math.max(1, high[i] - low[i]));
    const spans = sides ?? { rz: [2 * z, r], space: [1.8 * Math.hypot(r, z), 3 * r] }[this.view];
    return 0.94 * this.zoom * Math.min(this.size[0] / spans[0], this.size[1] / spans[1]);
  }

  /** The canvas's right and up directions, as coefficients of x, y, z and r. @returns {number[][]} */
  get axes() {
    if (this.view in SIDE_VIEWS) return SIDE_VIEWS[this.view].map((i) => [0, 1, 2, 3].map((j) => Number(i === j)));
    if (this.view === "rz") return [[0, 0, 1, 0], [0, 0, 0, 1]];
    const [yaw, tilt] = [this.yaw, Math.sin(this.pitch)];
    return [
      [Math.cos(yaw), 0, Math.sin(yaw), 0],
      [Math.sin(yaw) * tilt, Math.cos(this.pitch), -Math.cos(yaw) * tilt, 0],
    ];
  }

  /** @returns {(point: Point) => number[]} A function from a point to its pixel, counted from the upper left corner. */
  projection() {
    const { axes, scale, centre, size } = this;
    return ([x, y, z]) => {
      const r = Math.hypot(x, y);
      const along = (/** @type {number} */ i) =>
        scale * (axes[i][0] * x + axes[i][1] * y + axes[i][2] * z + axes[i][3] * r - centre[i]);
      return [size[0] / 2 + along(0), size[1] / 2 - along(1)];
    };
  }

  /** @param {number} right The drag to the right, in pixels. @param {number} down The drag downwards, in pixels. */
  move(right, down) {
    this.centre = [this.centre[0] - right / this.scale, this.centre[1] + down / this.scale];
  }

  /** @param {number} right The drag to the right, in pixels. @param {number} down The drag downwards, in pixels. */
  turn(right, down) {
    this.yaw += right / 200;
    this.pitch = Math.max(-1.5, Math.min(1.5, this.pitch + down / 200));
  }

  /** Zooms by `factor`, and keeps the point under `pixel` fixed. @param {number} factor @param {number[]} pixel */
  magnify(factor, pixel = this.size.map((side) => side / 2)) {
    const [right, down] = [pixel[0] - this.size[0] / 2, pixel[1] - this.size[1] / 2];
    this.move(-right, -down);
    this.zoom = Math.max(0.2, Math.min(2e4, this.zoom * factor));
    this.move(right, down);
  }
}

/** Returns the distance from `pixel` to the nearest segment of `line`, in pixels. @param {number[]} pixel @param {number[][]} line */
function distance([x, y], line) {
  let minDistance = Infinity;
  for (let i = 1; i < line.length; i++) {
    const [ax, ay] = line[i - 1];
    const [dx, dy] = [line[i][0] - ax, line[i][1] - ay];
    const fraction = Math.max(0, Math.min(1, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy) || 0));
    minDistance = Math.min(minDistance, Math.hypot(ax + fraction * dx - x, ay + fraction * dy - y));
  }
  return minDistance;
}

