#include "recording/writer.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "recording/depth_files.hpp"
#include "recording/region_file.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;
using on_failure = line_file::on_failure;

// On a parallel file system, asking for the free space is a round trip to every server.
constexpr micros disk_check_period = 10s;
// For the totals, the last events and the end.
constexpr std::uint64_t reserved_bytes = 4096;
constexpr std::uint64_t reserved_bytes_per_gpu = 3072;

std::uint64_t message_row_bytes(const message& said) { return said.text.size() + 64; }

std::string run_line(const char* kind, json fields) {
    auto& members = std::get<json::object>(fields.value);
    members.insert(members.begin(), {"kind", json{std::string(kind)}});
    return json_text(fields) + '\n';
}

}  // namespace

recording_writer::recording_writer(destination& place, const run_facts& run,
                                   std::uint64_t max_bytes)
    : place_(place),
      format_(run),
      budget_(max_bytes, reserved_bytes + reserved_bytes_per_gpu * run.gpus.size()),
      table_(place, nullptr, format_.header(), on_failure::drop),
      run_(place, folder_file::run, run_line("start", to_json(run)), on_failure::retry),
      devices_(place, folder_file::devices, {}, on_failure::retry),
      events_(place, folder_file::events, {}, on_failure::retry),
      power_(place, folder_file::power, std::string(power_header) + '\n', on_failure::drop),
      energy_(place, folder_file::energy, std::string(energy_header) + '\n', on_failure::drop),
      messages_(place, folder_file::messages, {}, on_failure::drop),
      regions_(place, folder_file::regions, std::string(regions_header) + '\n', on_failure::drop),
      operations_(place, folder_file::operations, {}, on_failure::retry),
      trace_(place, folder_file::trace, std::string(trace_header) + '\n', on_failure::drop),
      counters_(place, folder_file::counters, std::string(counters_header) + '\n',
                on_failure::drop),
      wall_offset_(run.start_wall.value_or(micros{})) {
    if (place.clear(format_.header())) table_.header_is_there();
    for (const auto& gpu : run.gpus) {
        gpu_indices_.push_back(gpu.index);
        devices_.pending() += json_line(gpu);
    }
}

std::uint64_t recording_writer::size() const {
    return table_.size() + run_.size() + devices_.size() + events_.size() + power_.size() +
           energy_.size() + messages_.size() + regions_.size() + operations_.size() +
           trace_.size() + counters_.size() + waiting_bytes_;
}

allowance recording_writer::check_allowance(micros t) {
    const allowance allowed = budget_.at(size());
    const auto tell_once = [&](bool& told, const char* consequence) {
        reduced_ = true;
        if (std::exchange(told, true)) return;
        const char* cause =
            allowed.because_of_disk ? "the disk is nearly full" : "the recording nears --max-size";
        troubles_.push_back({t, event_kind::size_limit,
                             formatted("{}: {}; the totals stay exact", cause, consequence)});
    };
    if (!allowed.detail) tell_once(told_detail_, "detail is dropped from here on");
    if (allowed.row_stride != 1) tell_once(told_thinning_, "rows are thinned from here on");
    return allowed;
}

void recording_writer::on_message(const message& said) {
    if (check_allowance(said.t).row_stride != 1) return;
    messages_.pending() += json_line(said);
    waiting_.push_back(said);
    waiting_bytes_ += message_row_bytes(said);
}

void recording_writer::no_rows_before(micros t) {
    for (; !waiting_.empty() && waiting_.front().t < t; waiting_.pop_front()) {
        table_time_ = std::max(table_time_, waiting_.front().t);
        const auto date = std::chrono::floor<std::chrono::seconds>(table_time_ + wall_offset_);
        format_.append_message(table_.pending(), date.count(), table_time_, waiting_.front().text);
        waiting_bytes_ -= message_row_bytes(waiting_.front());
    }
}

void recording_writer::on_region(const region_edge& edge) {
    // Once one edge is missing, those after it would pair up wrongly.
    regions_stopped_ = regions_stopped_ || !check_allowance(floor_micros(edge.t)).detail;
    if (!regions_stopped_) append_edge(regions_.pending(), edge);
}

void recording_writer::on_operation(const operation& defined) {
    if (check_allowance(table_time_).detail) operations_.pending() += json_line(defined);
}

void recording_writer::on_activity(const activity& done) {
    if (check_allowance(table_time_).detail) append_activity(trace_.pending(), done);
}

void recording_writer::on_counters(const counter_sample& sample) {
    if (check_allowance(sample.t).detail)
        append_counters(counters_.pending(), sample, gpu_indices_.at(sample.slot));
}

void recording_writer::on_row(const row& sample) {
    no_rows_before(sample.t);
    table_time_ = std::max(table_time_, sample.t);
    const micros offset = std::chrono::seconds{sample.date} + 500ms - sample.t;
    if (std::chrono::abs(offset - wall_offset_) > 1s) wall_offset_ = offset;  // the clock stepped
    const std::uint64_t stride = check_allowance(sample.t).row_stride;
    const bool first = rows_offered_++ == 0;
    if (!first && (stride == 0 || rows_offered_ % stride != 0)) return;
    format_.append_row(table_.pending(), rows_written_ + rows_pending_++, sample);
}

void recording_writer::append_timed(line_file& file, const timed_value& reading) {
    if (!check_allowance(reading.t).detail) return;
    std::string& out = file.pending();
    out.append(std::to_string(reading.t.count())) += ',';
    out.append(std::to_string(gpu_indices_.at(reading.slot))) += ',';
    append_number(out, reading.value);
    out += '\n';
}

void recording_writer::on_power(const timed_value& watts) { append_timed(power_, watts); }

void recording_writer::on_energy_counter(const timed_value& joules) {
    append_timed(energy_, joules);
}

void recording_writer::on_event(const event& happened) { events_.pending() += json_line(happened); }

void recording_writer::on_end(const run_end& end) {
    run_.pending() += run_line("end", to_json(end));
    disk_seen_at_.reset();
}

void recording_writer::fail(micros now, std::string text) {
    if (std::exchange(told_failure_, true)) return;
    troubles_.push_back({now, event_kind::write_failed, std::move(text)});
}

void recording_writer::look_at_disk(micros now) {
    if (!place_.is_file() || (disk_seen_at_ && now - *disk_seen_at_ < disk_check_period)) return;
    disk_seen_at_ = now;
    struct stat table {};
    if (fstat(place_.table_fd(), &table) == 0 && table.st_nlink == 0) {
        fail(now, formatted("'{}' has been deleted, so its rows are lost; choose a place with -o "
                            "that the job leaves alone",
                            place_.path()));
    }
    struct statvfs disk {};
    if (fstatvfs(place_.table_fd(), &disk) != 0) return;
    const auto free_blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
    budget_.disk_has({free_blocks * disk.f_frsize, disk.f_blocks * disk.f_frsize}, size());
}

std::vector<event> recording_writer::flush(micros now) {
    int error = table_.flush();
    if (error == 0) rows_written_ += rows_pending_;
    rows_pending_ = 0;
    for (line_file* file : {&operations_, &trace_, &counters_}) {
        if (const int failed = file->pending().empty() ? 0 : file->flush(); error == 0)
            error = failed;
    }
    // The end goes last, so that a reader who sees it has seen everything.
    for (line_file* file : {&devices_, &power_, &energy_, &messages_, &regions_, &events_, &run_}) {
        if (const int failed = file->flush(); error == 0) error = failed;
    }
    reduced_ = reduced_ || error != 0;
    if (error != 0) {
        fail(now, formatted("cannot write '{}': {}; records are lost while this lasts",
                            place_.path(), error_text(error)));
    }
    look_at_disk(now);
    return std::exchange(troubles_, {});
}

void recording_writer::write_totals(const std::string& json) {
    if (!place_.is_file()) return;
    const int folder = place_.folder_fd();
    const unique_fd draft = place_.create_in_folder(folder_file::totals_draft);
    if (!draft || !write_all(draft.get(), json) ||
        renameat(folder, folder_file::totals_draft, folder, folder_file::totals) != 0) {
        // Stale totals would pass for the whole run's.
        unlinkat(folder, folder_file::totals_draft, 0);
        unlinkat(folder, folder_file::totals, 0);
    }
}

}  // namespace gpumon
