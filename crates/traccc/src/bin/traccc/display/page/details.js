// Builds the panel with the parameters and the hits of the selected track.

/** Creates an element. A string among `children` is inserted as text, never as HTML. @param {string} tag @param {(Node | string)[]} children */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {string[]} header @param {string[][]} rows */
function table(header, rows) {
  const row = (/** @type {string[]} */ cells, tag = "td") => element("tr", ...cells.map((cell) => element(tag, cell)));
  return element("table", row(header, "th"), ...rows.map((cells) => row(cells)));
}

/** @param {Path} path @returns {string[][]} */
function parameters({ fit, pt, momentum, charge }) {
  const row = (/** @type {string} */ name, /** @type {number} */ value, variance = NaN) =>
    [name, value.toPrecision(5), Number.isNaN(variance) ? "" : Math.sqrt(variance).toPrecision(2)];
  if (momentum) {
    const [px, py, pz] = momentum;
    return [row("pT, GeV", pt), row("η", Math.asinh(pz / pt)), row("φ", Math.atan2(py, px)), ["charge", `${charge}`, ""]];
  }
  if (!fit) return [["no fit", "", ""]];
  const offsets = data.onPlane ? ["u on the reference plane, mm", "v, mm"] : ["d0, mm", "z0, mm"];
  return [
    ...(data.onPlane ? [] : [row("pT, GeV", pt), row("η", -Math.log(Math.tan(fit[3] / 2)))]),
    ...[...offsets, "φ", "θ", "q/p, 1/GeV"].map((name, i) => row(name, fit[i], fit[5 + i])),
    ["χ² / ndf", `${fit[10].toFixed(1)} / ${fit[11]}`, ""],
  ];
}

/** @param {Path} path @returns {Point[]} */
function hitsOf(path) {
  return unpack(path.points).slice(-path.modules.length);
}

/** @param {?Path} path @returns {Node[]} */
function details(path) {
  if (!path) return [element("p", "Click a track for its parameters and hits.")];
  const name = { missed: "Missed particle", track: `Track ${path.id}` }[path.kind] ?? `Track ${path.id}: ${path.kind}`;
  const hits = hitsOf(path).map((hit, i) => [path.modules[i], ...hit.map((mm) => mm.toFixed(2))]);
  return [
    element("h2", name),
    table(["", "value", "error"], parameters(path)),
    table([`${hits.length} hits: module`, "x, mm", "y", "z"], hits),
  ];
}

