// Opens a recording, finished or not, and plays its records back in order.
#pragma once

#include <memory>

#include "pipeline/record_sink.hpp"
#include "recording/skipped_lines.hpp"
#include "recording/table_source.hpp"

namespace gpumon {

class recording_reader {
public:
    // Adds what the folder beside the table holds. Throws, naming file and line, at damaged input.
    explicit recording_reader(std::unique_ptr<table_source> table);

    const run_facts& facts() const { return facts_; }
    const table_source& table() const { return *table_; }
    // Whether the recording is whole, which is known only after the replay. The result is usually
    // absent for a table without its folder.
    std::optional<bool> is_complete() const;
    const std::optional<run_end>& end() const { return end_; }
    std::optional<nanos> end_time() const;
    // The summary that the run itself kept, where it had to leave records out.
    std::optional<std::string> totals() const;
    // Returns the path of a file in the folder, or nothing if it is missing or the folder is
    // another run's.
    std::optional<std::string> folder_path(const char* name) const;
    // What has been left out of the folder so far.
    const omissions& omitted() const { return omitted_; }

    // Sends every record, and can be called only once. Now and then, `on_progress` gets the number
    // of rows so far.
    void replay(const record_sink& sink,
                const std::function<void(std::uint64_t)>& on_progress = {});

private:
    void read_folder(const std::string& folder);

    std::unique_ptr<table_source> table_;
    run_facts facts_;
    std::optional<std::string> folder_;
    std::optional<run_end> end_;
    omissions omitted_;
};

}  // namespace gpumon
