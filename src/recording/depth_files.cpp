#include "recording/depth_files.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "recording/csv_reader.hpp"

namespace gpumon {
namespace {

constexpr double absent = -1;

// No cell of either file is negative, and an absent one is empty.
template <std::size_t count>
void append_line(std::string& out, const std::array<double, count>& cells) {
    for (const double cell : cells) {
        if (cell >= 0) append_number(out, cell);
        out += ',';
    }
    out.back() = '\n';
}

// `limits` are the columns' greatest values. Later releases may add columns.
template <std::size_t count, typename Visit>
void for_each_line(const std::string& path, const std::array<double, count>& limits, Visit visit) {
    csv_reader csv(path);
    csv.next();  // the header
    while (csv.next() && !csv.is_unfinished()) {
        const auto& cells = csv.cells();
        if (cells.size() < count) throw csv.error(formatted("it should have {} cells", count));
        std::array<double, count> numbers{};
        for (std::size_t i = 0; i < count; ++i) {
            numbers[i] = cells[i].empty() ? absent : parse_number<double>(cells[i]).value_or(NAN);
            if (!cells[i].empty() && !(numbers[i] >= 0 && numbers[i] <= limits[i])) {
                throw csv.error(
                    formatted("cell {} is '{}', which cannot be", i + 1, cells[i].substr(0, 40)));
            }
        }
        visit(numbers);
    }
}

template <typename Whole>
Whole whole(double cell) {
    return static_cast<Whole>(std::max(cell, 0.0));
}

}  // namespace

void append_activity(std::string& out, const activity& done) {
    const auto real = [](auto value) { return static_cast<double>(value); };
    const auto unless_zero = [](auto value) {
        return value == 0 ? absent : static_cast<double>(value);
    };
    const bool is_timed = done.begin != activity::untimed;
    append_line(
        out,
        std::array{real(done.begin.count()), is_timed ? real(done.duration.count()) : absent,
                   real(done.operation), real(done.gpu), real(done.pid), real(done.stream),
                   unless_zero(done.amount), unless_zero(done.grid[0]), unless_zero(done.grid[1]),
                   unless_zero(done.grid[2]), unless_zero(done.block[0]),
                   unless_zero(done.block[1]), unless_zero(done.block[2])});
}

void append_counters(std::string& out, const counter_sample& sample, int gpu_index) {
    append_line(out,
                std::array{static_cast<double>(sample.t.count()), static_cast<double>(gpu_index),
                           static_cast<double>(sample.duration.count()), sample.sm_active,
                           sample.dram_read_bytes, sample.dram_write_bytes, sample.pcie_rx_bytes,
                           sample.pcie_tx_bytes});
}

void replay_activities(const std::string& path, record_sink& sink) {
    constexpr double u32 = UINT32_MAX;
    constexpr std::array<double, 13> limits = {1e18, 1e18, INT32_MAX, 65535, INT32_MAX, u32, 1e18,
                                               u32,  u32,  u32,       u32,   u32,       u32};
    for_each_line(path, limits, [&](const auto& cells) {
        const auto at = [&](std::size_t i) { return whole<std::uint32_t>(cells[i]); };
        sink.on_activity({nanos{static_cast<std::int64_t>(cells[0])},
                          nanos{whole<std::int64_t>(cells[1])},
                          static_cast<int>(cells[2]),
                          static_cast<int>(cells[3]),
                          whole<int>(cells[4]),
                          at(5),
                          whole<std::uint64_t>(cells[6]),
                          {at(7), at(8), at(9)},
                          {at(10), at(11), at(12)}});
    });
}

void replay_counters(const std::string& path, const std::vector<device>& gpus, record_sink& sink) {
    constexpr std::array<double, 8> limits = {1e15, 65535, 1e18, 1, 1e18, 1e18, 1e18, 1e18};
    for_each_line(path, limits, [&](const auto& cells) {
        const auto gpu = std::find_if(gpus.begin(), gpus.end(),
                                      [&](const device& each) { return each.index == cells[1]; });
        if (gpu == gpus.end() || cells[2] < 1 || std::count(cells.begin(), cells.end(), absent) > 0)
            return;
        sink.on_counters({micros{whole<std::int64_t>(cells[0])},
                          static_cast<std::size_t>(gpu - gpus.begin()),
                          nanos{whole<std::int64_t>(cells[2])}, cells[3], cells[4], cells[5],
                          cells[6], cells[7]});
    });
}

}  // namespace gpumon
