#include "commands/report/merge.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/text/format.hpp"
#include "commands/output/console.hpp"
#include "commands/output/progress_line.hpp"
#include "commands/report/report.hpp"
#include "features/ranks/merger.hpp"
#include "import/open_table.hpp"
#include "recording/launch_context.hpp"
#include "recording/layout.hpp"

namespace gpumon {
namespace {

struct part_file {
    std::string path;
    bool was_named = false;
    std::optional<micros> start = {};  // on its host's wall clock
    bool has_exact_start = false;
    launch_context launch = {};
    std::optional<std::string> job = {};  // the scheduler's id, or else the launch's
};

bool is_folder(const std::string& path) {
    struct stat facts {};
    return stat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool is_own_folder(const std::string& path) {
    return (path.ends_with(".d") || path.ends_with(".d/")) &&
           access((path + '/' + folder_file::run).c_str(), F_OK) == 0;
}

std::vector<part_file> files_in(const std::vector<std::string>& paths) {
    std::vector<part_file> files;
    std::set<std::pair<dev_t, ino_t>> seen;
    const auto add = [&](const std::string& path, bool was_named) {
        struct stat facts {};
        if (stat(path.c_str(), &facts) != 0 || seen.emplace(facts.st_dev, facts.st_ino).second)
            files.push_back({path, was_named});
    };
    for (std::string path : paths) {
        while (path.size() > 1 && path.ends_with('/')) path.pop_back();
        if (!is_folder(path)) {
            add(path, true);
        } else if (is_own_folder(path)) {  // as gpu.* gives it
            add(path.substr(0, path.size() - 2), true);
        } else {
            for (const std::string& name : names_in(path, "")) {
                if (name.ends_with(".csv.d"))
                    add(formatted("{}/{}", path, name.substr(0, name.size() - 2)), false);
                if (name.ends_with(".csv") || is_folder(formatted("{}/{}.d", path, name)))
                    add(formatted("{}/{}", path, name), false);
            }
        }
    }
    return files;
}

std::string clock_text(const std::vector<part_file>& files) {
    const auto rough = std::count_if(files.begin(), files.end(),
                                     [](const part_file& each) { return !each.has_exact_start; });
    return "aligned by each host's wall clock at its start, so they agree as well as those do" +
           (rough > 0
                ? formatted("; {} without a folder only to a second, or from 0 if undated", rough)
                : "");
}

}  // namespace

bool is_folder_of_recordings(const std::string& path) {
    return is_folder(path) && !is_own_folder(path);
}

job_summary merge_recordings(const std::vector<std::string>& paths,
                             std::optional<micros> interval) {
    merger all;
    progress_line progress;
    std::vector<part_file> files = files_in(paths);
    const auto leave_out = [&](const std::string& what) {
        progress.wipe();
        warn("left out: " + what);
        all.remark("left out: " + what);
    };
    const auto for_each_readable = [&](const auto& read) {
        std::erase_if(files, [&](part_file& file) {
            try {
                recording_reader reader(open_table(file.path, interval));
                read(file, reader);
                return false;
            } catch (const std::runtime_error& error) {
                if (file.was_named) throw;
                leave_out(error.what());
                return true;
            }
        });
        if (files.empty()) throw user_error("there is no recording in '{}'", paths.at(0));
    };
    for_each_readable([](part_file& file, const recording_reader& reader) {
        const run_facts& facts = reader.facts();
        file.start = facts.start_wall;
        file.has_exact_start = reader.is_complete().has_value();
        file.launch = launch_context::of({{facts.environment.begin(), facts.environment.end()}});
        file.job = file.launch.job_id ? file.launch.job_id : facts.launch;
    });
    std::stable_sort(files.begin(), files.end(),
                     [](const part_file& a, const part_file& b) { return a.start < b.start; });
    // Names hold hosts and ranks, so an earlier job's files outlive it.
    if (const auto others =
            std::erase_if(files, [newest = files.back().job](const part_file& each) {
                return !each.was_named && each.job != newest;
            }))
        leave_out(
            formatted("{} recordings of earlier jobs; name their files to report on them", others));
    micros origin = micros::max();
    for (const part_file& file : files) origin = std::min(origin, file.start.value_or(origin));

    std::size_t done = 0;
    int expected_ranks = 1;
    std::set<std::optional<std::string>> job_ids;
    std::vector<part_file> put_off;
    const auto take = [&](const part_file& file, recording_reader& reader, bool is_last_chance) {
        fresh_part part = all.begin({.file = file.path,
                                     .host = reader.facts().host,
                                     .rank = file.launch.rank,
                                     .start = file.start.value_or(origin) - origin},
                                    reader.facts());
        const summary run = summarise_quietly(reader, record_sink::of(part));
        if (run.energy_partial && !is_last_chance) return put_off.push_back(file);
        all.add(std::move(part), run);
        expected_ranks = std::max(expected_ranks, file.launch.ranks);
        job_ids.insert(file.job);
    };
    for_each_readable([&](const part_file& file, recording_reader& reader) {
        progress.show(formatted("reading {} of {}", ++done, files.size()));
        take(file, reader, false);
    });
    for (const part_file& file : put_off) {
        recording_reader reader(open_table(file.path, interval));
        take(file, reader, true);
    }
    if (job_ids.size() > 1)
        all.remark(formatted("these are of {} different jobs, taken as one", job_ids.size()));
    job_summary job = std::move(all).finish(expected_ranks);
    job.clock = clock_text(files);
    return job;
}

}  // namespace gpumon
