//! Pictures of a geometry, as SVG.
//!
//! ```
//! use detray::builder::{Barrel, DetectorBuilder};
//! use detray::draw::{Projection, svg};
//!
//! let barrel = Barrel::new(40.0, 18, 10, [8.0, 30.0]).modules(1, 2);
//! let geometry = DetectorBuilder::new("barrel").modules(barrel).build()?;
//! assert!(svg(&geometry, Projection::Xy { z: 0.0 }).starts_with("<svg"));
//! # Ok::<(), detray::builder::Error>(())
//! ```

use std::collections::BTreeSet;

use algebra::{Scalar, Vector3};

use crate::builder::{Extent, Geometry, Surface};
use crate::geometry::Frame;

/// The length of the drawing's longer side, in pixels.
const SIZE: f64 = 1100.0;
/// The margin around the drawing, in pixels.
const MARGIN: f64 = 60.0;
/// The number of points drawn along each edge in the r-z view, where straight edges appear curved.
const POINTS_PER_EDGE: u32 = 4;

/// The view in which a detector is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Projection {
    /// The transverse view of the layers and other surfaces whose range in z includes `z`. If no
    /// layer's range does, the nearest layer is drawn.
    Xy {
        /// The position of the cross-section along the beam line, in mm.
        z: f64,
    },
    /// The longitudinal view of all surfaces, by z and by the distance r from the beam line.
    Rz,
}

type Polyline = Vec<[f64; 2]>;

impl Projection {
    /// Returns the outline of `surface` in this projection, in mm.
    fn polyline(self, surface: &Surface) -> Polyline {
        let mut corners = surface.outline();
        let (b, wire) =
            (surface.mask.bounds(), |z| surface.transform.place(Vector3::new(0.0, 0.0, z)));
        match (self, surface.mask.frame()) {
            (Self::Rz, Frame::Line) => corners = vec![wire(-b[1]), wire(b[1])],
            (Self::Xy { z }, Frame::Line) => {
                // Draw the cross-section of the straw or drift cell where the wire is nearest to
                // the plane of the view.
                let along = (z - surface.transform.translation.z) / surface.transform.w.z;
                let shift = surface.transform.w * (b[1] + (-b[1]).greater(along).lesser(b[1]));
                corners = corners[..4].iter().map(|&corner| corner + shift).collect();
            }
            _ => {}
        }
        corners.push(corners[0]);
        // An outline with many points follows a curve already, and needs no subdivision.
        let steps = if self == Self::Rz && corners.len() < 10 { POINTS_PER_EDGE } else { 1 };
        let edges = corners.windows(2).flat_map(|ends| {
            (0..steps)
                .map(move |i| (ends[1] - ends[0]).mul_add(f64::from(i) / f64::from(steps), ends[0]))
        });
        edges.map(|p| if self == Self::Rz { [p.z, p.perp()] } else { [p.x, p.y] }).collect()
    }
}

/// Returns an SVG document that shows the modules, passive surfaces and portals of `geometry`.
pub fn svg(geometry: &Geometry, projection: Projection) -> String {
    let distance = |[low, high]: [f64; 2]| match projection {
        Projection::Xy { z } => 0f64.greater(low - z).greater(z - high),
        Projection::Rz => 0.0,
    };
    let nearest =
        geometry.layers().iter().map(|l| distance(l.extent.z)).fold(f64::INFINITY, Scalar::lesser);
    let layers = geometry.layers().iter().filter(|layer| distance(layer.extent.z) == nearest);
    let modules =
        layers.flat_map(|layer| &layer.modules).map(|&i| geometry.modules()[i as usize].surface());
    let is_cut = |surface: &&Surface| distance(Extent::of(surface).z) == 0.0;
    let portals = geometry.volumes().iter().flat_map(|volume| &volume.portals).map(|p| &p.surface);
    let line = |surface| projection.polyline(surface);
    let groups: [(&str, &str, Vec<Polyline>); 3] = [
        ("portals", "#b8c4cc", portals.filter(is_cut).map(line).collect()),
        ("passive", "#d98a1f", geometry.passives().filter(is_cut).map(line).collect()),
        ("modules", "#1f5fa8", modules.map(line).collect()),
    ];

    let page = Page::around(groups.iter().flat_map(|group| &group.2).flatten());
    let name =
        geometry.name().replace('&', "&amp;").replace('<', "&lt;").replace(char::is_control, " ");
    let mut body = match projection {
        Projection::Xy { z } => page.axes(&format!("{name}, at z = {z} mm"), ["x", "y"]),
        Projection::Rz => page.axes(&name, ["z", "r"]),
    };
    for (place, (label, colour, lines)) in (0..).zip(groups) {
        // Many surfaces coincide in the projection, and are drawn once.
        let paths: BTreeSet<_> = lines.iter().map(|line| page.path(line)).collect();
        let (paths, x) =
            (String::from_iter(paths), page.size[0] - MARGIN - 70.0 * f64::from(place));
        body += &format!("<path id='{label}' fill='none' stroke='{colour}' d='{paths}'/>\n");
        body +=
            &format!("<text x='{x:.0}' y='40' text-anchor='end' fill='{colour}'>{label}</text>\n");
    }
    let [width, height] = page.size.map(f64::ceil);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}' \
         font-family='sans-serif' font-size='14'>\n<rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
    )
}

/// The mapping from mm to pixels, with the same scale on both axes.
struct Page {
    /// The horizontal and the vertical range of the drawing, in mm.
    ranges: [[f64; 2]; 2],
    /// The number of pixels per mm.
    scale: f64,
    /// The width and the height of the page with its margins, in pixels.
    size: [f64; 2],
}

impl Page {
    /// Creates a page that shows all `points` and the origin, and is at least 600 pixels wide.
    fn around<'a>(points: impl Iterator<Item = &'a [f64; 2]>) -> Self {
        let mut ranges = [[0.0, 1.0]; 2];
        for (axis, &x) in points.flat_map(|point| point.iter().enumerate()) {
            ranges[axis] = [ranges[axis][0].lesser(x), ranges[axis][1].greater(x)];
        }
        let spans = ranges.map(|[low, high]| high - low);
        let scale = SIZE / spans[0].greater(spans[1]);
        let [width, height] = spans.map(|span| span * scale + 2.0 * MARGIN);
        Self { ranges, scale, size: [width.greater(600.0), height] }
    }

    fn pixel(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [
            MARGIN + (x - self.ranges[0][0]) * self.scale,
            MARGIN + (self.ranges[1][1] - y) * self.scale,
        ]
    }

    /// Returns the SVG path data of `line`, closed into a polygon.
    fn path(&self, line: &Polyline) -> String {
        let mut points: Vec<_> = line
            .iter()
            .map(|&point| self.pixel(point))
            .map(|[x, y]| format!("{x:.1} {y:.1}"))
            .collect();
        points.dedup();
        format!("M{}z", points.join(" "))
    }

    /// Returns the SVG text of the title, the axis names and the tick labels. Ticks are 1, 2 or 5
    /// times a power of ten apart in mm, and at least 100 pixels apart.
    fn axes(&self, title: &str, [horizontal, vertical]: [&str; 2]) -> String {
        let min_step = 100.0 / self.scale;
        let decade = libm::exp10(libm::log10(min_step).floor());
        let step =
            decade * [1.0, 2.0, 5.0].into_iter().find(|m| m * decade >= min_step).unwrap_or(10.0);
        let ticks = |[low, high]: [f64; 2]| {
            ((low / step).ceil() as i64..=(high / step).floor() as i64).map(|i| i as f64 * step)
        };
        let ([left, bottom], digits) =
            (self.pixel([self.ranges[0][0], self.ranges[1][0]]), if step < 1.0 { 1 } else { 0 });
        let text = |x: f64, y: f64, anchor: &str, words: &str| {
            format!("<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}'>{words}</text>\n")
        };
        let mut out = text(left, 22.0, "start", title)
            + &text(left - 8.0, 44.0, "end", &format!("{vertical}, mm"));
        out += &text(0.5 * self.size[0], bottom + 44.0, "middle", &format!("{horizontal}, mm"));
        for x in ticks(self.ranges[0]) {
            out +=
                &text(self.pixel([x, 0.0])[0], bottom + 22.0, "middle", &format!("{x:.digits$}"));
        }
        for y in ticks(self.ranges[1]) {
            out +=
                &text(left - 8.0, self.pixel([0.0, y])[1] + 5.0, "end", &format!("{y:.digits$}"));
        }
        out
    }
}
