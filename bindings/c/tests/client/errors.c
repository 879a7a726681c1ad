// Checks, in plain C, that each failure comes back as a status code and a message.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <traccc.h>

#define EXPECT(holds) \
  if (!(holds)) exit((fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #holds, traccc_last_error()), 1))
#define FAILS(call, status, words) EXPECT((call) == TRACCC_STATUS_##status && strstr(traccc_last_error(), words))
#define SUCCEEDS(call) EXPECT((call) == TRACCC_STATUS_OK)

int main(void) {
  const uint64_t module = 576460889742408192u;
  const traccc_setting wrong[] = {{"presett", "fast"}, {"finding.max_hits", "0"}, {"field", "\xff"}, {"field", NULL}};
  const traccc_setting settings[] = {{"from", "measurements"}, {"measurements", "true"}, {"backend", "cpu"}};
  const traccc_cell cells[] = {{module, {1, 1}, 1, 0}, {module, {1, 70000}, 1, 0}};
  const traccc_measurement points[] = {{module, {1, 2}, {0.01, INFINITY}}, {module, {NAN, 0}, {1, 1}}};
  traccc_reconstructor *own;
  const traccc_region regions[] = {{{-1, 1}, {3, 3.4}, {-50, 50}}, {{1, 1}, {0, 1}, {0, 1}}};
  const size_t hits[] = {0, 1, 2}, lengths[] = {3, 3};
  traccc_event *event, *other;
  traccc_ticket *ticket;
  traccc_result *result;
  traccc_column column;
  size_t count = 1;

  EXPECT(strchr(traccc_version(), '.') && !*traccc_last_error());
  FAILS(traccc_reconstructor_new(wrong, 1, &own), BAD_SETTINGS, "presett");
  FAILS(traccc_reconstructor_new(wrong + 1, 1, &own), BAD_SETTINGS, "max_hits");
  FAILS(traccc_reconstructor_new(wrong + 2, 1, &own), BAD_ARGUMENT, "UTF-8");
  FAILS(traccc_reconstructor_new(wrong + 3, 1, &own), BAD_ARGUMENT, "`value` is NULL");
  FAILS(traccc_reconstructor_new(NULL, 0, NULL), BAD_ARGUMENT, "`out` is NULL");
  EXPECT(own == NULL);
  SUCCEEDS(traccc_reconstructor_new(settings, 3, &own));
  FAILS(traccc_reconstructor_set_conditions(own, "none.toml"), BAD_SETTINGS, "none.toml");

  FAILS(traccc_event_of_cells(NULL, 0, cells, 1, &event), BAD_ARGUMENT, "reconstructor");
  FAILS(traccc_event_of_cells(own, 0, NULL, 1, &event), BAD_ARGUMENT, "cells");
  FAILS(traccc_event_of_cells(own, 0, cells, 2, &event), BAD_EVENT, "cell 1: channel1");
  FAILS(traccc_event_of_measurements(own, 0, points, 2, &event), BAD_EVENT, "measurement 1");
  FAILS(traccc_event_read_cells(own, 0, "none.csv", &event), BAD_EVENT, "none.csv");

  SUCCEEDS(traccc_event_of_cells(own, 0, cells, 1, &event));
  SUCCEEDS(traccc_submit(own, event, true, &ticket));
  traccc_event_free(event);
  FAILS(traccc_ticket_wait(ticket, &result), BAD_EVENT, "built for measurements");

  // A ticket outlives its event and its reconstructor.
  SUCCEEDS(traccc_event_of_measurements(own, 42, points, 1, &event));
  FAILS(traccc_event_with_regions(event, regions, 2, &other), BAD_EVENT, "region 1: the region is empty");
  SUCCEEDS(traccc_event_with_regions(event, regions, 1, &other));
  FAILS(traccc_reconstruct(own, other, &result), BAD_EVENT, "regions of interest");
  traccc_event_free(other);
  FAILS(traccc_event_with_hit_lists(event, hits, 3, lengths, 2, &other), BAD_ARGUMENT, "do not add up");
  SUCCEEDS(traccc_event_with_hit_lists(event, hits, 3, lengths, 1, &other));
  traccc_event_free(other);
  SUCCEEDS(traccc_submit(own, event, false, &ticket));
  traccc_event_free(event);
  traccc_reconstructor_free(own);
  EXPECT(traccc_ticket_is_ready(ticket));
  SUCCEEDS(traccc_ticket_wait(ticket, &result));
  traccc_result_tracks(result, &count);
  EXPECT(traccc_result_number(result) == 42 && count == 0 && !traccc_result_is_crowded(result));
  SUCCEEDS(traccc_result_column(result, "measurements", "geometry_id", &column));
  EXPECT(column.count == 1 && *(const uint64_t *)column.values == module);
  FAILS(traccc_result_column(result, "tracks", "colour", &column), BAD_ARGUMENT, "colour");
  traccc_result_free(result);
  traccc_result_free(NULL);
  puts("every error has its code and its message");
  return 0;
}
