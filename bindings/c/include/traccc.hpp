// A C++17 wrapper of traccc.h, with handles that free themselves and errors as exceptions.
// The namespace is not `traccc`, so that a program can link ACTS's traccc too.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "traccc.h"

namespace traccc_rs {

using Cell = traccc_cell;
using Measurement = traccc_measurement;
using Region = traccc_region;
using Track = traccc_track;
using Hit = traccc_hit;
using Vertex = traccc_vertex;
/// Pairs of a setting's name and value; see traccc_setting.
using Settings = std::vector<std::pair<std::string, std::string>>;

/// The exception that a failed call throws, with its status and the message of traccc_last_error.
class Error : public std::runtime_error {
 public:
  explicit Error(traccc_status status) : std::runtime_error(traccc_last_error()), status_(status) {}
  traccc_status status() const noexcept { return status_; }

 private:
  traccc_status status_;
};

/// A read-only view of an array that a Result owns. It is valid while that Result exists.
template <class T>
class Span {
 public:
  Span(const T* first, size_t size) : first_(first), size_(size) {}
  const T* begin() const noexcept { return first_; }
  const T* end() const noexcept { return first_ + size_; }
  size_t size() const noexcept { return size_; }
  const T& operator[](size_t index) const noexcept { return first_[index]; }

 private:
  const T* first_;
  size_t size_;
};

namespace detail {

struct Free {
  void operator()(traccc_reconstructor* handle) const noexcept { traccc_reconstructor_free(handle); }
  void operator()(traccc_event* handle) const noexcept { traccc_event_free(handle); }
  void operator()(traccc_ticket* handle) const noexcept { traccc_ticket_free(handle); }
  void operator()(traccc_result* handle) const noexcept { traccc_result_free(handle); }
};

template <class T>
using Handle = std::unique_ptr<T, Free>;

inline void check(traccc_status status) {
  if (status != TRACCC_STATUS_OK) throw Error(status);
}

template <class T, class Function, class... Arguments>
Handle<T> make(Function function, Arguments... arguments) {
  T* made = nullptr;
  check(function(arguments..., &made));
  return Handle<T>(made);
}

}  // namespace detail

/// The cells or the measurements of one event.
using Event = detail::Handle<traccc_event>;

/// Returns the event with these regions of interest; see traccc_event_with_regions.
inline Event with_regions(const Event& event, const std::vector<Region>& regions) {
  return detail::make<traccc_event>(traccc_event_with_regions, event.get(), regions.data(), regions.size());
}

/// Returns the event with these seeds or tracks; see traccc_event_with_hit_lists.
inline Event with_hit_lists(const Event& event, const std::vector<std::vector<size_t>>& lists) {
  std::vector<size_t> hits, lengths;
  for (const auto& list : lists) {
    hits.insert(hits.end(), list.begin(), list.end());
    lengths.push_back(list.size());
  }
  return detail::make<traccc_event>(traccc_event_with_hit_lists, event.get(), hits.data(), hits.size(),
                                    lengths.data(), lengths.size());
}

/// The reconstruction of one event. Each method wraps the traccc_result_ function of its name.
class Result {
 public:
  explicit Result(detail::Handle<traccc_result> handle) : handle_(std::move(handle)) {}

  uint64_t number() const { return traccc_result_number(get()); }
  bool is_crowded() const { return traccc_result_is_crowded(get()); }
  uint64_t accepted_by() const { return traccc_result_accepted_by(get()); }
  Span<Track> tracks() const& { return span(traccc_result_tracks); }
  Span<Vertex> vertices() const& { return span(traccc_result_vertices); }
  Span<Hit> hits(const Track& track) const& {
    return {span(traccc_result_hits).begin() + track.first_hit, track.hit_count};
  }
  // A span of a temporary would dangle.
  void tracks() const&& = delete;
  void vertices() const&& = delete;
  void hits(const Track&) const&& = delete;

  traccc_column column(const char* table, const char* name) const {
    traccc_column column;
    detail::check(traccc_result_column(get(), table, name, &column));
    return column;
  }
  const traccc_result* get() const noexcept { return handle_.get(); }

 private:
  template <class T>
  Span<T> span(const T* (*lend)(const traccc_result*, size_t*)) const {
    size_t size = 0;
    const T* first = lend(get(), &size);
    return {first, size};
  }

  detail::Handle<traccc_result> handle_;
};

/// A handle to the future result of a submitted event.
class Ticket {
 public:
  explicit Ticket(detail::Handle<traccc_ticket> handle) : handle_(std::move(handle)) {}

  bool is_ready() const { return traccc_ticket_is_ready(handle_.get()); }
  /// Blocks until the result is ready, and returns it. A second call throws.
  Result wait() { return Result(detail::make<traccc_result>(traccc_ticket_wait, handle_.release())); }

 private:
  detail::Handle<traccc_ticket> handle_;
};

/// Reconstructs events. Several threads may share one reconstructor.
class Reconstructor {
 public:
  explicit Reconstructor(const Settings& settings = {}) {
    std::vector<traccc_setting> pairs;
    for (const auto& [name, value] : settings) pairs.push_back({name.c_str(), value.c_str()});
    handle_ = detail::make<traccc_reconstructor>(traccc_reconstructor_new, pairs.data(), pairs.size());
  }

  std::string hardware() const { return traccc_reconstructor_hardware(get()); }
  void set_conditions(const std::string& path) const {
    detail::check(traccc_reconstructor_set_conditions(get(), path.c_str()));
  }

  Event event(uint64_t number, const std::vector<Cell>& cells) const {
    return detail::make<traccc_event>(traccc_event_of_cells, get(), number, cells.data(), cells.size());
  }
  Event event(uint64_t number, const std::vector<Measurement>& points) const {
    return detail::make<traccc_event>(traccc_event_of_measurements, get(), number, points.data(), points.size());
  }
  Event read_cells(uint64_t number, const std::string& path) const {
    return detail::make<traccc_event>(traccc_event_read_cells, get(), number, path.c_str());
  }

  Result reconstruct(const Event& event) const {
    return Result(detail::make<traccc_result>(traccc_reconstruct, get(), event.get()));
  }
  /// Queues an event for batched reconstruction. It blocks while the queue is full.
  Ticket submit(const Event& event) const {
    return Ticket(detail::make<traccc_ticket>(traccc_submit, get(), event.get(), true));
  }
  /// Queues an event, or returns std::nullopt if the queue is full.
  std::optional<Ticket> try_submit(const Event& event) const {
    traccc_ticket* ticket = nullptr;
    const traccc_status status = traccc_submit(get(), event.get(), false, &ticket);
    if (status == TRACCC_STATUS_FULL) return std::nullopt;
    detail::check(status);
    return Ticket(detail::Handle<traccc_ticket>(ticket));
  }
  const traccc_reconstructor* get() const noexcept { return handle_.get(); }

 private:
  detail::Handle<traccc_reconstructor> handle_;
};

}  // namespace traccc_rs
