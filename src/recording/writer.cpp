#include "recording/writer.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

using namespace std::chrono_literals;
using on_failure = line_file::on_failure;

// On a parallel file system, asking for the free space is a round trip to every server.
constexpr micros disk_check_period = 10s;
// This much of the size limit is kept for the totals, the last events and the run's end.
constexpr std::uint64_t reserved_bytes = 4096;
constexpr std::uint64_t reserved_bytes_per_gpu = 3072;
// This much is kept for the line that ends each open pass: 16 digits of time and 12 of its number.
constexpr std::uint64_t reserved_bytes_per_pass = 37;

std::uint64_t message_row_bytes(const message& job_message) { return job_message.text.size() + 64; }

std::string run_line(const char* kind, json fields) {
    auto& members = std::get<json::object>(fields.value);
    members.insert(members.begin(), {"kind", json{std::string(kind)}});
    return json_text(fields) + '\n';
}

}  // namespace

recording_writer::recording_writer(destination& place, const run_facts& run,
                                   std::uint64_t max_bytes)
    : place_(place),
      gpu_indices_(indices_of(run.gpus)),
      format_(run),
      budget_(max_bytes, reserved_bytes + reserved_bytes_per_gpu * run.gpus.size()),
      table_(place, nullptr, format_.header(), on_failure::drop),
      run_(place, folder_file::run, run_line("start", to_json(run)), on_failure::retry),
      devices_(place, folder_file::devices, {}, on_failure::retry),
      wall_offset_(run.start_wall.value_or(micros{})) {
    if (place.clear(format_.header())) table_.header_is_there();
    for (const auto& gpu : run.gpus) devices_.pending() += json_line(gpu);
    record_types::for_each([&]<typename Record>() {
        constexpr record_traits traits = Record::traits;
        if constexpr (traits.file != nullptr) {
            outputs_[record_types::index_of<Record>].emplace(record_output{
                traits, line_file(place, traits.file, header_line<Record>(),
                                  traits.is_retried ? on_failure::retry : on_failure::drop)});
        }
    });
}

std::uint64_t recording_writer::size() const {
    std::uint64_t bytes = table_.size() + run_.size() + devices_.size() + waiting_bytes_;
    for (const auto& output : outputs_) bytes += output ? output->file.size() : 0;
    return bytes + open_passes_.size() * reserved_bytes_per_pass;
}

allowance recording_writer::check_allowance(micros t) {
    const allowance allowed = budget_.at(size());
    const auto warn_once = [&](bool& has_warned, const char* consequence) {
        reduced_ = true;
        if (std::exchange(has_warned, true)) return;
        const char* cause =
            allowed.because_of_disk ? "the disk is nearly full" : "the recording nears --max-size";
        troubles_.push_back({t, event_kind::size_limit,
                             formatted("{}: {}; the totals stay exact", cause, consequence)});
    };
    if (!allowed.detail) warn_once(has_warned_of_detail_, "detail is dropped from here on");
    if (allowed.row_stride != 1)
        warn_once(has_warned_of_thinning_, "rows are thinned from here on");
    return allowed;
}

bool recording_writer::has_room(record_output& output, nanos t) {
    const size_policy policy = output.traits.at_size_limit;
    if (policy == size_policy::keep) return true;
    if (output.is_stopped) return false;
    const allowance allowed = check_allowance(t >= nanos{} ? floor_micros(t) : table_time_);
    if (policy == size_policy::drop_when_rows_thin) return allowed.row_stride == 1;
    output.is_stopped = policy == size_policy::stop_with_detail && !allowed.detail;
    return allowed.detail;
}

void recording_writer::add(const message& job_message) {
    if (!append(job_message)) return;
    waiting_.push_back(job_message);
    waiting_bytes_ += message_row_bytes(job_message);
}

void recording_writer::add(const region_edge& edge) {
    if (edge.kind == edge_kind::begin) {
        if (append(edge)) open_passes_.insert(edge.pass);
    } else if (open_passes_.erase(edge.pass) > 0) {
        line_file& file = outputs_[record_types::index_of<region_edge>]->file;
        append_line(file.pending(), edge, gpu_indices_);
    }
}

void recording_writer::no_rows_before(micros t) {
    for (; !waiting_.empty() && waiting_.front().t < t; waiting_.pop_front()) {
        table_time_ = std::max(table_time_, waiting_.front().t);
        const auto date = std::chrono::floor<std::chrono::seconds>(table_time_ + wall_offset_);
        format_.append_message(table_.pending(), date.count(), table_time_, waiting_.front().text);
        waiting_bytes_ -= message_row_bytes(waiting_.front());
    }
}

void recording_writer::add(const row& sample) {
    no_rows_before(sample.t);
    table_time_ = std::max(table_time_, sample.t);
    const micros offset = std::chrono::seconds{sample.date} + 500ms - sample.t;
    if (std::chrono::abs(offset - wall_offset_) > 1s) wall_offset_ = offset;  // the clock stepped
    const std::uint64_t stride = check_allowance(sample.t).row_stride;
    const bool first = rows_offered_++ == 0;
    if (!first && (stride == 0 || rows_offered_ % stride != 0)) return;
    format_.append_row(table_.pending(), rows_written_ + rows_pending_++, sample);
}

void recording_writer::ends(const run_end& end) {
    run_.pending() += run_line("end", to_json(end));
    disk_seen_at_.reset();
}

void recording_writer::fail(micros now, std::string text) {
    if (std::exchange(has_warned_of_failure_, true)) return;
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
    const auto flush_file = [&](line_file& file) {
        if (const int failed = file.flush(); error == 0) error = failed;
    };
    flush_file(devices_);
    for (auto& output : outputs_) {
        if (output && (output->traits.is_file_always_created || !output->file.pending().empty()))
            flush_file(output->file);
    }
    flush_file(run_);  // last, so that a reader who sees the end has seen everything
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
