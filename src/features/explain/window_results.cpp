#include "features/explain/window_results.hpp"

#include "features/explain/findings.hpp"
#include "features/explain/window_notice.hpp"
#include "features/stacks/findings.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

constexpr double min_listed_share = 0.0005;
constexpr double min_pace_setting_share = 0.9;

using explained_gpus = std::vector<explained_gpu>;

window_coverage widest_coverage(const window_histories& windows) {
    window_coverage widest;
    for (const auto& [index, history] : windows) {
        if (history.coverage().observed_s > widest.observed_s) widest = history.coverage();
    }
    return widest;
}

// The busiest comes first. A GPU is left out if none of its windows lies in the loop.
explained_gpus explain_gpus(const summary& run, const window_histories& windows,
                            const frame_tree& frames) {
    explained_gpus gpus;
    for (const auto& [index, history] : windows) {
        if (auto account = account_for_loop(history, frames, run))
            gpus.push_back(explain_gpu(index, std::move(*account), frames, run));
    }
    std::ranges::stable_sort(gpus, std::greater{},
                             [](const auto& each) { return each.account.busy.total_s(); });
    return gpus;
}

// A GPU also idles while its process waits for another GPU, and then no change to the host's code
// wins that time. So only the idle time of each process's busiest GPUs is put on lines.
explained_gpus busiest_of_each_process(explained_gpus gpus, const window_histories& windows) {
    std::map<int, double> most_busy_s;  // by pid
    for (const explained_gpu& gpu : gpus)
        most_busy_s.try_emplace(windows.at(gpu.index).pid(), gpu.account.busy.total_s());
    std::erase_if(gpus, [&](const explained_gpu& gpu) {
        return gpu.account.busy.total_s() <
               min_pace_setting_share * most_busy_s.at(windows.at(gpu.index).pid());
    });
    return gpus;
}

// The windows' lines take the place of those that they measure better than the default samples.
void set_idle_lines(summary& run, const explained_gpus& gpus) {
    std::erase_if(run.idle_by_line, [&](const idle_line& line) {
        return std::ranges::any_of(
            gpus, [&](const auto& gpu) { return is_superseded(line, gpu.account.stalls); });
    });
    withdraw_unlisted_stalls(run);
    for (const explained_gpu& gpu : gpus) {
        for (const idle_line& line : gpu.lines) {
            if (!line.file.empty() && line.time_s >= min_listed_share * run.loop_time().seconds)
                add_idle_line(run.idle_by_line, line, 1 / static_cast<double>(gpus.size()));
        }
    }
    keep_longest_lines(run.idle_by_line);
}

void set_gpu_time(summary& run, const explained_gpus& gpus, const frame_tree& frames) {
    busy_time all;
    window_sum mean;
    for (const explained_gpu& gpu : gpus) {
        window_sum own = gpu.account.observed;
        own.scale(gpu.account.busy_scale / static_cast<double>(gpus.size()));
        mean.merge(own);
        all.merge(gpu.account.busy);
    }
    run.gpu_by_line = work_by_line(mean, frames);
    run.gpu_by_call = work_by_call(mean, frames);
    run.gpu_by_region = mean.regions;
    keep_longest_regions(run.gpu_by_region);
    const auto count = static_cast<double>(std::max(run.gpus.size(), gpus.size()));
    split_busy_time(run, all.scaled(1 / count), true);
}

// Also gives the lines their times in a step.
void set_step(summary& run, const loop_account& account) {
    if (!account.steps) return;
    const double steps = *account.steps;
    run.steady->step = account.step;
    const window_sum& sum = account.observed;
    const double per_step = account.count_scale / steps;
    const double busy_s = account.busy.total_s() / steps;
    run.step_work = {.launches = (sum.launches - sum.other_work_launches) * per_step,
                     .graph_launches = sum.graph_launches * per_step,
                     .synchronisations = (sum.wait_count() - sum.other_work_waits) * per_step,
                     .busy_s = busy_s,
                     .idle_s = std::max(account.step->mean_s - busy_s, 0.0),
                     .between_kernels_s = account.between_kernels_s / steps,
                     .other_work_share = sum.other_work_s / sum.observed_s};
    for (idle_line& line : run.idle_by_line) line.per_step_s = line.time_s / steps;
    for (auto* lines : {&run.gpu_by_line, &run.gpu_by_call}) {
        for (gpu_line& line : *lines) line.per_step_s = line.time_s / steps;
    }
}

}  // namespace

bool set_loop_from_windows(summary& run, const window_histories& windows) {
    time_interval loop{run.end(), run.begin()};
    for (const auto& [index, history] : windows) {
        // Nothing is seen between windows, so the loop is taken to go on past the last one.
        const nanos unseen = run.is_profile
                                 ? nanos{}
                                 : std::max<nanos>(2 * history.last_rest(), usual_window_period);
        loop = {std::min(loop.begin, history.span().begin),
                std::max(loop.end, history.span().end + unseen)};
    }
    loop = {std::max<nanos>(loop.begin, run.begin()), std::min<nanos>(loop.end, run.end())};
    if (floor_micros(loop.length()) <= micros{}) return false;
    run.steady = {floor_micros(loop.begin), floor_micros(loop.length())};
    // The windows then split the busy time, and take the idle time out of it.
    run.time = {{time_kind::startup, to_seconds(loop.begin - run.begin()), {}, !run.is_profile},
                {time_kind::busy, to_seconds(loop.length())},
                {time_kind::shutdown, to_seconds(run.end() - loop.end), {}, !run.is_profile}};
    finish_time_shares(run.time, std::nullopt);
    return true;
}

void add_window_results(summary& run, const window_histories& windows, const frame_tree& frames) {
    run.coverage = widest_coverage(windows);
    const explained_gpus gpus = explain_gpus(run, windows, frames);
    if (gpus.empty()) return;
    // Windows of the start-up and the shutdown have no part in the figures.
    if (run.steady && !run.is_profile) {
        const window_sum used = windows.at(gpus[0].index).within(run.steady->interval());
        run.coverage = {used.windows, used.observed_s};
    }
    const explained_gpus pace_setters = busiest_of_each_process(gpus, windows);
    set_idle_lines(run, pace_setters);
    set_gpu_time(run, gpus, frames);
    run.tracing = gpus[0].account.cost;
    set_step(run, gpus[0].account);
    for (const explained_gpu& gpu : gpus) run.gpus_with_explained_idling.push_back(gpu.index);
    add_window_findings(run, pace_setters);
}

}  // namespace gpumon
