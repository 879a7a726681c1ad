// The detector as Geant4 volumes.
#pragma once
#include <G4ChordFinder.hh>
#include <G4FieldManager.hh>
#include <G4LogicalVolume.hh>
#include <G4NistManager.hh>
#include <G4PVPlacement.hh>
#include <G4ProductionCuts.hh>
#include <G4Region.hh>
#include <G4SystemOfUnits.hh>
#include <G4TransportationManager.hh>
#include <G4Trd.hh>
#include <G4Tubs.hh>
#include <G4UniformMagField.hh>
#include <G4UserLimits.hh>
#include <G4VUserDetectorConstruction.hh>

#include "field.hpp"
#include "modules.hpp"

// Stands for the lack of an index, of a module, a hit, a cluster or a particle.
constexpr int NONE = -1;

// Returns the index of the module that `volume` is, or NONE. A module's copy number is its index plus 1, and all
// other volumes have the copy number 0.
inline int module_index(const G4VPhysicalVolume& volume) { return volume.GetCopyNo() - 1; }

// A vacuum with one envelope for each layer, which holds the layer's modules and its support.
class Geometry : public G4VUserDetectorConstruction {
  public:
    // `detector` is the folder of tables. If `field_map` is empty, the field is 2 T along +z.
    Geometry(const std::vector<Module>& modules, Path detector, Path field_map)
        : modules_(modules), detector_(std::move(detector)), field_map_(std::move(field_map)) {}

    G4VPhysicalVolume* Construct() override {
        Layers layers;
        add_modules(layers);
        add_passive_material(layers);
        G4Material* vacuum = G4NistManager::Instance()->FindOrBuildMaterial("G4_Galactic");
        G4LogicalVolume* world = tube("world", WORLD, vacuum);
        for (auto& [key, layer] : layers) {
            G4LogicalVolume* mother = world;
            G4Translate3D to_mother(0, 0, 0);
            if (layer.parts.size() > 1) {
                mother = tube("layer", layer.extent.widened(ENVELOPE_CLEARANCE), vacuum);
                new G4PVPlacement(G4TranslateZ3D(layer.extent.z_centre()), mother, "layer", world, false, 0);
                to_mother = G4Translate3D(0, 0, -layer.extent.z_centre());
            }
            for (const Part& part : layer.parts)
                new G4PVPlacement(to_mother * part.placement, part.volume, part.volume->GetName(), mother, false,
                                  part.copy_number);
        }
        return new G4PVPlacement(G4Transform3D(), world, "world", nullptr, false, 0);
    }

    void ConstructSDandField() override {
        G4MagneticField* field = nullptr;
        if (field_map_.empty())
            field = new G4UniformMagField(G4ThreeVector(0, 0, 2 * tesla));
        else
            field = new FieldMap(field_map_);
        G4FieldManager* manager = G4TransportationManager::GetTransportationManager()->GetFieldManager();
        manager->SetDetectorField(field);
        manager->CreateChordFinder(field);
        // These tolerances keep the errors of propagation well below the resolution of a pixel.
        manager->SetDeltaIntersection(0.2 * um);
        manager->SetDeltaOneStep(1 * um);
        manager->SetMinimumEpsilonStep(1e-6);
        manager->SetMaximumEpsilonStep(1e-4);
    }

  private:
    // A range in r and z, in mm. By default it is empty.
    struct Extent {
        double r_min = 1e9, r_max = 0, z_min = 1e9, z_max = -1e9;

        double z_centre() const { return (z_min + z_max) / 2; }
        Extent widened(double margin) const { return {r_min - margin, r_max + margin, z_min - margin, z_max + margin}; }
        void include(double r, double z) {
            *this = {std::min(r_min, r), std::max(r_max, r), std::min(z_min, z), std::max(z_max, z)};
        }
    };
    // A module or a piece of passive material, with its placement in the world.
    struct Part {
        G4LogicalVolume* volume;
        G4Transform3D placement;
        int copy_number;
    };
    struct Layer {
        Extent extent;
        std::vector<Part> parts;
    };
    // The key is the volume's number and the layer's number.
    using Layers = std::map<std::pair<int, int>, Layer>;

    const Extent WORLD{0, 1100, -3050, 3050};
    // The gap between a layer's envelope and its contents, in mm.
    static constexpr double ENVELOPE_CLEARANCE = 0.05;
    // In a sensor, a delta ray with a range below this, in mm, deposits its energy on the spot.
    static constexpr double SENSOR_RANGE_CUT = 0.05;

    // Returns a tube of the size of `extent`, centred on z = 0.
    static G4LogicalVolume* tube(const char* name, const Extent& extent, G4Material* material) {
        auto* solid = new G4Tubs(name, extent.r_min, extent.r_max, (extent.z_max - extent.z_min) / 2, 0, CLHEP::twopi);
        return new G4LogicalVolume(solid, material, name);
    }

    // Returns the pure element that a row of a material table describes.
    static G4Material* material(const TableReader& row) {
        std::string name = row.text("Z") + "@" + row.text("rho_g_cm3");
        if (G4Material* known = G4Material::GetMaterial(name, false)) return known;
        G4NistManager* nist = G4NistManager::Instance();
        std::string element = "G4_" + nist->GetNistElementNames().at(row.integer("Z"));
        return nist->BuildMaterialWithNewDensity(name, element, row.number("rho_g_cm3") * g / cm3);
    }

    // Widens `extent` to the module's corners, and to the points of its edges that are nearest to the beam.
    static void include_module(Extent& extent, const Module& module) {
        for (double local1 : {-module.half_length, module.half_length})
            for (double depth : {-module.thickness / 2, module.thickness / 2}) {
                double half_width = module.half_width(local1);
                double nearest = std::clamp(-module.centre.dot(module.u), -half_width, half_width);
                for (double local0 : {-half_width, nearest, half_width}) {
                    G4ThreeVector point = module.to_global(local0, local1) + depth * module.w;
                    extent.include(point.perp(), point.z());
                }
            }
    }

    void add_modules(Layers& layers) const {
        std::map<int, G4Material*> material_of_volume;
        for (TableReader row(detector_ / "material-modules.csv"); row.next_row();)
            material_of_volume[row.integer("volume_id")] = material(row);
        auto* region = new G4Region("sensors");
        region->SetProductionCuts(new G4ProductionCuts);
        region->GetProductionCuts()->SetProductionCut(SENSOR_RANGE_CUT);

        // Modules with the same volume number and widths share a logical volume.
        std::map<std::tuple<int, double, double>, G4LogicalVolume*> sensors;
        for (size_t index = 0; index < modules_.size(); ++index) {
            const Module& module = modules_[index];
            G4LogicalVolume*& sensor = sensors[{module.volume, module.half_width_low, module.half_width_high}];
            if (!sensor) {
                auto* solid = new G4Trd("module", module.half_width_low, module.half_width_high, module.thickness / 2,
                                        module.thickness / 2, module.half_length);
                sensor = new G4LogicalVolume(solid, material_of_volume.at(module.volume), "module");
                sensor->SetUserLimits(new G4UserLimits(module.readout.max_step));
                region->AddRootLogicalVolume(sensor);
            }
            // A G4Trd tapers along its z, so its axes are u, -w, v.
            G4Transform3D placement(G4RotationMatrix(module.u, -module.w, module.v), module.centre);
            Layer& layer = layers[{module.volume, module.layer}];
            layer.parts.push_back({sensor, placement, int(index) + 1});
            include_module(layer.extent, module);
        }
    }

    void add_passive_material(Layers& layers) const {
        for (TableReader row(detector_ / "material-passive.csv"); row.next_row();) {
            // The table gives surfaces. A cylinder's thickness is along r, and a disc's along z.
            double half_thickness = row.number("thickness") / 2;
            double half_r = row.text("shape") == "cylinder" ? half_thickness : 0, half_z = half_thickness - half_r;
            Extent extent{row.number("r_min") - half_r, row.number("r_max") + half_r, row.number("z_min") - half_z,
                          row.number("z_max") + half_z};
            Layer& layer = layers[{row.integer("volume_id"), row.integer("layer_id")}];
            layer.parts.push_back({tube("passive", extent, material(row)), G4TranslateZ3D(extent.z_centre()), 0});
            layer.extent.include(extent.r_min, extent.z_min);
            layer.extent.include(extent.r_max, extent.z_max);
        }
    }

    const std::vector<Module>& modules_;
    Path detector_, field_map_;
};
