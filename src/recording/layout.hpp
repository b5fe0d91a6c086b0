// The names of a recording's files and columns, shared by its writer and its reader.
#pragma once

#include <string>
#include <vector>

#include "model/run.hpp"
#include "pipeline/record_types.hpp"

namespace gpumon {

inline std::string folder_of(const std::string& table_path) { return table_path + ".d"; }
// The inverse of folder_of. Any other folder's path only loses its trailing slashes.
std::string table_of(const std::string& folder_path);

// The files in the folder, besides the one that each type of record names.
namespace folder_file {
constexpr const char* run = "run.jsonl";
constexpr const char* devices = "devices.jsonl";
constexpr const char* core_prefix = "gpu-core.";  // followed by a pid
constexpr const char* totals = "totals.json";
constexpr const char* totals_draft = "totals.json.new";

// A new run replaces these, and leaves anything else in the folder alone.
inline std::vector<const char*> all() {
    std::vector names = {run, devices, totals, totals_draft};
    record_types::for_each([&]<typename Record>() {
        if (Record::traits.file != nullptr) names.push_back(Record::traits.file);
    });
    return names;
}
}  // namespace folder_file

enum class column_role : std::uint8_t {
    index,
    date,
    elapsed_time,
    pid,
    message,
    host,
    gpu,
    unknown
};

struct column {
    column_role role = column_role::unknown;
    metric id = {};        // for host and gpu
    std::size_t slot = 0;  // for gpu
};

// Returns the table's columns: the original tool's, in that tool's order, and then ours.
std::vector<column> columns_of(const run_facts& run);
std::string column_name(const column& which, const run_facts& run);
// The inverse of column_name. It also adds to `run` the GPU or metric that the name mentions.
column column_named(std::string_view name, run_facts& run);

}  // namespace gpumon
