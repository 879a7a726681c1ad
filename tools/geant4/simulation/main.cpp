// Simulates and digitizes the particles that generate.py has written. The script `simulate` builds and starts it.
#include <FTFP_BERT.hh>
#include <G4EmParameters.hh>
#include <G4Geantino.hh>
#include <G4HadronicParameters.hh>
#include <G4PhysicalVolumeStore.hh>
#include <G4RunManager.hh>
#include <G4StepLimiterPhysics.hh>
#include <G4Transportation.hh>
#include <G4UserSteppingAction.hh>
#include <G4VUserPrimaryGeneratorAction.hh>
#include <Randomize.hh>
#include <ctime>
#include <functional>
#include <iostream>
#include <set>

#include "event.hpp"

namespace {

constexpr const char* USAGE =
    "usage: simulate INSTALL_DIR --detector TABLES EVENTS --seed N [--field-map FILE] [--timestamps]\n"
    "       simulate INSTALL_DIR --detector TABLES --check";

struct Options {
    Path detector, events, field_map;
    long seed = -1;
    bool timestamps = false, check = false;
};

Options parse_options(int argc, char** argv) {
    Options options;
    for (int i = 1; i < argc; ++i) {
        std::string word = argv[i];
        bool has_value = i + 1 < argc;
        if (word == "--detector" && has_value) options.detector = argv[++i];
        else if (word == "--seed" && has_value) options.seed = std::stol(argv[++i]);
        else if (word == "--field-map" && has_value) options.field_map = argv[++i];
        else if (word == "--timestamps") options.timestamps = true;
        else if (word == "--check") options.check = true;
        else if (!word.starts_with("-") && options.events.empty()) options.events = word;
        else throw std::runtime_error(USAGE);
    }
    bool has_task = options.check || (!options.events.empty() && options.seed >= 0);
    if (options.detector.empty() || !has_task) throw std::runtime_error(USAGE);
    return options;
}

// Calls a function for the primaries of each event.
struct PrimaryHook : G4VUserPrimaryGeneratorAction {
    std::function<void(G4Event&)> action;
    void GeneratePrimaries(G4Event* event) override { action(*event); }
};

// Calls a function after each step of each track.
struct StepHook : G4UserSteppingAction {
    std::function<void(const G4Step&)> action;
    void UserSteppingAction(const G4Step* step) override { action(*step); }
};

G4VUserPhysicsList* physics_list() {
    auto* list = new FTFP_BERT(0);
    list->RegisterPhysics(new G4StepLimiterPhysics);
    G4EmParameters::Instance()->SetVerbose(0);
    // The general process of photons would hide which secondaries come from conversions.
    G4EmParameters::Instance()->SetGeneralProcessActive(false);
    G4HadronicParameters::Instance()->SetVerboseLevel(0);
    G4Transportation::SetSilenceLooperWarnings(true);
    return list;
}

// Returns the number of volumes that overlap another.
int count_overlaps() {
    constexpr int POINTS_PER_VOLUME = 200;
    int overlaps = 0;
    for (G4VPhysicalVolume* volume : *G4PhysicalVolumeStore::GetInstance())
        overlaps += volume->CheckOverlaps(POINTS_PER_VOLUME, 0, false);
    return overlaps;
}

// Prints the mean material and number of modules that straight rays from the origin cross, in bins of eta.
void scan_material(G4RunManager& manager, PrimaryHook& primaries, StepHook& steps) {
    constexpr int RAYS_PER_BIN = 500;
    constexpr double BIN_WIDTH = 0.25, MAX_ETA = 4;
    std::printf("eta,X_over_X0,L_over_L0,modules\n");
    for (double bin_start = 0; bin_start < MAX_ETA; bin_start += BIN_WIDTH) {
        double radiation_lengths = 0, interaction_lengths = 0, modules = 0;
        primaries.action = [&](G4Event& event) {
            G4ThreeVector momentum;
            double eta = bin_start + BIN_WIDTH * G4UniformRand();
            momentum.setREtaPhi(GeV, eta, CLHEP::twopi * G4UniformRand());
            auto* vertex = new G4PrimaryVertex(0, 0, 0, 0);
            vertex->SetPrimary(
                new G4PrimaryParticle(G4Geantino::Definition(), momentum.x(), momentum.y(), momentum.z()));
            event.AddPrimaryVertex(vertex);
        };
        steps.action = [&](const G4Step& step) {
            const G4StepPoint& start = *step.GetPreStepPoint();
            radiation_lengths += step.GetStepLength() / start.GetMaterial()->GetRadlen();
            interaction_lengths += step.GetStepLength() / start.GetMaterial()->GetNuclearInterLength();
            modules += module_index(*start.GetPhysicalVolume()) != NONE;
        };
        manager.BeamOn(RAYS_PER_BIN);
        std::printf("%.3f,%.3f,%.3f,%.1f\n", bin_start + BIN_WIDTH / 2, radiation_lengths / RAYS_PER_BIN,
                    interaction_lengths / RAYS_PER_BIN, modules / RAYS_PER_BIN);
    }
}

// Returns the names, such as event000000003, of the events that have particles in `folder`.
std::set<std::string> event_names(const Path& folder) {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        std::string file = entry.path().filename();
        if (file.starts_with("event") && file.ends_with("-particles_initial.csv"))
            names.insert(file.substr(0, file.find('-')));
    }
    if (names.empty()) throw std::runtime_error("no particles in " + folder.string());
    return names;
}

void simulate(const Options& options, const std::vector<Module>& modules, G4RunManager& manager,
              PrimaryHook& primaries, StepHook& steps) {
    Event event(modules);
    primaries.action = [&](G4Event& geant4_event) { event.add_primaries(geant4_event); };
    steps.action = [&](const G4Step& step) { event.record(step); };
    for (const std::string& name : event_names(options.events)) {
        std::clock_t start = std::clock();
        long number = std::stol(name.substr(std::string("event").size()));
        seed_engine(*G4Random::getTheEngine(), options.seed, number, TRANSPORT);
        event.read(options.events / name);
        manager.BeamOn(1);
        event.write(options.events / name, options.seed, number, options.timestamps);
        std::fprintf(stderr, "%s: %.1f s\n", name.c_str(), double(std::clock() - start) / CLOCKS_PER_SEC);
    }
}

}  // namespace

int main(int argc, char** argv) try {
    Options options = parse_options(argc, argv);
    std::vector<Module> modules = read_modules(options.detector);
    G4Random::setTheEngine(new CLHEP::MixMaxRng);
    // The manager owns everything that it is given.
    G4RunManager manager;
    manager.SetUserInitialization(new Geometry(modules, options.detector, options.field_map));
    manager.SetUserInitialization(physics_list());
    auto* primaries = new PrimaryHook;
    auto* steps = new StepHook;
    manager.SetUserAction(primaries);
    manager.SetUserAction(steps);
    manager.Initialize();
    if (options.check) {
        int overlaps = count_overlaps();
        std::printf("overlapping volumes: %d\n", overlaps);
        scan_material(manager, *primaries, *steps);
        return overlaps > 0;
    }
    simulate(options, modules, manager, *primaries, *steps);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
