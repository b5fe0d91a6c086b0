#include "commands/report/find_recordings.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text/format.hpp"
#include "import/open_table.hpp"
#include "recording/launch_context.hpp"
#include "recording/layout.hpp"
#include "recording/reader.hpp"

namespace gpumon {
namespace {

namespace fs = std::filesystem;

struct candidate : recording_file {
    std::optional<micros> wall_start = {};  // on its host's wall clock
    bool has_exact_start = false;
    int rank_count = 1;
    std::optional<std::string> job = {};  // the scheduler's id, or else the launch's
};

bool is_folder(const fs::path& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
}

bool is_folder_of_recordings(const std::string& path) {
    std::error_code ignored;
    const bool is_a_recordings_own = is_folder(folder_of(table_of(path))) &&
                                     !is_folder(table_of(path)) &&
                                     fs::exists(fs::path(path) / folder_file::run, ignored);
    return is_folder(path) && !is_a_recordings_own;
}

std::vector<candidate> candidates_in(const std::vector<std::string>& paths) {
    std::vector<candidate> found;
    std::set<std::pair<dev_t, ino_t>> seen;  // a file that is reached twice counts once
    const auto add = [&](const std::string& path, bool was_named) {
        struct stat status {};
        if (stat(path.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second)
            found.push_back({{path, was_named}});
    };
    for (const std::string& path : paths) {
        if (!is_folder_of_recordings(path)) {
            add(is_folder(path) ? table_of(path) : path, true);  // a shell's gpu.* gives both
            continue;
        }
        for (const std::string& name : names_in(path, "")) {
            const std::string entry = fs::path(path) / name;
            if (name.ends_with(".csv.d")) add(table_of(entry), false);
            if (name.ends_with(".csv") || is_folder(folder_of(entry))) add(entry, false);
        }
    }
    return found;
}

void read_facts(candidate& file, std::optional<micros> interval) {
    const recording_reader reader(open_table(file.path, interval));
    const run_facts& facts = reader.facts();
    const auto launch = launch_context::of({{facts.environment.begin(), facts.environment.end()}});
    file.rank = launch.rank;
    file.host = facts.host;
    file.wall_start = facts.start_wall;
    file.has_exact_start = reader.is_complete().has_value();
    file.rank_count = launch.ranks;
    file.job = launch.job_id ? launch.job_id : facts.launch;
}

job_recordings align(const std::vector<candidate>& files) {
    micros origin = micros::max();
    for (const candidate& file : files) origin = std::min(origin, file.wall_start.value_or(origin));
    job_recordings job;
    std::set<std::optional<std::string>> job_ids;
    for (const candidate& file : files) {
        job.files.emplace_back(file).start = file.wall_start.value_or(origin) - origin;
        job.rank_count = std::max(job.rank_count, file.rank_count);
        job_ids.insert(file.job);
    }
    job.clock = "aligned by each host's wall clock at its start, so they agree as well as those do";
    if (const auto rough = std::ranges::count(files, false, &candidate::has_exact_start))
        *job.clock +=
            formatted("; {} without a folder only to a second, or from 0 if undated", rough);
    if (job_ids.size() > 1)
        job.remark = formatted("these are of {} different jobs, taken as one", job_ids.size());
    return job;
}

}  // namespace

job_recordings find_recordings(const std::vector<std::string>& paths,
                               std::optional<micros> interval,
                               const left_out_handler& on_left_out) {
    if (paths.size() == 1 && !is_folder_of_recordings(paths[0]))
        return {{{is_folder(paths[0]) ? table_of(paths[0]) : paths[0]}}};
    std::vector<candidate> files;
    for (candidate& file : candidates_in(paths)) {
        try {
            read_facts(file, interval);
            files.push_back(std::move(file));
        } catch (const std::runtime_error& error) {
            if (file.was_named) throw;
            on_left_out(error.what());
        }
    }
    if (files.empty()) throw user_error("there is no recording in '{}'", paths.at(0));
    std::ranges::stable_sort(files, {}, &candidate::wall_start);
    // Names hold hosts and ranks, so a later job does not replace all of an earlier one's files.
    const auto earlier = std::erase_if(files, [newest = files.back().job](const candidate& each) {
        return !each.was_named && each.job != newest;
    });
    if (earlier > 0)
        on_left_out(formatted("{} recordings of earlier jobs; name their files to report on them",
                              earlier));
    return align(files);
}

}  // namespace gpumon
