// One event: the particles that go in, the truth that is recorded on their way, and the files that come out.
// Energies are in MeV, as in Geant4, but in GeV in the files. Times are c t, in mm.
#pragma once
#include <G4EmProcessSubType.hh>
#include <G4Event.hh>
#include <G4Step.hh>
#include <G4VProcess.hh>
#include <unordered_map>

#include "digitizer.hpp"

// What made a particle, as written in the column `process`. ACTS has no codes for the last two.
enum Process { GENERATOR, DECAY, CONVERSION, BREMSSTRAHLUNG, NUCLEAR, DELTA_RAY, OTHER };

// ACTS's identifier of a particle. A secondary has the first three numbers of its ancestor from the generator.
struct Barcode {
    int primary_vertex, secondary_vertex, particle, generation, subparticle;

    auto operator<=>(const Barcode&) const = default;
};

struct Particle {
    Barcode barcode;
    int pdg_code;
    Process process;
    G4LorentzVector vertex;
    G4ThreeVector momentum;
    double mass, charge;
    int hit_count = 0;
};

// One passage of a charged particle through a sensor.
struct Hit {
    int particle, module;
    int index;  // The number of earlier hits of the same particle.
    G4LorentzVector entry, exit;
    G4LorentzVector momentum_before, momentum_after;
};

class Event {
  public:
    explicit Event(const std::vector<Module>& modules) : modules_(modules), digitizer_(modules) {}

    // Starts an event with the particles in `stem`-particles_initial.csv. Secondaries from an earlier simulation are
    // left out, so a folder may be simulated again.
    void read(const std::string& stem) {
        particles_.clear();
        hits_.clear();
        lineage_of_track_.clear();
        for (TableReader row(stem + "-particles_initial.csv"); row.next_row();) {
            if (row.integer("particle_id_gen") > 0) continue;
            particles_.push_back({
                .barcode = {row.integer("particle_id_pv"), row.integer("particle_id_sv"),
                            row.integer("particle_id_part"), 0, 0},
                .pdg_code = row.integer("particle_type"),
                .process = GENERATOR,
                .vertex = {row.number("vx"), row.number("vy"), row.number("vz"), row.number("vt")},
                .momentum = G4ThreeVector(row.number("px"), row.number("py"), row.number("pz")) * GeV,
                .mass = row.number("m") * GeV,
                .charge = row.number("q"),
            });
        }
        descendant_counts_.assign(particles_.size(), 0);
    }

    // Hands the generator's particles to Geant4.
    void add_primaries(G4Event& event) const {
        for (const Particle& particle : particles_) {
            const G4ThreeVector& momentum = particle.momentum;
            auto* primary = new G4PrimaryParticle(particle.pdg_code, momentum.x(), momentum.y(), momentum.z());
            if (!primary->GetG4code())
                throw std::runtime_error("Geant4 has no particle " + std::to_string(particle.pdg_code));
            double time = (particle.vertex.t() + CLOCK_OFFSET) / CLHEP::c_light;
            auto* vertex = new G4PrimaryVertex(particle.vertex.vect(), time);
            vertex->SetPrimary(primary);
            event.AddPrimaryVertex(vertex);
        }
    }

    // Records the hit and the charge that a step of Geant4 leaves, and stops a track after the readout window.
    void record(const G4Step& step) {
        G4Track& track = *step.GetTrack();
        const G4StepPoint &start = *step.GetPreStepPoint(), &end = *step.GetPostStepPoint();
        int module = module_index(*start.GetPhysicalVolume());
        if (track.GetCurrentStepNumber() == 1) begin_track(track, start);
        if (position(end).t() > READOUT_WINDOW) track.SetTrackStatus(fStopAndKill);
        if (module != track_.open_hit_module) track_.open_hit_module = NONE;
        if (module != track_.birth_module) track_.birth_module = NONE;
        if (module == NONE || track_.particle.charge == 0 || position(start).t() > READOUT_WINDOW) return;

        // In the sensor of its birth, a delta ray gives charge but has no hit of its own.
        int hit = NONE;
        if (track_.birth_module == NONE) {
            if (track_.open_hit_module == NONE) open_hit(module, start);
            hit = hits_.size() - 1;
            hits_[hit].exit = position(end);
            hits_[hit].momentum_after = four_momentum(end);
        }
        double energy = step.GetTotalEnergyDeposit() - step.GetNonIonizingEnergyDeposit();
        if (energy > 0)
            digitizer_.deposit(module, hit, start.GetPosition(), end.GetPosition(), energy, position(start).t());
    }

    // Digitizes the event with this `number`, and writes its files, whose paths start with `stem`.
    void write(const std::string& stem, long seed, long number, bool timestamps) {
        DigitizedEvent digitized = digitizer_.read_out(hits_.size(), seed, number, timestamps);
        write_cells(stem, digitized);
        write_measurements(stem, digitized);
        write_hits(stem, digitized);
        write_particles(stem);
    }

  private:
    // Geant4's clock runs ahead by this much, so that it is positive even in an early collision.
    static constexpr double CLOCK_OFFSET = 1000;
    static inline const std::string BARCODE_COLUMNS =
        "particle_id_pv,particle_id_sv,particle_id_part,particle_id_gen,particle_id_subpart";

    struct Lineage {
        int ancestor;    // The index in `particles_` of the generator's particle that a track descends from.
        int generation;  // The number of interactions and decays between that particle and the track.
    };

    // The track that Geant4 is stepping.
    struct CurrentTrack {
        Particle particle;
        Lineage lineage;
        int index = NONE;            // Its index in `particles_`. A secondary gets one with its first hit.
        int open_hit_module = NONE;  // The module of its last hit, until it leaves that module.
        int birth_module = NONE;     // For a delta ray, the module in which it was made, until it leaves that module.
    };

    static G4LorentzVector position(const G4StepPoint& point) {
        return {point.GetPosition(), point.GetGlobalTime() * CLHEP::c_light - CLOCK_OFFSET};
    }

    static G4LorentzVector four_momentum(const G4StepPoint& point) {
        return {point.GetMomentum(), point.GetTotalEnergy()};
    }

    static Process classify(const G4VProcess& process) {
        if (process.GetProcessType() == fDecay) return DECAY;
        if (process.GetProcessType() == fHadronic) return NUCLEAR;
        switch (process.GetProcessSubType()) {
            case fGammaConversion: return CONVERSION;
            case fBremsstrahlung: return BREMSSTRAHLUNG;
            case fIonisation: return DELTA_RAY;
            default: return OTHER;
        }
    }

    void begin_track(const G4Track& track, const G4StepPoint& start) {
        track_.index = track_.open_hit_module = track_.birth_module = NONE;
        if (track.GetParentID() == 0) {
            // Geant4 numbers its primaries from 1, in the order in which they were added.
            track_.index = track.GetTrackID() - 1;
            track_.lineage = {track_.index, 0};
            track_.particle = particles_[track_.index];
        } else {
            track_.lineage = lineage_of_track_.at(track.GetParentID());
            ++track_.lineage.generation;
            const G4ParticleDefinition& definition = *track.GetDefinition();
            track_.particle = {
                .barcode = particles_[track_.lineage.ancestor].barcode,
                .pdg_code = definition.GetPDGEncoding(),
                .process = classify(*track.GetCreatorProcess()),
                .vertex = position(start),
                .momentum = start.GetMomentum(),
                .mass = definition.GetPDGMass(),
                .charge = definition.GetPDGCharge(),
            };
            if (track_.particle.process == DELTA_RAY) track_.birth_module = module_index(*start.GetPhysicalVolume());
        }
        lineage_of_track_[track.GetTrackID()] = track_.lineage;
    }

    // Starts a hit of the current track. A secondary joins `particles_` with its first hit.
    void open_hit(int module, const G4StepPoint& entry) {
        if (track_.index == NONE) {
            track_.particle.barcode.generation = track_.lineage.generation;
            track_.particle.barcode.subparticle = descendant_counts_[track_.lineage.ancestor]++;
            track_.index = particles_.size();
            particles_.push_back(track_.particle);
        }
        int index = particles_[track_.index].hit_count++;
        hits_.push_back({track_.index, module, index, position(entry), {}, four_momentum(entry), {}});
        track_.open_hit_module = module;
    }

    void write_cells(const std::string& stem, const DigitizedEvent& digitized) const {
        TableWriter table(stem + "-cells.csv", "geometry_id,measurement_id,channel0,channel1,timestamp,value");
        for (const Cell& cell : digitized.cells)
            table.row("%lu,%d,%d,%d,%.5g,%.6g\n", modules_[cell.address.module].geometry_id, cell.cluster,
                      cell.address.channel0, cell.address.channel1, cell.time, cell.value);
    }

    // Writes each cluster's mean position, with its cells weighted by their values.
    void write_measurements(const std::string& stem, const DigitizedEvent& digitized) const {
        struct Sums {
            int module;
            double weight, weight_squared, weighted_local0, weighted_local1;
        };
        std::vector<Sums> clusters(digitized.cluster_count);
        for (const Cell& cell : digitized.cells) {
            auto& [axis0, axis1] = modules_[cell.address.module].axes;
            Sums& sums = clusters[cell.cluster];
            sums.module = cell.address.module;
            sums.weight += cell.value;
            sums.weight_squared += cell.value * cell.value;
            sums.weighted_local0 += cell.value * axis0.centre(cell.address.channel0);
            sums.weighted_local1 += cell.value * axis1.centre(cell.address.channel1);
        }
        TableWriter table(stem + "-measurements.csv",
                          "measurement_id,geometry_id,local_key,local0,local1,phi,theta,time,"
                          "var_local0,var_local1,var_phi,var_theta,var_time,global_x,global_y,global_z");
        for (int cluster = 0; cluster < digitized.cluster_count; ++cluster) {
            const Sums& sums = clusters[cluster];
            const Module& module = modules_[sums.module];
            auto variance = [&](const Axis& axis) {
                return axis.pitch * axis.pitch / 12 * sums.weight_squared / (sums.weight * sums.weight);
            };
            double local0 = sums.weighted_local0 / sums.weight, local1 = sums.weighted_local1 / sums.weight;
            G4ThreeVector global = module.to_global(local0, local1);
            // ACTS writes `local_key` as a raw byte, and 6 means that both local axes are measured.
            table.row("%d,%lu,\x06,%.6g,%.6g,0,0,0,%.6g,%.6g,0,0,0,%.6g,%.6g,%.6g\n", cluster, module.geometry_id,
                      local0, local1, variance(module.axes[0]), variance(module.axes[1]), global.x(), global.y(),
                      global.z());
        }
    }

    // Writes the hits in the order of their modules, and the map from measurements to the rows of hits.
    void write_hits(const std::string& stem, const DigitizedEvent& digitized) const {
        std::vector<int> order(hits_.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](int hit) { return hits_[hit].module; });
        std::vector<std::pair<int, int>> links;
        TableWriter table(
            stem + "-hits.csv",
            BARCODE_COLUMNS + ",geometry_id,tx,ty,tz,tt,tpx,tpy,tpz,te,deltapx,deltapy,deltapz,deltae,index");
        for (int row = 0; row < int(order.size()); ++row) {
            const Hit& hit = hits_[order[row]];
            const Barcode& id = particles_[hit.particle].barcode;
            G4LorentzVector middle = (hit.entry + hit.exit) / 2, momentum = hit.momentum_before / GeV;
            G4LorentzVector change = (hit.momentum_after - hit.momentum_before) / GeV;
            table.row("%d,%d,%d,%d,%d,%lu,%.7g,%.7g,%.7g,%.5g,%.5g,%.5g,%.5g,%.5g,%.2g,%.2g,%.2g,%.2g,%d\n",
                      id.primary_vertex, id.secondary_vertex, id.particle, id.generation, id.subparticle,
                      modules_[hit.module].geometry_id, middle.x(), middle.y(), middle.z(), middle.t(), momentum.x(),
                      momentum.y(), momentum.z(), momentum.t(), change.x(), change.y(), change.z(), change.t(),
                      hit.index);
            if (int cluster = digitized.cluster_of_hit[order[row]]; cluster != NONE) links.emplace_back(cluster, row);
        }
        std::ranges::sort(links);
        TableWriter map(stem + "-measurement-simhit-map.csv", "measurement_id,hit_id");
        for (auto [cluster, row] : links) map.row("%d,%d\n", cluster, row);
    }

    void write_particles(const std::string& stem) const {
        std::vector<Particle> sorted = particles_;
        std::ranges::sort(sorted, {}, &Particle::barcode);
        TableWriter table(stem + "-particles_initial.csv",
                          BARCODE_COLUMNS + ",particle_type,process,vx,vy,vz,vt,px,py,pz,m,q");
        for (const Particle& particle : sorted) {
            const Barcode& id = particle.barcode;
            const G4LorentzVector& vertex = particle.vertex;
            const G4ThreeVector& momentum = particle.momentum;
            table.row("%d,%d,%d,%d,%d,%d,%d,%.7g,%.7g,%.7g,%.7g,%.7g,%.7g,%.7g,%.7g,%.7g\n", id.primary_vertex,
                      id.secondary_vertex, id.particle, id.generation, id.subparticle, particle.pdg_code,
                      int(particle.process), vertex.x(), vertex.y(), vertex.z(), vertex.t(), momentum.x() / GeV,
                      momentum.y() / GeV, momentum.z() / GeV, particle.mass / GeV, particle.charge);
        }
    }

    const std::vector<Module>& modules_;
    Digitizer digitizer_;
    std::vector<Particle> particles_;     // The generator's particles, and then the secondaries that have hits.
    std::vector<int> descendant_counts_;  // For each of the generator's particles, its descendants in `particles_`.
    std::vector<Hit> hits_;
    std::unordered_map<int, Lineage> lineage_of_track_;  // The key is Geant4's track identifier.
    CurrentTrack track_;
};
