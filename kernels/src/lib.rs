//! The PTX entry points of the built-in kernels. `cargo xtask kernels` compiles one module for each
//! combination of a group of kernels and a precision, which the features select.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

#[cfg(feature = "barrier-probe")]
mod probe;

#[cfg(not(any(feature = "f64", feature = "barrier-probe")))]
type S = f32;
#[cfg(feature = "f64")]
type S = f64;

#[cfg(feature = "common")]
mod common {
    use traccc_core::{
        ambiguity, candidates, clustering, finding, fitting, given, order, scan, seeding,
    };
    use traccc_ptx::entries;

    use crate::S;

    entries! { items:
        clear_counts = scan::ClearCounts;
        partition_cells = clustering::PartitionCells<S>;
        store_measurements = given::StoreMeasurements<S>;
        candidates_from_lists = given::CandidatesFromLists<S>;
        count_measurements = clustering::CountMeasurements;
        widen_measurements = clustering::WidenMeasurements<S>;
        make_spacepoints = seeding::MakeSpacepoints<S>;
        make_strip_spacepoints = seeding::MakeStripSpacepoints<S>;
        count_spacepoints = seeding::CountSpacepoints<S>;
        fill_bins = seeding::FillBins<S>;
        remove_taken = seeding::RemoveTaken<S>;
        find_doublets = seeding::FindDoublets<S>;
        find_triplets = seeding::FindTriplets<S>;
        filter_triplets = seeding::FilterTriplets<S>;
        confirm_triplets = seeding::ConfirmTriplets<S>;
        select_triplets = seeding::SelectTriplets<S>;
        keep_seeds = seeding::KeepSeeds<S>;
        collect_seeds = seeding::CollectSeeds<S>;
        estimate_starts = finding::EstimateStarts<S>;
        claim_last_hits = finding::ClaimLastHits<S>;
        restart_at_kinks = finding::RestartAtKinks<S>;
        join_legs = finding::JoinLegs<S>;
        clear_claims = ambiguity::ClearClaims;
        bid_for_hits = ambiguity::BidForHits<S>;
        accept_candidates = ambiguity::AcceptCandidates<S>;
        reject_candidates = ambiguity::RejectCandidates<S>;
        collect_tracks = ambiguity::CollectTracks<S>;
        finish_tracks = fitting::FinishTracks<S>;
        make_states = fitting::MakeStates<S>;
    }
    entries! { blocks:
        sum_tiles = scan::SumTiles;
        scan_tile_sums = scan::ScanTileSums;
        scan_tiles = scan::ScanTiles;
        sort_tracks = order::SortTracks;
        sort_cells = clustering::SortCells<u32>;
        label_clusters = clustering::LabelClusters<u32>;
        regroup_cells = clustering::RegroupCells;
        place_seam_clusters = clustering::PlaceSeamClusters<S>;
        make_measurements = clustering::MakeMeasurements<S>;
        reserve_candidates = candidates::ReserveCandidates<S>;
        resolve_ambiguities = ambiguity::ResolveAmbiguities<S>;
    }
}

#[cfg(feature = "trigger")]
mod trigger {
    use traccc_core::{clustering, input, selections, vertexing};
    use traccc_ptx::entries;

    use crate::S;

    entries! { items:
        check_channels = input::CheckChannels<S>;
    }
    entries! { blocks:
        decode_records = input::DecodeRecords;
        label_with_settings = clustering::LabelWithSettings;
        find_primary_vertices = vertexing::FindPrimaryVertices<S>;
        list_displaced = vertexing::ListDisplaced<S>;
        count_pairs = vertexing::CountPairs<S>;
        fit_pairs = vertexing::FitPairs<S>;
        decide = selections::Decide<S>;
    }
}

#[cfg(feature = "planes")]
mod planes {
    use traccc_core::planes;
    use traccc_ptx::entries;

    use crate::S;

    entries! { items:
        sort_hits = planes::SortHits<S>;
        find_lines = planes::FindLines<S>;
        prune_lines = planes::PruneLines<S>;
        list_starts = planes::ListStarts<S>;
        trace_tracks = planes::TraceTracks<S>;
        find_anchors = planes::FindAnchors<S>;
        follow_anchors = planes::FollowAnchors<S>;
        mark_ambiguous = planes::MarkAmbiguous<S>;
        join_extensions = planes::JoinExtensions<S>;
    }
}

#[cfg(feature = "through")]
mod through {
    use traccc_core::cosmics;
    use traccc_core::fitting::surfaces;
    use traccc_ptx::entries;

    use crate::S;

    entries! { items:
        find_cosmics = cosmics::FindCosmics<S>;
        interpolate_parameters = surfaces::InterpolateParameters<S>;
        compare_under_test = surfaces::CompareUnderTest<S>;
    }
}

#[cfg(feature = "timing")]
mod timing {
    use traccc_core::{clustering, seeding, timing, vertexing};
    use traccc_ptx::entries;

    use crate::S;

    entries! { items:
        copy_times = clustering::CopyTimes<S>;
        time_doublets = seeding::TimeDoublets<S>;
        time_triplets = seeding::TimeTriplets<S>;
        time_seeds = timing::TimeSeeds<S>;
        fit_times = timing::FitTimes<S>;
    }
    entries! { blocks:
        time_clusters = clustering::TimeClusters<S>;
        find_timed_vertices = vertexing::FindTimedVertices<S>;
    }
}

#[cfg(feature = "analysis")]
mod analysis {
    use traccc_core::{analysis, clustering, electrons, seeding, vertexing};
    use traccc_ptx::entries;

    use crate::S;

    entries! { items:
        confine_to_regions = seeding::regions::ConfineToRegions<S>;
        fit_electrons = electrons::FitElectrons<S>;
        measure_energy_loss = analysis::MeasureEnergyLoss<S>;
        extrapolate_tracks = analysis::ExtrapolateTracks<S>;
        refit_pairs = vertexing::RefitPairs<S>;
    }
    entries! { blocks:
        sum_charges = clustering::SumCharges;
    }
}

#[cfg(any(feature = "helix", feature = "rkn", feature = "general"))]
mod propagation {
    use traccc_core::finding;
    use traccc_ptx::entries;

    use crate::S;

    #[cfg(feature = "helix")]
    type Stepper = detray::stepper::HelixStepper<S>;
    #[cfg(feature = "rkn")]
    type Stepper = traccc_model::field::Rkn<S>;
    #[cfg(feature = "general")]
    type Stepper = traccc_model::propagation::AnyStepper<S>;

    #[cfg(feature = "extended")]
    entries! { steps:
        follow_tracks_extended = finding::FollowTracks<S, Stepper, finding::Extensions<S>>;
    }
    #[cfg(not(feature = "extended"))]
    entries! { items:
        prefit_tracks = traccc_core::given::PrefitTracks<S, Stepper>;
    }
    #[cfg(not(feature = "extended"))]
    entries! { steps:
        follow_tracks = finding::FollowTracks<S, Stepper>;
        fit_tracks = traccc_core::fitting::FitTracks<S, Stepper>;
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: a trap has no preconditions.
    unsafe { core::arch::nvptx::trap() }
}
