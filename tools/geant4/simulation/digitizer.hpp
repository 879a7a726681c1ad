// Digitization: from energy deposits to cells and clusters. Times are c t, in mm.
#pragma once
#include <CLHEP/Random/MixMaxRng.h>
#include <CLHEP/Random/RandGaussQ.h>
#include <CLHEP/Random/RandPoisson.h>

#include <numeric>

#include "geometry.hpp"

// The readout ends one bunch spacing after the crossing.
constexpr double READOUT_WINDOW = 25 * ns * CLHEP::c_light;

// Each event has independent streams of random numbers, so that asking for timestamps changes nothing else.
enum RandomStream { TRANSPORT, NOISE, TIMESTAMPS };

// Seeds `engine` so that an event does not depend on those before it.
inline void seed_engine(CLHEP::HepRandomEngine& engine, long seed, long event, RandomStream stream) {
    const long seeds[] = {seed, event, stream};
    engine.setSeeds(seeds, 3);
}

struct CellAddress {
    int module, channel0, channel1;

    auto operator<=>(const CellAddress&) const = default;
};

// A pixel or a strip that has fired.
struct Cell {
    CellAddress address;
    double value;  // The charge, as the path in mm on which a minimum-ionizing particle frees it.
    double time;
    int cluster;
};

struct DigitizedEvent {
    std::vector<Cell> cells;          // Sorted by address. Clusters are numbered in the order of their first cells.
    std::vector<int> cluster_of_hit;  // For each hit, the cluster with most of its charge, or NONE.
    int cluster_count = 0;
};

// Collects the charge of one event at a time.
class Digitizer {
  public:
    explicit Digitizer(const std::vector<Module>& modules) : modules_(modules) {}

    // Spreads a step's energy evenly between its ends, and drifts the charge to the sensor's face at +w.
    // `hit` is the index of the hit that the step belongs to, or NONE.
    void deposit(int module_index, int hit, const G4ThreeVector& start, const G4ThreeVector& end, double energy,
                 double time) {
        const Module& module = modules_[module_index];
        G4ThreeVector from = module.to_local(start), step = module.to_local(end) - from;
        int segments = 1 + int(step.mag() / (MAX_SEGMENT_IN_PITCHES * module.axes[0].pitch));
        for (int segment = 0; segment < segments; ++segment) {
            G4ThreeVector point = from + step * (segment + 0.5) / segments;
            double drift = std::max(module.thickness / 2 - point.z(), MIN_DRIFT);
            double sigma = DIFFUSION * std::sqrt(drift);
            auto shares0 = share(module.axes[0], point.x() + module.readout.tan_lorentz * drift, sigma);
            auto shares1 = share(module.axes[1], point.y(), sigma);
            for (auto [channel0, share0] : shares0)
                for (auto [channel1, share1] : shares1)
                    if (share0 * share1 > 0) {
                        double electrons = share0 * share1 * energy / PAIR_ENERGY / segments;
                        collect({{module_index, channel0, channel1}, hit, electrons, time});
                    }
        }
    }

    // Adds noise, applies the thresholds, finds the clusters, and clears the charge for the next event.
    DigitizedEvent read_out(size_t hit_count, long seed, long event, bool timestamps) {
        CLHEP::MixMaxRng noise_engine, time_engine;
        seed_engine(noise_engine, seed, event, NOISE);
        seed_engine(time_engine, seed, event, TIMESTAMPS);
        add_noise_cells(noise_engine);
        std::ranges::stable_sort(charges_, {}, &Charge::address);

        DigitizedEvent result;
        std::vector<Contribution> contributions;
        // Each turn handles one cell, whose charges are those from `first` up to `end`.
        for (size_t first = 0, end = 0; first < charges_.size(); first = end) {
            CellAddress address = charges_[first].address;
            const Module& module = modules_[address.module];
            const Readout& readout = module.readout;
            double electrons = CLHEP::RandGaussQ::shoot(&noise_engine, 0, readout.noise), time = READOUT_WINDOW;
            for (; end < charges_.size() && charges_[end].address == address; ++end) {
                electrons += charges_[end].electrons;
                time = std::min(time, charges_[end].time);
            }
            if (electrons < readout.threshold) continue;
            bool has_time = timestamps && readout.time_sigma > 0;
            time = has_time ? CLHEP::RandGaussQ::shoot(&time_engine, time, readout.time_sigma) : 0;
            for (size_t i = first; i < end; ++i)
                if (charges_[i].hit != NONE)
                    contributions.push_back({charges_[i].hit, result.cells.size(), charges_[i].electrons});
            result.cells.push_back({address, cell_value(module, electrons), time, 0});
        }
        result.cluster_count = label_clusters(result.cells);
        result.cluster_of_hit = match_hits(hit_count, contributions, result.cells);
        charges_.clear();
        return result;
    }

  private:
    // The mean energy that makes an electron-hole pair in silicon.
    static constexpr double PAIR_ENERGY = 3.62 * eV;
    // Roughly the most probable charge of a minimum-ionizing particle in silicon.
    static constexpr double MIP_ELECTRONS_PER_MM = 80000;
    // A cloud of charge has the width DIFFUSION sqrt(drift), both in mm. That is 7 um after 0.3 mm.
    static constexpr double DIFFUSION = 0.0128;
    // The least drift, in mm, which keeps the width of a cloud above 0.
    static constexpr double MIN_DRIFT = 1e-4;
    // A step is divided into segments of at most this length, and each segment makes one cloud.
    static constexpr double MAX_SEGMENT_IN_PITCHES = 0.1;
    // Time over threshold has four bits, and one code means that the cell has not fired.
    static constexpr double TOT_LEVELS = 15;

    // Charge that has reached a cell from one hit, or from NONE.
    struct Charge {
        CellAddress address;
        int hit;
        double electrons, time;
    };
    // Charge that a hit has given to a cell that fired.
    struct Contribution {
        int hit;
        size_t cell;
        double electrons;
    };

    // Divides a Gaussian cloud between the channel at `position` and its nearer neighbour. Returns both channels,
    // each with its share of the charge. A channel beyond the sensor's edge has the share 0.
    static std::array<std::pair<int, double>, 2> share(const Axis& axis, double position, double sigma) {
        int own = int(std::floor((position - axis.min) / axis.pitch));
        double offset = position - axis.centre(own);
        double sigmas_to_border = (axis.pitch / 2 - std::abs(offset)) / sigma;
        double spill = sigmas_to_border < 3 ? std::erfc(sigmas_to_border / std::sqrt(2.0)) / 2 : 0;
        auto on_sensor = [&](int channel, double fraction) {
            return std::pair(channel, channel >= 0 && channel < axis.bins ? fraction : 0);
        };
        return {on_sensor(own, 1 - spill), on_sensor(own + (offset > 0 ? 1 : -1), spill)};
    }

    // Stores `charge`. Successive segments mostly fall in the same few cells, so it is merged with a recent entry if
    // possible.
    void collect(const Charge& charge) {
        constexpr size_t RECENT_ENTRIES = 6;
        for (size_t age = 1; age <= std::min(RECENT_ENTRIES, charges_.size()); ++age) {
            Charge& recent = charges_[charges_.size() - age];
            if (recent.address == charge.address && recent.hit == charge.hit) {
                recent.electrons += charge.electrons;
                recent.time = std::min(recent.time, charge.time);
                return;
            }
        }
        charges_.push_back(charge);
    }

    // Gives random cells enough charge to fire, at the modules' noise occupancy.
    void add_noise_cells(CLHEP::HepRandomEngine& engine) {
        for (size_t index = 0; index < modules_.size(); ++index) {
            const Module& module = modules_[index];
            const Readout& readout = module.readout;
            auto& [axis0, axis1] = module.axes;
            long count = CLHEP::RandPoisson::shoot(&engine, readout.noise_occupancy * axis0.bins * axis1.bins);
            for (; count > 0; --count) {
                int channel0 = int(engine.flat() * axis0.bins);
                int channel1 = int(engine.flat() * axis1.bins);
                // The grid of a trapezoid is a rectangle, whose corners are not on the sensor.
                if (std::abs(axis0.centre(channel0)) > module.half_width(axis1.centre(channel1))) continue;
                double electrons = readout.threshold + 3 * readout.noise;
                charges_.push_back({{int(index), channel0, channel1}, NONE, electrons, engine.flat() * READOUT_WINDOW});
            }
        }
    }

    // Returns the value of a cell that has fired: the middle of its level of time over threshold, or with binary
    // readout the sensor's thickness.
    static double cell_value(const Module& module, double electrons) {
        const Readout& readout = module.readout;
        if (readout.tot_step <= 0) return module.thickness;
        double level = std::min(std::floor((electrons - readout.threshold) / readout.tot_step), TOT_LEVELS - 1);
        return (readout.threshold + (level + 0.5) * readout.tot_step) / MIP_ELECTRONS_PER_MM;
    }

    // Numbers the 8-connected components of the sorted `cells` by union-find, and returns how many there are.
    static int label_clusters(std::vector<Cell>& cells) {
        std::vector<int> parent(cells.size());
        std::iota(parent.begin(), parent.end(), 0);
        auto root = [&](int cell) {
            while (parent[cell] != cell) cell = parent[cell] = parent[parent[cell]];
            return cell;
        };
        for (int cell = 0; cell < int(cells.size()); ++cell) {
            const CellAddress& address = cells[cell].address;
            CellAddress first_neighbour{address.module, address.channel0 - 1, address.channel1 - 1};
            for (int other = cell - 1; other >= 0 && cells[other].address >= first_neighbour; --other)
                if (std::abs(cells[other].address.channel1 - address.channel1) <= 1) {
                    int own_root = root(cell), other_root = root(other);
                    parent[std::max(own_root, other_root)] = std::min(own_root, other_root);
                }
        }
        int count = 0;
        for (int cell = 0; cell < int(cells.size()); ++cell)
            cells[cell].cluster = root(cell) == cell ? count++ : cells[root(cell)].cluster;
        return count;
    }

    // Returns for each hit the cluster that has most of its charge, or NONE if it has fired no cell.
    static std::vector<int> match_hits(size_t hit_count, const std::vector<Contribution>& contributions,
                                       const std::vector<Cell>& cells) {
        std::map<std::pair<int, int>, double> electrons_by_hit_and_cluster;
        for (auto [hit, cell, electrons] : contributions)
            electrons_by_hit_and_cluster[{hit, cells[cell].cluster}] += electrons;
        std::vector<double> most_electrons(hit_count, 0);
        std::vector<int> cluster_of_hit(hit_count, NONE);
        for (auto [key, electrons] : electrons_by_hit_and_cluster) {
            auto [hit, cluster] = key;
            if (electrons > most_electrons[hit]) {
                most_electrons[hit] = electrons;
                cluster_of_hit[hit] = cluster;
            }
        }
        return cluster_of_hit;
    }

    const std::vector<Module>& modules_;
    std::vector<Charge> charges_;
};
