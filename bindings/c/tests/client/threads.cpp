// Usage: threads EVENTS RESULTS COUNT
//
// Several threads share one reconstructor. Each must get exactly the tracks and vertices that
// `traccc reco EVENTS -o RESULTS` wrote for the first COUNT events.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <future>
#include <map>
#include <sstream>

#include <traccc.hpp>

using Row = std::map<std::string, std::string>;

static void expect(bool holds, const std::string& what) {
  if (!holds) throw std::logic_error(what);
}

static std::vector<Row> read(const std::string& folder, unsigned event, const char* kind) {
  char name[64];
  std::snprintf(name, sizeof name, "/event%09u-%s.csv", event, kind);
  std::ifstream file(folder + name);
  std::string header, line, column, value;
  expect(bool(std::getline(file, header)), folder + name + " cannot be read");
  std::vector<Row> rows;
  while (std::getline(file, line)) {
    std::istringstream columns(header), values(line);
    Row& row = rows.emplace_back();
    while (std::getline(columns, column, ',') && std::getline(values, value, ',')) row[column] = value;
  }
  return rows;
}

static std::vector<traccc_rs::Cell> cells_of(const std::string& folder, unsigned event) {
  std::vector<traccc_rs::Cell> cells;
  for (const Row& row : read(folder, event, "cells")) {
    const auto channel = [&](const char* name) { return uint32_t(std::stoul(row.at(name))); };
    cells.push_back({std::stoull(row.at("geometry_id")), {channel("channel0"), channel("channel1")},
                     std::stof(row.at("value")), 0});
  }
  return cells;
}

static void compare(const traccc_rs::Result& result, const std::string& folder) {
  const auto event = unsigned(result.number());
  const auto fits = read(folder, event, "track_params"), hits = read(folder, event, "tracks");
  const auto same = [](const Row& row, const char* name, double value) {
    expect(std::stof(row.at(name)) == value, std::string(name) + " differs");
  };
  expect(!fits.empty() && result.tracks().size() == fits.size(), "the number of tracks differs");
  size_t next_fit = 0, next_hit = 0;
  for (const auto& track : result.tracks()) {
    const Row& fit = fits[next_fit++];
    for (const auto& [name, value] : std::map<const char*, double>{
             {"d0", track.d0}, {"z0", track.z0}, {"phi", track.phi}, {"theta", track.theta}, {"qop", track.qop},
             {"var_qop", track.covariance[4][4]}, {"cov_d0_phi", track.covariance[2][0]}, {"chi2", track.chi2},
             {"ndf", track.ndf}, {"holes", track.holes}, {"outliers", track.outliers}}) {
      same(fit, name, value);
    }
    expect((track.status == 0) == (fit.at("status") == "fitted"), "a status differs");
    for (const auto& hit : result.hits(track)) {
      const Row& row = hits.at(next_hit++);
      expect(row.at("track_id") == fit.at("track_id") && std::stoull(row.at("geometry_id")) == hit.geometry_id &&
                 std::stoull(row.at("measurement_id")) == hit.measurement, "a hit differs");
      same(row, "local1", hit.local[1]);
    }
  }
  expect(next_hit == hits.size(), "the number of hits differs");

  const auto vertices = read(folder, event, "vertices");
  const traccc_column z = result.column("vertices", "z");
  expect(result.vertices().size() == vertices.size() && z.count == vertices.size() &&
             z.value_type == TRACCC_TYPE_FLOAT, "the number of vertices differs");
  for (size_t i = 0; i < vertices.size(); ++i) {
    same(vertices[i], "z", result.vertices()[i].position[2]);
    same(vertices[i], "z", static_cast<const float*>(z.values)[i]);
  }
}

static double leading_pt(const traccc_rs::Reconstructor& shared, const std::vector<traccc_rs::Cell>& cells) {
  traccc_rs::Ticket ticket = shared.submit(shared.event(0, cells));
  const traccc_rs::Result result = ticket.wait();
  double pt = 0;
  for (const traccc_rs::Track& track : result.tracks()) {
    if (track.status == 0) pt = std::max(pt, std::sin(track.theta) / std::abs(track.qop));
  }
  return pt;
}

int main(int argc, char** argv) try {
  expect(argc == 4, "usage: threads EVENTS RESULTS COUNT");
  const std::string events = argv[1], results = argv[2];
  const auto count = unsigned(std::stoul(argv[3]));
  const traccc_rs::Reconstructor shared({{"until", "vertices"}, {"queue", "2"}});

  std::atomic<unsigned> refusals{0};
  std::vector<std::future<void>> threads;
  for (unsigned thread = 0; thread < 4; ++thread) {
    threads.push_back(std::async(std::launch::async, [&, thread] {
      std::vector<traccc_rs::Ticket> tickets;
      for (unsigned i = 0; i < count; ++i) {
        const unsigned number = (thread + i) % count;
        const traccc_rs::Event event = shared.event(number, cells_of(events, number));
        auto ticket = shared.try_submit(event);
        refusals += !ticket;
        tickets.push_back(ticket ? std::move(*ticket) : shared.submit(event));
      }
      for (auto& ticket : tickets) compare(ticket.wait(), results);
    }));
  }
  for (auto& thread : threads) thread.get();
  compare(shared.reconstruct(shared.read_cells(0, events + "/event000000000-cells.csv")), results);
  expect(leading_pt(shared, cells_of(events, 0)) > 1, "there is no hard track");

  try {
    shared.event(0, std::vector<traccc_rs::Cell>{{7, {0, 0}, 1, 0}});
    expect(false, "an unknown module was taken");
  } catch (const traccc_rs::Error& error) {
    expect(error.status() == TRACCC_STATUS_BAD_EVENT, error.what());
  }
  std::printf("%u events on 4 threads equal the program's, on %s; %u found the queue full\n", 4 * count,
              shared.hardware().c_str(), refusals.load());
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
