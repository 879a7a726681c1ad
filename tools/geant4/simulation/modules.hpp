// The detector's modules and their readout. Lengths are in mm, as in Geant4.
#pragma once
#include <G4ThreeVector.hh>
#include <array>
#include <map>

#include "table.hpp"

// How a module turns charge into cells: a row of readout.csv.
struct Readout {
    double threshold;        // The least charge that fires a cell, in electrons.
    double noise;            // The standard deviation of a cell's charge, in electrons.
    double tot_step;         // Electrons per count of time over threshold, or 0 for binary readout.
    double tan_lorentz;      // The tangent of the Lorentz angle, along the local axis u.
    double noise_occupancy;  // The probability that noise alone fires a cell in an event.
    double time_sigma;       // The resolution of a cell's time, as c t in mm, or 0 if no time is measured.
    double max_step;         // The longest step that Geant4 may take in the sensor, in mm.
};

// The segmentation of a module along one of its local axes.
struct Axis {
    int bins;
    double min, pitch;

    double centre(int channel) const { return min + (channel + 0.5) * pitch; }
};

// A planar sensor in the shape of a rectangle or a trapezoid.
struct Module {
    uint64_t geometry_id;
    int volume, layer;
    G4ThreeVector centre;
    G4ThreeVector u, v, w;                   // The local axes: u and v lie in the sensor, and w is its normal.
    double half_width_low, half_width_high;  // The half widths along u, at the edges -v and +v.
    double half_length;                      // The half length along v.
    double thickness;
    std::array<Axis, 2> axes;
    Readout readout;

    G4ThreeVector to_global(double local0, double local1) const { return centre + local0 * u + local1 * v; }
    G4ThreeVector to_local(const G4ThreeVector& point) const {
        G4ThreeVector offset = point - centre;
        return {offset.dot(u), offset.dot(v), offset.dot(w)};
    }
    double half_width(double local1) const {
        return half_width_low + (half_width_high - half_width_low) * (local1 + half_length) / (2 * half_length);
    }
};

// Returns the readout of each volume.
inline std::map<int, Readout> read_readouts(const Path& file) {
    std::map<int, Readout> readouts;
    for (TableReader row(file); row.next_row();)
        readouts[row.integer("volume_id")] = {
            .threshold = row.number("threshold"),
            .noise = row.number("noise"),
            .tot_step = row.number("tot_step"),
            .tan_lorentz = row.number("tan_lorentz"),
            .noise_occupancy = row.number("noise_occupancy"),
            .time_sigma = row.number("time_sigma"),
            .max_step = row.number("max_step"),
        };
    return readouts;
}

// Returns the segmentation of each module, by its geometry identifier.
inline std::map<uint64_t, std::array<Axis, 2>> read_segmentations(const Path& file) {
    std::map<uint64_t, std::array<Axis, 2>> segmentations;
    for (TableReader row(file); row.next_row();) {
        auto axis = [&](const std::string& suffix) {
            int bins = row.integer("bins" + suffix);
            double min = row.number("min" + suffix), max = row.number("max" + suffix);
            return Axis{bins, min, (max - min) / bins};
        };
        segmentations[row.geometry_id()] = {axis("0"), axis("1")};
    }
    return segmentations;
}

// Returns all modules in the folder of tables `detector`, sorted by their geometry identifiers.
inline std::vector<Module> read_modules(const Path& detector) {
    constexpr int RECTANGLE_BOUNDS = 6;  // ACTS's code. All other modules are trapezoids.
    auto readouts = read_readouts(detector / "readout.csv");
    auto segmentations = read_segmentations(detector / "segmentation.csv");
    std::vector<Module> modules;
    for (TableReader row(detector / "detectors.csv"); row.next_row();) {
        auto direction = [&](const std::string& axis) {
            return G4ThreeVector(row.number("rot_x" + axis), row.number("rot_y" + axis), row.number("rot_z" + axis))
                .unit();
        };
        auto bound = [&](int index) { return row.number("bound_param" + std::to_string(index)); };
        bool is_rectangle = row.integer("bounds_type") == RECTANGLE_BOUNDS;
        // The table is in single precision, and Geant4 needs exactly orthogonal axes.
        G4ThreeVector w = direction("w"), u = direction("v").cross(w).unit();
        modules.push_back({
            .geometry_id = row.geometry_id(),
            .volume = row.integer("volume_id"),
            .layer = row.integer("layer_id"),
            .centre = {row.number("cx"), row.number("cy"), row.number("cz")},
            .u = u,
            .v = w.cross(u),
            .w = w,
            .half_width_low = bound(is_rectangle ? 2 : 0),
            .half_width_high = bound(is_rectangle ? 2 : 1),
            .half_length = bound(is_rectangle ? 3 : 2),
            .thickness = row.number("module_t"),
            .axes = segmentations.at(row.geometry_id()),
            .readout = readouts.at(row.integer("volume_id")),
        });
    }
    std::ranges::sort(modules, {}, &Module::geometry_id);
    return modules;
}
