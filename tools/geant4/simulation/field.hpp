// A magnetic field that is given as a map in r and z.
#pragma once
#include <G4MagneticField.hh>
#include <G4SystemOfUnits.hh>
#include <cmath>

#include "table.hpp"

// Interpolates a map bilinearly. Beyond an edge of the map, the field keeps its value at that edge.
class FieldMap : public G4MagneticField {
  public:
    // Reads rows `r z Br Bz`, in mm and tesla, of a regular grid that starts at r = 0. r changes fastest.
    explicit FieldMap(const Path& path) {
        std::ifstream file(path);
        for (Node node; file >> node.r >> node.z >> node.br >> node.bz;) nodes_.push_back(node);
        for (const Node& node : nodes_) nodes_in_r_ += node.z == nodes_[0].z;
        if (nodes_in_r_ < 2 || nodes_.size() < 2 * nodes_in_r_ || nodes_.size() % nodes_in_r_)
            throw std::runtime_error("no r-z map in " + path.string());
    }

    void GetFieldValue(const double point[4], double* field) const override {
        double r = std::sqrt(point[0] * point[0] + point[1] * point[1]);
        double step_r = nodes_[1].r, step_z = nodes_[nodes_in_r_].z - nodes_[0].z;
        GridPosition in_r = locate(r / step_r, nodes_in_r_);
        GridPosition in_z = locate((point[2] - nodes_[0].z) / step_z, nodes_.size() / nodes_in_r_);
        const Node *low_z = &nodes_[in_z.node * nodes_in_r_ + in_r.node], *high_z = low_z + nodes_in_r_;
        auto interpolate = [&](double Node::* component) {
            return tesla * in_z.mix(in_r.mix(low_z[0].*component, low_z[1].*component),
                                    in_r.mix(high_z[0].*component, high_z[1].*component));
        };
        double br_over_r = r > 0 ? interpolate(&Node::br) / r : 0;
        field[0] = br_over_r * point[0];
        field[1] = br_over_r * point[1];
        field[2] = interpolate(&Node::bz);
    }

  private:
    struct Node {
        double r, z, br, bz;
    };

    // A position on one axis of the grid: the node below it, and the fraction of the way to the next.
    struct GridPosition {
        size_t node;
        double fraction;

        double mix(double below, double above) const { return (1 - fraction) * below + fraction * above; }
    };

    // Locates a point that is `steps` grid steps from the first of an axis's `nodes`.
    static GridPosition locate(double steps, size_t nodes) {
        steps = std::clamp(steps, 0.0, nodes - 1.0);
        size_t node = std::min(size_t(steps), nodes - 2);
        return {node, steps - node};
    }

    std::vector<Node> nodes_;
    size_t nodes_in_r_ = 0;
};
