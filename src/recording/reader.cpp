#include "recording/reader.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text/escape.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "recording/depth_files.hpp"
#include "recording/json_lines.hpp"
#include "recording/layout.hpp"
#include "recording/region_file.hpp"
#include "recording/timed_file.hpp"

namespace gpumon {
namespace {

// A damaged line costs only itself.
template <typename Record>
void replay_lines(const std::optional<std::string>& path, record_sink& sink,
                  void (record_sink::*take)(const Record&)) {
    if (!path) return;
    const auto visit = [&](const json& line) {
        Record record;
        from_json(line, record);
        (sink.*take)(record);
    };
    int damaged = 0;
    for_each_json_line(*path, visit, [&](const std::string& text) {
        if (++damaged <= 100) sink.on_event({{}, event_kind::gap, text + "; it is skipped"});
    });
}

}  // namespace

recording_reader::recording_reader(std::unique_ptr<table_source> table)
    : table_(std::move(table)), facts_(table_->facts()) {
    if (facts_.start_wall == micros{}) facts_.start_wall.reset();  // it has no dates
    read_folder(folder_of(table_->path()));
}

std::optional<bool> recording_reader::is_complete() const {
    if (table_->was_cut_short()) return false;
    return folder_ ? std::optional(end_.has_value()) : std::nullopt;
}

void recording_reader::read_folder(const std::string& folder) {
    std::optional<run_facts> started;
    for_each_json_line(folder + '/' + folder_file::run, [&](const json& line) {
        const json* kind = line.find("kind");
        if (kind == nullptr) return;
        if (kind->as<std::string>() == "start") from_json(line, started.emplace(facts_));
        if (kind->as<std::string>() == "end") from_json(line, end_.emplace());
        if (end_ && end_->elapsed < micros{}) throw user_error("its elapsed time is below zero");
        if (started && started->format > format_version) {
            throw user_error("it is in format {}, which needs a newer gpu_monitor",
                             started->format);
        }
    });
    if (!started) return;

    const bool same_run =
        (!facts_.pid || facts_.pid == started->pid) &&
        (!facts_.start_wall || !started->start_wall ||
         std::abs(to_seconds(*facts_.start_wall) - to_seconds(*started->start_wall)) < 5);
    if (!same_run) {
        end_.reset();
        remarks_.push_back(
            {{}, event_kind::gap, formatted("'{}' is another run's, and is not used", folder)});
        return;
    }
    folder_ = folder;
    facts_ = *started;
    for_each_json_line(folder + '/' + folder_file::devices, [&](const json& line) {
        device described;
        from_json(line, described);
        for (device& gpu : facts_.gpus) {
            if (gpu.label() != described.label()) continue;
            described.metrics = gpu.metrics;
            gpu = described;
        }
    });
}

std::optional<std::string> recording_reader::totals() const {
    return folder_ ? read_file(*folder_ + '/' + folder_file::totals) : std::nullopt;
}

std::optional<std::string> recording_reader::folder_path(const char* name) const {
    const std::string path = folder_.value_or("") + '/' + name;
    return folder_ && access(path.c_str(), F_OK) == 0 ? std::optional(path) : std::nullopt;
}

void recording_reader::replay(record_sink& sink,
                              const std::function<void(std::uint64_t)>& on_progress) {
    for (const auto& remark : remarks_) sink.on_event(remark);
    replay_lines(folder_path(folder_file::events), sink, &record_sink::on_event);
    replay_lines(folder_path(folder_file::messages), sink, &record_sink::on_message);
    const bool has_exact_messages = folder_path(folder_file::messages).has_value();
    timed_value_reader power(folder_path(folder_file::power), facts_.gpus);
    timed_value_reader energy(folder_path(folder_file::energy), facts_.gpus);
    region_reader regions(folder_path(folder_file::regions));
    for (std::uint64_t rows = 0;;) {
        const micros t = std::min({power.next_time(), table_->next_time(), energy.next_time()});
        for (; regions.current() != nullptr && floor_micros(regions.current()->t) <= t;
             regions.advance()) {
            sink.on_region(*regions.current());
        }
        if (t == micros::max()) break;
        if (power.next_time() == t) {
            sink.on_power(power.current());
            power.advance();
        } else if (table_->next_time() == t) {
            if (const auto& said = table_->current_message(); said && !has_exact_messages) {
                sink.on_message({said->t, as_utf8(said->text)});
            }
            if (const row* sample = table_->current()) sink.on_row(*sample);
            table_->advance();
            if (++rows % 1024 == 0) on_progress(rows);
        } else {
            sink.on_energy_counter(energy.current());
            energy.advance();
        }
    }
    replay_lines(folder_path(folder_file::operations), sink, &record_sink::on_operation);
    if (const auto path = folder_path(folder_file::trace)) replay_activities(*path, sink);
    if (const auto path = folder_path(folder_file::counters))
        replay_counters(*path, facts_.gpus, sink);
    for (const auto& remark : table_->remarks()) sink.on_event(remark);
}

}  // namespace gpumon
