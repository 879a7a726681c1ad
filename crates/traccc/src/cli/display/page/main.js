// Builds the layers of the drawing from the event's data, and connects the controls.

/** The distance in pixels within which a click selects a track. A pointer that moves further is dragging. */
const CLICK_RADIUS = 6;
/** @type {Record<string, Style & {label: string}>} The style of each layer, in drawing order. The colours are safe for colour-blind readers. */
const STYLES = {
  detector: { label: "modules", colour: "#5b6b7c", opacity: 0.3 },
  hits: { label: "hits", colour: "#c9d1d9", opacity: 0.7, size: 1.8 },
  track: { label: "tracks", colour: "#56b4e9", opacity: 0.55 },
  found: { label: "tracks: found", colour: "#56b4e9", opacity: 0.55 },
  duplicate: { label: "tracks: duplicate", colour: "#cc79a7", opacity: 1 },
  fake: { label: "tracks: fake", colour: "#ff5c33", opacity: 1 },
  missed: { label: "particles: missed", colour: "#f0e442", opacity: 1 },
  vertices: { label: "primary vertices", colour: "#2fe0a5", opacity: 1, size: 5 },
  hard: { label: "the hard scatter", colour: "#ff9f1c", opacity: 1, size: 10 },
  secondaries: { label: "secondary vertices", colour: "#b392f0", opacity: 1, size: 4 },
};
const AXES = {
  xy: "x to the right, y up",
  zx: "z to the right, x up",
  zy: "z to the right, y up",
  rz: "z to the right, r up",
  space: "y up",
};

const byId = (/** @type {string} */ id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const canvas = byId("canvas");
const gl = canvas.getContext("webgl", { alpha: false, depth: false });
document.title = byId("title").textContent = data.title;
byId("run").textContent = data.run;
byId("notice").hidden = Boolean(gl);
if (!gl) throw new Error("no WebGL");
const painter = new Painter(gl);

const outlines = data.modules.map(([isEndcap, corners]) => ({ isEndcap, corners: unpack(corners) }));
const extent = { r: 1, z: 1, low: [Infinity, Infinity, Infinity], high: [-Infinity, -Infinity, -Infinity] };
for (const [x, y, z] of outlines.flatMap((module) => module.corners)) {
  [extent.r, extent.z] = [Math.max(extent.r, Math.hypot(x, y)), Math.max(extent.z, Math.abs(z))];
  extent.low = [x, y, z].map((mm, i) => Math.min(extent.low[i], mm));
  extent.high = [x, y, z].map((mm, i) => Math.max(extent.high[i], mm));
}
const camera = new Camera(extent);

/** Stores the module outlines for a view. Outlines that coincide in it are stored once. @param {string} view @returns {Shape} */
function detectorIn(view) {
  const barrel = outlines.filter((module) => !module.isEndcap);
  const shown = view === "xy" && barrel.length > 0 ? barrel : outlines;
  const place = (/** @type {Point} */ [x, y, z]) => ({ xy: [x, y], zx: [z, x], zy: [z, y], rz: [z, Math.hypot(x, y)], space: [x, y, z] })[view];
  const key = (/** @type {Point[]} */ corners) => corners.flatMap(place).map((mm) => Math.round(10 * mm)).join();
  const distinct = new Map(shown.map(({ corners }) => [key(corners), corners]));
  return painter.store([...distinct.values()].flatMap((corners) => segments([...corners, corners[0]])));
}

/** Stores the paths of one kind by falling pT, so that a pT cut keeps a prefix. A track without a fit passes any cut. @param {string} kind */
function layerOf(kind) {
  /** @type {Path[]} */
  const paths = [...data.tracks, ...(data.missed ?? [])].filter((path) => path.kind === kind);
  paths.sort((a, b) => (b.pt ?? Number.MAX_VALUE) - (a.pt ?? Number.MAX_VALUE));
  const ends = [0];
  for (const path of paths) {
    path.line = helixThrough(unpack(path.points), path.curvature);
    ends.push(ends.at(-1) + 2 * (path.line.length - 1));
  }
  return { paths, ends, shape: painter.store(paths.flatMap((path) => segments(path.line))) };
}

const trackById = new Map(data.tracks.map((track) => [track.id, track]));
/** @type {Map<number, Vertex>} The primary vertices, by their `vertex_id`. */
const primaries = new Map(data.vertices.map((vertex, row) => [(vertex.vertex_id ??= row), vertex]));
for (const vertex of data.vertices) Object.assign(vertex, { kind: vertex.hard_scatter ? "hard" : "vertices", tracks: [] });
for (const track of data.tracks.toSorted((a, b) => b.pt - a.pt).filter((track) => track.vertex?.[1] > 0.5)) {
  primaries.get(track.vertex[0])?.tracks.push(track);
}
for (const vertex of data.secondaries) {
  const tracks = [vertex.track_id0, vertex.track_id1].flatMap((id) => trackById.get(`${id}`) ?? []);
  Object.assign(vertex, { kind: "secondaries", tracks });
}

/** Stores some vertices. @param {Vertex[]} vertices */
function dotsOf(vertices) {
  for (const vertex of vertices) vertex.point = [vertex.x, vertex.y, vertex.z];
  return { vertices, count: vertices.length, shape: painter.store(vertices.map((vertex) => vertex.point)) };
}

const hardScatters = data.vertices.filter((vertex) => vertex.kind === "hard");
const kinds = data.missed ? ["found", "duplicate", "fake", "missed"] : ["track"];
const layers = {
  detector: { count: outlines.length },
  hits: { count: data.hits.length / 3, shape: painter.store(unpack(data.hits)) },
  ...Object.fromEntries(kinds.map((kind) => [kind, layerOf(kind)])),
  ...(data.secondaries.length > 0 && { secondaries: dotsOf(data.secondaries) }),
  vertices: dotsOf(data.vertices),
  ...(hardScatters.length > 0 && { hard: dotsOf(hardScatters) }),
};
/** @type {Record<string, Shape>} The module outlines of each view that has been shown. */
const detectors = {};
let selected = { item: null, line: painter.store([]), hits: painter.store([]) };
let isPaintScheduled = false;

function paint() {
  isPaintScheduled = false;
  camera.size = [canvas.clientWidth, canvas.clientHeight];
  painter.begin(camera);
  layers.detector.shape = detectors[camera.view] ??= detectorIn(camera.view);
  const dimming = selected.item ? 0.45 : 1;
  for (const [kind, layer] of Object.entries(layers)) {
    const style = { ...STYLES[kind], opacity: STYLES[kind].opacity * dimming };
    // Hits grow with the zoom. The detector is faint in 3-D, where its modules overlap.
    if (kind === "hits") style.size *= Math.min(3, Math.max(1, camera.zoom ** 0.3));
    if (kind === "detector") style.opacity = camera.view === "space" ? 0.12 : 0.9;
    if (layer.box.checked) painter.draw(layer.shape, style, layer.ends?.[layer.count]);
  }
  painter.draw(selected.line, { colour: "#ffffff", opacity: 1 });
  painter.draw(selected.hits, { colour: "#ffffff", opacity: 1, size: 7 });

  const maxBarLength = 160 / camera.scale;
  const decade = 10 ** Math.floor(Math.log10(maxBarLength));
  const bar = decade * [5, 2, 1].find((multiple) => multiple * decade <= maxBarLength * 1.001);
  byId("scale").textContent = `${Number(bar.toPrecision(1))} mm`;
  byId("scale").style.width = `${bar * camera.scale}px`;
}

function repaint() {
  if (!isPaintScheduled) requestAnimationFrame(paint);
  isPaintScheduled = true;
}

/** Returns whether `path` passes the pT cut. One without a fit passes any. @param {Path} path */
function passesCut(path) {
  const minPt = Number(byId("min-pt").value);
  return minPt <= 0 || (path.pt ?? Infinity) > minPt;
}

/** Highlights and describes `item`. @param {?(Path | Vertex)} item */
function select(item) {
  const paths = (item?.tracks ?? (item ? [item] : [])).filter(passesCut);
  const dots = item?.point ? [item.point] : paths.flatMap(hitsOf);
  const line = paths.flatMap((path) => segments(path.line));
  selected = { item, line: painter.store(line, selected.line), hits: painter.store(dots, selected.hits) };
  byId("details").replaceChildren(...details(item));
  repaint();
}

/** Selects an item that was asked for by name, and lifts the pT cut if that hides it. @param {Path | Vertex} item */
function choose(item) {
  if (!item.point && !passesCut(item)) {
    byId("min-pt").value = "0";
    applyCut();
  }
  select(item);
}

/** Returns the visible vertex, or else the visible path, that is nearest to a click. @param {number[]} pixel @returns {?(Path | Vertex)} */
function itemAt(pixel) {
  const project = camera.projection();
  const shown = Object.values(layers).filter((layer) => layer.box.checked);
  const nearest = (/** @type {(Path | Vertex)[]} */ items) => {
    let [found, minDistance] = [null, CLICK_RADIUS];
    for (const item of items) {
      // The hard scatter is drawn on top of the vertices that it overlaps, so it is chosen before them.
      const gap = distance(pixel, (item.line ?? [item.point, item.point]).map(project)) - (item.kind === "hard" ? 1 : 0);
      if (gap < minDistance) [found, minDistance] = [item, gap];
    }
    return found;
  };
  return nearest(shown.flatMap((layer) => layer.vertices ?? [])) ?? nearest(shown.flatMap((layer) => layer.paths?.slice(0, layer.count) ?? []));
}

/** Shows only the paths that pass the pT cut. */
function applyCut() {
  byId("min-pt-slider").value = byId("min-pt").value || "0";
  for (const layer of Object.values(layers)) {
    layer.count = layer.paths?.filter(passesCut).length ?? layer.count;
    layer.output.value = layer.count.toLocaleString("en");
  }
  if (selected.item) select(selected.item.point || passesCut(selected.item) ? selected.item : null);
  repaint();
}

/** Returns the pixel that the buttons zoom about: that of the selected vertex or of the collision, if it is in view. @returns {number[] | undefined} */
function zoomCentre() {
  const point = selected.item?.point ?? (data.planes ? null : (hardScatters[0]?.point ?? data.beamSpot));
  const pixel = point && camera.projection()(point);
  return pixel?.every((value, i) => value >= 0 && value <= camera.size[i]) ? pixel : undefined;
}

/** @param {string} view */
function show(view) {
  camera.show(view);
  for (const button of document.querySelectorAll("[data-view]")) button.ariaPressed = button.dataset.view === view;
  byId("axes").textContent = AXES[view];
  repaint();
}

for (const [kind, layer] of Object.entries(layers)) {
  const swatch = element("i");
  swatch.style.background = STYLES[kind].colour;
  layer.box = Object.assign(element("input"), { type: "checkbox", autocomplete: "off", id: `show-${kind}`, checked: true, onchange: repaint });
  layer.output = Object.assign(element("output"), { id: `count-${kind}` });
  byId("layers").append(element("label", layer.box, swatch, STYLES[kind].label, layer.output));
}
if (data.missed) byId("targets").textContent = `Only ${data.targets} count as missed.`;
for (const button of document.querySelectorAll("[data-view]")) button.onclick = () => show(button.dataset.view);
byId("reset").onclick = () => show(camera.view);
for (const [id, factor] of [["zoom-in", 2], ["zoom-out", 0.5]]) {
  byId(id).onclick = () => {
    camera.magnify(factor, zoomCentre());
    repaint();
  };
}
byId("min-pt").oninput = applyCut;
byId("min-pt-slider").oninput = () => {
  byId("min-pt").value = byId("min-pt-slider").value;
  applyCut();
};
// A browser may restore the controls when it comes back to the page.
window.onpageshow = applyCut;
byId("choice").onsubmit = (event) => {
  event.preventDefault();
  const id = byId("track-id").value.trim();
  if (trackById.has(id)) return choose(trackById.get(id));
  select(null);
  byId("details").replaceChildren(element("p", `There is no track ${id}.`));
};

/** @type {?{last: number[], travel: number}} */
let drag = null;
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  drag = { last: [event.offsetX, event.offsetY], travel: 0 };
};
canvas.onpointermove = (event) => {
  if (!drag) return;
  const step = [event.offsetX - drag.last[0], event.offsetY - drag.last[1]];
  drag = { last: [event.offsetX, event.offsetY], travel: drag.travel + Math.hypot(...step) };
  if (camera.view === "space" && !event.shiftKey) camera.turn(...step);
  else camera.move(...step);
  repaint();
};
canvas.onpointerup = (event) => {
  if (drag?.travel < CLICK_RADIUS) select(itemAt([event.offsetX, event.offsetY]));
  drag = null;
};
canvas.onpointercancel = () => (drag = null);
canvas.onwheel = (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
  camera.magnify(Math.exp(-pixels / 400), [event.offsetX, event.offsetY]);
  repaint();
};
new ResizeObserver(repaint).observe(canvas);

applyCut();
select(null);
// A row of planes along z is first seen from the side.
show(data.planes && outlines.some((module) => module.isEndcap) ? "zx" : "xy");
