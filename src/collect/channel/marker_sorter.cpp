#include "collect/channel/marker_sorter.hpp"

#include <algorithm>
#include <set>

#include "base/os/procfs.hpp"
#include "base/text/format.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;

// A program that never ends its regions must not take our memory with it.
constexpr std::size_t max_open = 100'000;
// A stamp further ahead than this is from a container with a clock of its own.
constexpr nanos max_ahead = 1s;

}  // namespace

void marker_sorter::notice_deaths() {
    std::set<int> pids;
    for (const auto& [token, pass] : open_) {
        if (pass.mortal) pids.insert(pass.pid);
    }
    std::copy_if(pids.begin(), pids.end(), std::back_inserter(dead_), has_gone);
}

void marker_sorter::lose(std::uint64_t count, batch& out) {
    if (count != 0 && lost_ == 0) {
        out.add(event{floor_micros(sorted_until_), event_kind::overflow,
                      "the job sends messages and region edges faster than they can be "
                      "taken, so some are lost; mark fewer, longer regions"});
    }
    lost_ += count;
}

void marker_sorter::begin(note& said, nanos t, batch& out) {
    if (open_.size() + open_by_name_.size() >= max_open) return lose(1, out);
    const std::uint64_t number = passes_++;
    if (said.detached) {
        open_by_name_.emplace(said.text, number);
    } else {
        open_.emplace(said.token, open_pass{number, said.pid, said.pid_is_ours});
    }
    out.add(region_edge{t, edge_kind::begin, number, said.pid, said.thread, std::move(said.text)});
}

void marker_sorter::end(const note& said, nanos t, batch& out) {
    if (said.token == 0) {
        auto [first, last] = open_by_name_.equal_range(said.text);
        if (first != last) {
            out.add(region_edge{t, edge_kind::end, (--last)->second});
            open_by_name_.erase(last);
        } else if (!std::exchange(told_stray_end_, true)) {
            out.add(event{floor_micros(t), event_kind::stray_end,
                          formatted("mark --end '{}' has no --begin", said.text)});
        }
        return;
    }
    // A forked child unwinds copies of its parent's scopes, which must not end them.
    const auto [first, last] = open_.equal_range(said.token);
    const auto found =
        std::find_if(first, last, [&](const auto& entry) { return entry.second.pid == said.pid; });
    if (found == last) return;
    out.add(region_edge{t, edge_kind::end, found->second.number});
    open_.erase(found);
}

// Notes come from many lanes. Those stamped during the look wait for the next one, so an end never
// overtakes its beginning. One that is older than the last look was still being sent then, so that
// look's time is as true for it as its own.
void marker_sorter::sort_into(batch& out, marker_batch found, nanos end) {
    std::vector<note>& notes = found.notes;
    std::move(too_new_.begin(), too_new_.end(), std::back_inserter(notes));
    too_new_.clear();
    std::vector<std::tuple<nanos, bool, std::size_t>> order;
    order.reserve(notes.size());
    for (std::size_t i = 0; i < notes.size(); ++i) {
        if (notes[i].at > found.looked_at + max_ahead) notes[i].at = found.looked_at;
        order.emplace_back(notes[i].at, notes[i].is == note::kind::end, i);
    }
    std::stable_sort(order.begin(), order.end());  // merges the lanes' sorted runs quickly

    out.all<region_edge>().reserve(notes.size());
    for (const auto& [at, is_end, index] : order) {
        note& said = notes[index];
        const nanos t = std::max(at - origin_, sorted_until_);
        if (at > found.looked_at) {
            too_new_.push_back(std::move(said));
        } else if (said.is == note::kind::message) {
            const nanos shown = std::max(std::min(t, end), sorted_until_);
            out.add(message{floor_micros(shown), std::move(said.text)});
        } else if (t <= end) {
            is_end ? this->end(said, t, out) : begin(said, t, out);
        }
    }
    lose(found.lost, out);
    sorted_until_ = std::max(sorted_until_, std::min(found.looked_at - origin_, end));
}

template <typename Predicate>
void marker_sorter::cut_short(batch& out, Predicate applies) {
    std::erase_if(open_, [&](const auto& entry) {
        if (!applies(entry.second)) return false;
        out.add(region_edge{sorted_until_, edge_kind::cut, entry.second.number});
        return true;
    });
}

batch marker_sorter::take(marker_batch found) {
    batch out;
    sort_into(out, std::move(found), nanos::max());
    for (const int pid : std::exchange(dead_, {})) {
        cut_short(out, [&](const open_pass& pass) { return pass.mortal && pass.pid == pid; });
    }
    return out;
}

batch marker_sorter::take_last(marker_batch found, micros end) {
    batch out;
    found.looked_at = std::max(found.looked_at, origin_ + end);
    sort_into(out, std::move(found), end);
    cut_short(out, [](const open_pass&) { return true; });
    for (const auto& [name, number] : std::exchange(open_by_name_, {})) {
        out.add(region_edge{sorted_until_, edge_kind::cut, number});
    }
    return out;
}

}  // namespace gpumon
