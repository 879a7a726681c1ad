// Draws with WebGL. Points are uploaded to the GPU once, and each frame only sets the camera.

/** @typedef {{colour: string, opacity: number, size?: number}} Style A style with a size draws dots, and one without draws lines. */
/** @typedef {{buffer: WebGLBuffer, count: number}} Shape */

const VERTEX_SHADER = `
  attribute vec3 point;
  uniform vec4 right, up;
  uniform vec2 centre, scale;
  uniform float size;
  void main() {
    vec4 place = vec4(point, length(point.xy));
    gl_Position = vec4((vec2(dot(right, place), dot(up, place)) - centre) * scale, 0, 1);
    gl_PointSize = size;
  }`;
const FRAGMENT_SHADER = `
  uniform mediump vec4 colour;
  void main() { gl_FragColor = colour; }`;

class Painter {
  /** @param {WebGLRenderingContext} gl */
  constructor(gl) {
    const program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    gl.useProgram(program);
    gl.enableVertexAttribArray(0);
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.clearColor(0.051, 0.067, 0.09, 1);
    this.gl = gl;
    const names = ["right", "up", "centre", "scale", "size", "colour"];
    this.uniforms = Object.fromEntries(names.map((name) => [name, gl.getUniformLocation(program, name)]));
  }

  /** Uploads points to the GPU. @param {Point[]} points @param {Shape} [old] A shape whose buffer is reused. @returns {Shape} */
  store(points, old) {
    const [gl, buffer] = [this.gl, old?.buffer ?? this.gl.createBuffer()];
    const numbers = new Float32Array(3 * points.length);
    points.forEach((point, i) => numbers.set(point, 3 * i));
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, numbers, gl.STATIC_DRAW);
    return { buffer, count: points.length };
  }

  /** Clears the canvas, and sets the camera for a new frame. @param {Camera} camera */
  begin(camera) {
    const { gl, uniforms } = this;
    const [width, height] = camera.size.map((side) => Math.round(side * devicePixelRatio));
    if (gl.canvas.width !== width || gl.canvas.height !== height) Object.assign(gl.canvas, { width, height });
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.uniform4fv(uniforms.right, camera.axes[0]);
    gl.uniform4fv(uniforms.up, camera.axes[1]);
    gl.uniform2fv(uniforms.centre, camera.centre);
    gl.uniform2fv(uniforms.scale, camera.size.map((side) => (2 * camera.scale) / side));
  }

  /** @param {Shape} shape @param {Style} style @param {number} count The number of points to draw, from the first. */
  draw(shape, style, count = shape.count) {
    const { gl, uniforms } = this;
    const colour = [1, 3, 5].map((i) => parseInt(style.colour.slice(i, i + 2), 16) / 255);
    gl.uniform4f(uniforms.colour, ...colour, style.opacity);
    gl.uniform1f(uniforms.size, (style.size ?? 1) * devicePixelRatio);
    gl.bindBuffer(gl.ARRAY_BUFFER, shape.buffer);
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
    if (count > 0) gl.drawArrays(style.size ? gl.POINTS : gl.LINES, 0, count);
  }
}

