// Builds the panel that describes the selected track, particle or vertex.

/** Creates an element. A string among `children` is inserted as text, never as HTML. @param {string} tag @param {(Node | string)[]} children */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {string[]} header @param {(Node | string)[][]} rows */
function table(header, rows) {
  const row = (/** @type {(Node | string)[]} */ cells, tag = "td") => element("tr", ...cells.map((cell) => element(tag, cell)));
  return element("table", row(header, "th"), ...rows.map((cells) => row(cells)));
}

/** Returns a button that selects `item`. @param {string} text @param {Path | Vertex} item */
function link(text, item) {
  return Object.assign(element("button", text), { onclick: () => choose(item) });
}

/** @param {string} name @param {number} value @param {number} [variance] @returns {string[]} */
function valueRow(name, value, variance) {
  return [name, value.toPrecision(5), variance === undefined ? "" : Math.sqrt(variance).toPrecision(2)];
}

/** @param {Path} path @returns {Point[]} */
function hitsOf(path) {
  return unpack(path.points).slice(-path.modules.length);
}

/** @param {Path} path @returns {Node} */
function positions(path) {
  const hits = hitsOf(path).map((hit, i) => [path.modules[i], ...hit.map((mm) => mm.toFixed(2))]);
  return table([`${hits.length} hits: module`, "x, mm", "y", "z"], hits);
}

/** @param {Path} path @returns {Node[]} */
function particleDetails(path) {
  const { momentum: [px, py, pz], pt, perigee, progress } = path;
  const counts = ["merged clusters", "missing clusters", "seeds", "hits on its best candidate"];
  return [
    element("h2", `Missed particle ${path.id}`),
    element("p", path.cut ? `It is outside the acceptance: ${path.cut}.` : `It was lost in ${path.stage}.`),
    table(["", "truth"], [
      ["PDG code; charge", `${path.pdg}; ${path.charge}`],
      ["origin, mm", unpack(path.points)[0].map((mm) => mm.toFixed(3)).join(", ")],
      ...[
        valueRow("pT, GeV", pt),
        valueRow("η", Math.asinh(pz / pt)),
        valueRow("φ, rad", Math.atan2(py, px)),
        ...(perigee ?? []).map((mm, i) => valueRow(["d0, mm", "z0, mm"][i], mm)),
      ].map((row) => row.slice(0, 2)),
      ...counts.map((name, i) => [name, `${progress[i]}`]).filter((_, i) => progress[i] !== null),
    ]),
    positions(path),
  ];
}

/** @param {Path} path @returns {string[][]} */
function parameters({ fit, pt }) {
  if (!fit) return [["no fit", "", ""]];
  const offsets = data.onPlane ? ["u on the reference plane, mm", "v, mm"] : ["d0, mm", "z0, mm"];
  return [
    ...(data.onPlane ? [] : [valueRow("pT, GeV", pt), valueRow("η", -Math.log(Math.tan(fit[3] / 2)))]),
    ...[...offsets, "φ, rad", "θ, rad", "q/p, 1/GeV"].map((name, i) => valueRow(name, fit[i], fit[5 + i])),
    ["χ² / ndf", `${fit[10].toFixed(1)} / ${fit[11]}`, ""],
  ];
}

/** @param {Path} path @returns {Node[]} */
function trackDetails(path) {
  const vertex = primaries.get(path.vertex?.[0]);
  const text = (/** @type {?number[]} */ axis) => (axis ? `${axis[0]?.toFixed(1)} (${axis[1]?.toFixed(1)})` : "–");
  const residuals = path.measurements.map((id, i) => [`${id ?? "–"}`, ...[0, 1].map((axis) => text(path.residuals[i]?.[axis]))]);
  const advice = "These results have no residuals. Give display the flags that reco had, or give reco --states.";
  return [
    element("h2", path.kind === "track" ? `Track ${path.id}` : `Track ${path.id}: ${path.kind}`),
    ...(vertex ? [element("p", "From ", link(vertexName(vertex).toLowerCase(), vertex), `, with the weight ${path.vertex[1].toFixed(2)}.`)] : []),
    table(["", "value", "error"], parameters(path)),
    table(["measurement", "unbiased residual 0, µm (pull)", "residual 1"], residuals),
    ...(path.fit && !path.residuals.some(Boolean) ? [Object.assign(element("p", advice), { className: "hint" })] : []),
    positions(path),
  ];
}

/** @param {Vertex} vertex */
function vertexName({ kind, vertex_id }) {
  return { secondaries: "Secondary vertex", hard: `Vertex ${vertex_id}, the hard scatter` }[kind] ?? `Vertex ${vertex_id}`;
}

/** @param {Vertex} vertex @returns {Node[]} */
function vertexDetails(vertex) {
  const names = {
    sum_pt2: "Σ pT², GeV²",
    mass: "mass, GeV",
    flight_distance: "flight distance, mm",
    flight_significance: "its significance",
    chi2: "χ²",
    ndf: "ndf",
  };
  const weight = (/** @type {Path} */ track) => (vertex.kind === "secondaries" ? "" : track.vertex[1].toFixed(2));
  const tracks = vertex.tracks.map((track) => [link(`track ${track.id}`, track), track.pt?.toPrecision(4) ?? "–", weight(track)]);
  return [
    element("h2", vertexName(vertex)),
    table(["", "value", "error"], [
      ...["x", "y", "z"].map((axis) => valueRow(`${axis}, mm`, vertex[axis], vertex[`var_${axis}`])),
      ...Object.entries(names).filter(([key]) => key in vertex).map(([key, name]) => valueRow(name, vertex[key])),
    ]),
    table([`${vertex.n_tracks ?? tracks.length} tracks`, "pT, GeV", vertex.kind === "secondaries" ? "" : "weight"], tracks),
  ];
}

/** @param {?(Path | Vertex)} item @returns {Node[]} */
function details(item) {
  if (!item) return [element("p", "Click a track, a missed particle or a vertex to see its details.")];
  if ("point" in item) return vertexDetails(item);
  return item.kind === "missed" ? particleDetails(item) : trackDetails(item);
}

