// The C interface of the traccc tracker. Units are mm, GeV and rad. cbindgen makes this file of bindings/c/src.
//
// A function that can fail returns a traccc_status. It then leaves its outputs NULL, and traccc_last_error says why.
// A pointer must be valid for what it is said to point to; NULL where that is not allowed is an error.
// Any thread may use any handle, and several at once, but for a call that frees it.
// No struct here will change: what is new comes with new functions.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call has ended. Later releases may add codes.
typedef enum traccc_status {
  // As it should.
  TRACCC_STATUS_OK = 0,
  // A pointer is NULL, a string is not UTF-8, or a name is unknown.
  TRACCC_STATUS_BAD_ARGUMENT = 1,
  // A setting, the detector, the field or the conditions cannot be used.
  TRACCC_STATUS_BAD_SETTINGS = 2,
  // An event cannot be used. Others still can.
  TRACCC_STATUS_BAD_EVENT = 3,
  // A GPU was asked for, and there is none.
  TRACCC_STATUS_NO_GPU = 4,
  // One event does not fit in memory.
  TRACCC_STATUS_OUT_OF_MEMORY = 5,
  // The GPU, its driver or the threads have failed; or the reconstructor was made before a `fork`.
  TRACCC_STATUS_BACKEND_FAILURE = 6,
  // The queue has no room for the event now.
  TRACCC_STATUS_FULL = 7,
  // A fault of the library itself.
  TRACCC_STATUS_BUG = 8,
} traccc_status;

// What a column holds.
typedef enum traccc_type {
  // `uint64_t`.
  TRACCC_TYPE_UINT64 = 0,
  // `int64_t`.
  TRACCC_TYPE_INT64 = 1,
  // `float`.
  TRACCC_TYPE_FLOAT = 2,
  // `double`.
  TRACCC_TYPE_DOUBLE = 3,
} traccc_type;

// The cells or the measurements of one event.
typedef struct traccc_event traccc_event;

// Turns events into tracks. All threads of a program should share one. A child of `fork` must
// make its own: with its parent's, it gets `TRACCC_STATUS_BACKEND_FAILURE`.
typedef struct traccc_reconstructor traccc_reconstructor;

// All that was found in one event. What it hands out lasts as long as it does.
typedef struct traccc_result traccc_result;

// Stands for the result of a submitted event.
typedef struct traccc_ticket traccc_ticket;

// A pixel or a strip that has fired.
typedef struct traccc_cell {
  // Its module.
  uint64_t geometry_id;
  // On each axis of that.
  uint32_t channel[2];
  // Its charge, in any unit.
  float value;
  // In any unit; 0 if there is none.
  float time;
} traccc_cell;

// A position on a module.
typedef struct traccc_measurement {
  // The module.
  uint64_t geometry_id;
  // The coordinates there.
  double local[2];
  // Infinite for one that is not measured.
  double variance[2];
} traccc_measurement;

// A flag of the `traccc` program, such as `preset` and `fast`, with `_` for `-`; or a setting of its
// configuration, such as `acceptance.min_pt` and `0.9`.
typedef struct traccc_setting {
  // UTF-8.
  const char *name;
  // UTF-8.
  const char *value;
} traccc_setting;

// A fitted track, at its closest approach to the z axis.
typedef struct traccc_track {
  // The point is (−d0 sin φ, d0 cos φ, z0).
  double d0;
  // See `d0`.
  double z0;
  // The azimuth of the momentum.
  double phi;
  // Its angle to the z axis.
  double theta;
  // Charge over momentum.
  double qop;
  // Of those five.
  double covariance[5][5];
  // Of the fit.
  double chi2;
  // Its degrees of freedom.
  uint32_t ndf;
  // Modules crossed without a hit.
  uint32_t holes;
  // Hits that the fit dropped.
  uint32_t outliers;
  // 0 if the parameters are good. They are 0 if it is 1 (the track could not be propagated), 2 (a
  // numerical failure) or 3 (no perigee in the detector). With 4 the hits do not determine them all.
  uint32_t status;
  // Its place among `traccc_result_hits`.
  uint32_t first_hit;
  // They run from the inside out.
  uint32_t hit_count;
} traccc_track;

// A measurement on a track.
typedef struct traccc_hit {
  // Its place among the event's measurements.
  uint64_t measurement;
  // Its module.
  uint64_t geometry_id;
  // Its position there.
  double local[2];
} traccc_hit;

// A collision.
typedef struct traccc_vertex {
  // x, y and z.
  double position[3];
  // Of those.
  double covariance[3][3];
  // Of the fit.
  double chi2;
  // Its degrees of freedom.
  double ndf;
  // Of its tracks, by their weights.
  double sum_pt2;
  // Those of a weight above one half.
  uint32_t tracks;
  // Whether it has the greatest `sum_pt2`.
  bool is_hard_scatter;
} traccc_vertex;

// One column of a table.
typedef struct traccc_column {
  // Its values.
  const void *values;
  // How many.
  size_t count;
  // Of each.
  enum traccc_type value_type;
} traccc_column;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes an event of a copy of `count` cells, in any order. Prescales go by its `number`.
enum traccc_status traccc_event_of_cells(const struct traccc_reconstructor *reconstructor,
                                         uint64_t number,
                                         const struct traccc_cell *cells,
                                         size_t count,
                                         struct traccc_event **out);

// The same of measurements, for a reconstructor with the setting `from` at `measurements`. Hits count
// them in this order.
enum traccc_status traccc_event_of_measurements(const struct traccc_reconstructor *reconstructor,
                                                uint64_t number,
                                                const struct traccc_measurement *measurements,
                                                size_t count,
                                                struct traccc_event **out);

// Reads an event from a `-cells.csv`; or the built-in one, if `path` is NULL.
//
// The event is reconstructed with the field and the material of the `simulation.json` beside it, where
// the settings state none.
enum traccc_status traccc_event_read_cells(const struct traccc_reconstructor *reconstructor,
                                           uint64_t number,
                                           const char *path,
                                           struct traccc_event **out);

// It may be NULL. An event that was submitted may be freed at once.
void traccc_event_free(struct traccc_event *event);

// Reads the detector, and on a GPU loads the kernels. With no settings, it finds tracks in the built-in
// detector at 2 T. Any other detector needs `field` and `material`, or `events` with a `simulation.json`.
enum traccc_status traccc_reconstructor_new(const struct traccc_setting *settings,
                                            size_t count,
                                            struct traccc_reconstructor **out);

// It may be NULL. It waits for the submitted events, whose tickets stay good.
void traccc_reconstructor_free(struct traccc_reconstructor *reconstructor);

// What it runs on, in words. They last as long as it does.
const char *traccc_reconstructor_hardware(const struct traccc_reconstructor *reconstructor);

// Uses the conditions in this file for the events that are handed in from now on.
enum traccc_status traccc_reconstructor_set_conditions(const struct traccc_reconstructor *reconstructor,
                                                       const char *path);

// Reconstructs one event by itself, as soon as can be. For the most events a second, submit them.
enum traccc_status traccc_reconstruct(const struct traccc_reconstructor *reconstructor,
                                      const struct traccc_event *event,
                                      struct traccc_result **out);

// Hands an event in, to be batched with those of other threads. If the queue is full, it `waits` for
// room, or else returns `TRACCC_STATUS_FULL`.
enum traccc_status traccc_submit(const struct traccc_reconstructor *reconstructor,
                                 const struct traccc_event *event,
                                 bool waits,
                                 struct traccc_ticket **out);

// Whether `traccc_ticket_wait` would return at once.
bool traccc_ticket_is_ready(const struct traccc_ticket *ticket);

// Sleeps until the result is there. It frees the ticket, even if it fails.
enum traccc_status traccc_ticket_wait(struct traccc_ticket *ticket, struct traccc_result **out);

// Gives up a result that was not waited for. It may be NULL.
void traccc_ticket_free(struct traccc_ticket *ticket);

// Its tracks, and their `count`.
const struct traccc_track *traccc_result_tracks(const struct traccc_result *result, size_t *count);

// The hits of all its tracks, and their `count`.
const struct traccc_hit *traccc_result_hits(const struct traccc_result *result, size_t *count);

// Its primary vertices, and their `count`. They need the setting `until`.
const struct traccc_vertex *traccc_result_vertices(const struct traccc_result *result, size_t *count);

// The event's number.
uint64_t traccc_result_number(const struct traccc_result *result);

// Whether a part of the event was too crowded to be worked through, so that tracks may be missing.
bool traccc_result_is_crowded(const struct traccc_result *result);

// A bit for each line of the selections that has accepted the event; the first line has the lowest.
uint64_t traccc_result_accepted_by(const struct traccc_result *result);

// A column of numbers of any table that `traccc reco` writes, such as `mass` of `secondary_vertices`.
enum traccc_status traccc_result_column(const struct traccc_result *result,
                                        const char *table,
                                        const char *name,
                                        struct traccc_column *out);

// It may be NULL.
void traccc_result_free(struct traccc_result *result);

// The message of the last call that failed on this thread. It lasts until the next one does.
const char *traccc_last_error(void);

// Such as "0.1.0".
const char *traccc_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
