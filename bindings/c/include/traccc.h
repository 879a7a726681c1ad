// The C interface of the traccc tracker. Units are mm, GeV and rad. cbindgen generates this file from bindings/c/src.
//
// A function that can fail returns a traccc_status. On failure its outputs are NULL, and traccc_last_error says why.
// Every pointer must be valid for its documented type and count. Passing NULL where it is not allowed is an error.
// Several threads may use the same handle at once, except during the call that frees it.
// The layout of these structs will not change: new features come as new functions.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The outcome of a call. Later releases may add codes.
typedef enum traccc_status {
  // The call succeeded.
  TRACCC_STATUS_OK = 0,
  // A pointer is NULL, a string is not UTF-8, or a name is unknown.
  TRACCC_STATUS_BAD_ARGUMENT = 1,
  // A setting, the detector, the field or the conditions cannot be used.
  TRACCC_STATUS_BAD_SETTINGS = 2,
  // The event is invalid. The reconstructor can still process other events.
  TRACCC_STATUS_BAD_EVENT = 3,
  // A GPU was requested, but none is usable.
  TRACCC_STATUS_NO_GPU = 4,
  // A single event does not fit in memory.
  TRACCC_STATUS_OUT_OF_MEMORY = 5,
  // The GPU, its driver or a worker thread failed, or the reconstructor was created before a
  // `fork`.
  TRACCC_STATUS_BACKEND_FAILURE = 6,
  // The queue is full, so the event was not submitted.
  TRACCC_STATUS_FULL = 7,
  // The library hit an internal error.
  TRACCC_STATUS_BUG = 8,
} traccc_status;

// The element type of a column.
typedef enum traccc_type {
  // The values are `uint64_t`.
  TRACCC_TYPE_UINT64 = 0,
  // The values are `int64_t`.
  TRACCC_TYPE_INT64 = 1,
  // The values are `float`.
  TRACCC_TYPE_FLOAT = 2,
  // The values are `double`.
  TRACCC_TYPE_DOUBLE = 3,
} traccc_type;

// The cells or the measurements of one event.
typedef struct traccc_event traccc_event;

// Reconstructs tracks from events. All threads of a program should share one reconstructor. A
// child of `fork` must create its own: using its parent's gives `TRACCC_STATUS_BACKEND_FAILURE`.
typedef struct traccc_reconstructor traccc_reconstructor;

// The reconstruction of one event. All pointers obtained from it are valid until it is freed.
typedef struct traccc_result traccc_result;

// A handle to the future result of a submitted event.
typedef struct traccc_ticket traccc_ticket;

// A pixel or a strip that has fired.
typedef struct traccc_cell {
  // Geometry identifier of the module.
  uint64_t geometry_id;
  // Channel numbers along the module's two axes, from 0.
  uint32_t channel[2];
  // Collected charge, in any unit.
  float value;
  // Time of the signal, or 0 if there is none. On a module with a time resolution it is c·t in mm.
  float time;
} traccc_cell;

// A measured position on a module.
typedef struct traccc_measurement {
  // Geometry identifier of the module.
  uint64_t geometry_id;
  // Position in the module's local coordinates.
  double local[2];
  // Variances of the two coordinates. Give infinity for a coordinate that is not measured.
  double variance[2];
} traccc_measurement;

// A region of interest. Each range is its least and its greatest value.
typedef struct traccc_region {
  // Range of the pseudorapidity.
  double eta[2];
  // Range of the azimuth, in rad. It may pass ±π, as 3.0 to 3.4 does.
  double phi[2];
  // Range of z at the beam line, in mm.
  double z[2];
} traccc_region;

// One setting of a reconstructor. It is either a flag of the `traccc` program with `_` for `-`,
// such as `preset` = `fast`, or a key of the configuration, such as `acceptance.min_pt` = `0.9`.
typedef struct traccc_setting {
  // The setting's name, as a zero-terminated UTF-8 string.
  const char *name;
  // The setting's value, as a zero-terminated UTF-8 string.
  const char *value;
} traccc_setting;

// A fitted track, with its parameters at the closest approach to the z axis (the perigee).
// In a telescope they are on the reference plane of docs/planes.md, whose coordinates are `d0` and `z0`.
typedef struct traccc_track {
  // Signed transverse impact parameter, in mm. The perigee is at (−d0 sin φ, d0 cos φ, z0).
  double d0;
  // Longitudinal impact parameter: the z of the perigee, in mm.
  double z0;
  // Azimuth of the momentum, in rad.
  double phi;
  // Polar angle of the momentum, in rad.
  double theta;
  // Charge over momentum, in e/GeV.
  double qop;
  // Covariance matrix of (d0, z0, phi, theta, qop).
  double covariance[5][5];
  // χ² of the track fit.
  double chi2;
  // Number of degrees of freedom of the track fit.
  uint32_t ndf;
  // Number of modules that the track crosses without a hit.
  uint32_t holes;
  // Number of hits that the fit dropped as outliers.
  uint32_t outliers;
  // Outcome of the fit. 0 means success. The parameters are all 0 after 1 (the track could not
  // be propagated), 2 (a numerical failure) and 3 (no perigee in the detector). 4 means that the
  // hits do not determine all five parameters, and 5 that the track may be a ghost of strips at two angles.
  uint32_t status;
  // Index of the track's first hit in the array from `traccc_result_hits`.
  uint32_t first_hit;
  // Number of hits on the track. They are consecutive, and ordered from the inside out.
  uint32_t hit_count;
} traccc_track;

// A measurement on a track.
typedef struct traccc_hit {
  // Index of the measurement among the event's measurements.
  uint64_t measurement;
  // Geometry identifier of the module.
  uint64_t geometry_id;
  // Measured position in the module's local coordinates.
  double local[2];
} traccc_hit;

// A reconstructed primary vertex.
typedef struct traccc_vertex {
  // Position (x, y, z), in mm.
  double position[3];
  // Covariance matrix of the position, in mm².
  double covariance[3][3];
  // χ² of the vertex fit.
  double chi2;
  // Number of degrees of freedom of the vertex fit.
  double ndf;
  // Sum of pT² over the vertex's tracks, weighted by their weights in the fit, in GeV².
  double sum_pt2;
  // Number of tracks with a weight above one half.
  uint32_t tracks;
  // Whether this vertex has the largest `sum_pt2` of the event.
  bool is_hard_scatter;
} traccc_vertex;

// One column of a result table.
typedef struct traccc_column {
  // Pointer to the first value. The result owns the array.
  const void *values;
  // Number of values.
  size_t count;
  // Element type of the values.
  enum traccc_type value_type;
} traccc_column;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Creates an event from a copy of `count` cells, in any order. Trigger prescales depend on the
// event's `number`.
//
// Returns `TRACCC_STATUS_BAD_EVENT` if a cell is invalid.
enum traccc_status traccc_event_of_cells(const struct traccc_reconstructor *reconstructor,
                                         uint64_t number,
                                         const struct traccc_cell *cells,
                                         size_t count,
                                         struct traccc_event **out);

// Creates an event from a copy of `count` measurements, for a reconstructor whose setting `from`
// is `measurements`. The hits of its result refer to the measurements by their index here.
//
// Returns `TRACCC_STATUS_BAD_EVENT` if a measurement is invalid.
enum traccc_status traccc_event_of_measurements(const struct traccc_reconstructor *reconstructor,
                                                uint64_t number,
                                                const struct traccc_measurement *measurements,
                                                size_t count,
                                                struct traccc_event **out);

// Reads an event from a `-cells.csv` file, or the built-in event if `path` is NULL.
//
// If the settings give no field or material, the event is reconstructed with those of the
// `simulation.json` beside the file. Returns `TRACCC_STATUS_BAD_EVENT` if the file cannot be read.
enum traccc_status traccc_event_read_cells(const struct traccc_reconstructor *reconstructor,
                                           uint64_t number,
                                           const char *path,
                                           struct traccc_event **out);

// Creates an event that shares the data of `event` and has `count` regions of interest, for a
// reconstructor whose setting `regions` is `true`.
//
// Returns `TRACCC_STATUS_BAD_EVENT` if a region is empty.
enum traccc_status traccc_event_with_regions(const struct traccc_event *event,
                                             const struct traccc_region *regions,
                                             size_t count,
                                             struct traccc_event **out);

// Creates an event that shares the data of `event` and has `count` seeds or tracks, for a
// reconstructor with the setting `given`. List i is the next `lengths[i]` of the `hit_count` indices
// of measurements in `hits`.
//
// Returns `TRACCC_STATUS_BAD_ARGUMENT` unless the lengths add up to `hit_count`.
enum traccc_status traccc_event_with_hit_lists(const struct traccc_event *event,
                                               const size_t *hits,
                                               size_t hit_count,
                                               const size_t *lengths,
                                               size_t count,
                                               struct traccc_event **out);

// Frees an event, which may be NULL. A submitted event may be freed before its result is ready.
void traccc_event_free(struct traccc_event *event);

// Creates a reconstructor from `count` settings. It reads the detector, and on a GPU loads the
// kernels.
//
// With no settings, it finds tracks in the built-in detector at 2 T. Any other detector needs
// `field` and `material`, or `events` with a `simulation.json`. Returns
// `TRACCC_STATUS_BAD_SETTINGS` if a setting or a file that it names cannot be used.
enum traccc_status traccc_reconstructor_new(const struct traccc_setting *settings,
                                            size_t count,
                                            struct traccc_reconstructor **out);

// Waits for all submitted events, and frees the reconstructor, which may be NULL. Tickets stay
// valid.
void traccc_reconstructor_free(struct traccc_reconstructor *reconstructor);

// Returns a description of the hardware in use. The string is valid until the reconstructor is
// freed.
const char *traccc_reconstructor_hardware(const struct traccc_reconstructor *reconstructor);

// Loads the conditions file at `path`, and uses it for all events passed in from now on.
enum traccc_status traccc_reconstructor_set_conditions(const struct traccc_reconstructor *reconstructor,
                                                       const char *path);

// Reconstructs one event on its own, with the lowest latency. For the highest throughput, use
// `traccc_submit`.
enum traccc_status traccc_reconstruct(const struct traccc_reconstructor *reconstructor,
                                      const struct traccc_event *event,
                                      struct traccc_result **out);

// Queues an event, to be batched with those of other threads. If the queue is full, the call
// blocks if `waits` is true, and otherwise returns `TRACCC_STATUS_FULL`.
enum traccc_status traccc_submit(const struct traccc_reconstructor *reconstructor,
                                 const struct traccc_event *event,
                                 bool waits,
                                 struct traccc_ticket **out);

// Returns whether `traccc_ticket_wait` would return without blocking.
bool traccc_ticket_is_ready(const struct traccc_ticket *ticket);

// Blocks until the result is ready, and writes it to `out`. It frees the ticket, even on failure.
enum traccc_status traccc_ticket_wait(struct traccc_ticket *ticket, struct traccc_result **out);

// Frees a ticket that was not waited for, and discards its result. The ticket may be NULL.
void traccc_ticket_free(struct traccc_ticket *ticket);

// Returns the array of tracks, and writes its length to `count`.
const struct traccc_track *traccc_result_tracks(const struct traccc_result *result, size_t *count);

// Returns the array of the hits of all tracks, and writes its length to `count`.
const struct traccc_hit *traccc_result_hits(const struct traccc_result *result, size_t *count);

// Returns the array of primary vertices, and writes its length to `count`. It is empty unless the
// setting `until` is `vertices` or a later stage.
const struct traccc_vertex *traccc_result_vertices(const struct traccc_result *result, size_t *count);

// Returns the event number.
uint64_t traccc_result_number(const struct traccc_result *result);

// Returns whether part of the event exceeded an occupancy limit, so that tracks may be missing.
bool traccc_result_is_crowded(const struct traccc_result *result);

// Returns a bit mask of the trigger lines that accepted the event. The first line has the lowest
// bit.
uint64_t traccc_result_accepted_by(const struct traccc_result *result);

// Looks up a numeric column of any table that `traccc reco` writes, such as `mass` of
// `secondary_vertices`.
//
// Returns `TRACCC_STATUS_BAD_ARGUMENT` if there is no such table or column.
enum traccc_status traccc_result_column(const struct traccc_result *result,
                                        const char *table,
                                        const char *name,
                                        struct traccc_column *out);

// Frees a result, which may be NULL.
void traccc_result_free(struct traccc_result *result);

// Returns the message of the last call that failed on this thread. The string is valid until
// another call fails on it.
const char *traccc_last_error(void);

// Returns the library's version, such as "0.1.0".
const char *traccc_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
