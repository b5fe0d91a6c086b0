// Averages the ranks' steps and lines, over their GPUs.
#include "features/explain/step_view.hpp"
#include "features/ranks/placement.hpp"
#include "features/summary.hpp"

namespace gpumon {
namespace {

constexpr std::array work_figures = {&work_in_step::launches, &work_in_step::graph_launches,
                                     &work_in_step::busy_s, &work_in_step::between_kernels_s,
                                     &work_in_step::other_work_share};

class explain_pool final : public pool {
public:
    void merge(summary& job, const summary& rank, const rank_placement& place) override {
        const auto gpus = static_cast<double>(rank.gpus.size());
        job.is_profile = are_all_profiles_ = are_all_profiles_ && rank.is_profile;
        if (rank.coverage &&
            (!job.coverage || rank.coverage->observed_s > job.coverage->observed_s))
            job.coverage = rank.coverage;
        if (rank.tracing && (!job.tracing || rank.tracing->slowdown > job.tracing->slowdown))
            job.tracing = rank.tracing;
        for (const gpu_line& line : rank.gpu_by_line) add_gpu_line(job.gpu_by_line, line, gpus);
        // A rank in which one line launches nearly all the work has only the innermost lines.
        has_calls_ = has_calls_ || !rank.gpu_by_call.empty();
        for (const gpu_line& line : rank.gpu_by_call.empty() ? rank.gpu_by_line : rank.gpu_by_call)
            add_gpu_line(job.gpu_by_call, line, gpus);
        for (const region_gpu_time& region : rank.gpu_by_region)
            add_region_time(job.gpu_by_region, region);
        keep_longest_lines(job.gpu_by_line);
        keep_longest_lines(job.gpu_by_call);
        keep_longest_regions(job.gpu_by_region);
        explained_gpus_ += rank.coverage ? gpus : 0;
        if (!rank.steady || !rank.steady->step || !rank.step_work) return;
        // The ranks of a job step together, and the slowest sets the pace.
        if (!step_ || rank.steady->step->median_s > step_->median_s) step_ = rank.steady->step;
        // The page draws the rank whose GPU is idle the longest, which the others may wait for.
        if (rank.drawn_steps && (!job.drawn_steps || rank.step_work->idle_s > drawn_idle_s_)) {
            job.drawn_steps = std::make_shared<step_view>(*rank.drawn_steps);
            job.drawn_steps->rank = place.rank.name();
            drawn_idle_s_ = rank.step_work->idle_s;
        }
        stepping_gpus_ += gpus;
        for (const auto figure : work_figures) work_.*figure += *rank.step_work.*figure * gpus;
        add_known(work_.synchronisations, rank.step_work->synchronisations, gpus);
    }

    void finish(summary& job) override {
        if (!has_calls_) job.gpu_by_call.clear();
        for (auto* lines : {&job.gpu_by_line, &job.gpu_by_call}) {
            for (gpu_line& line : *lines) {
                line.time_s /= explained_gpus_;
                if (line.per_step_s) *line.per_step_s /= explained_gpus_;
            }
        }
        if (!step_ || !job.steady || stepping_gpus_ == 0) return;
        job.steady->step = step_;
        for (const auto figure : work_figures) work_.*figure /= stepping_gpus_;
        if (work_.synchronisations) *work_.synchronisations /= stepping_gpus_;
        work_.idle_s = std::max(step_->mean_s - work_.busy_s, 0.0);
        job.step_work = work_;
    }

private:
    bool are_all_profiles_ = true;
    bool has_calls_ = false;
    double explained_gpus_ = 0;
    double stepping_gpus_ = 0;
    double drawn_idle_s_ = 0;
    std::optional<step_summary> step_;
    work_in_step work_;  // summed over the GPUs
};

}  // namespace

std::unique_ptr<pool> explain_feature::make_pool() { return std::make_unique<explain_pool>(); }

}  // namespace gpumon
