#include "features/kernels/analyser.hpp"

#include <algorithm>

namespace gpumon {

void trace_meter::add(const gpu_op_definition& defined) {
    std::size_t place = tallies_.size();
    if (defined.type == gpu_op_type::kernel)
        place = kernels_.try_emplace(defined.name, place).first->second;
    if (place == tallies_.size()) tallies_.push_back({defined});
    places_[defined.id] = place;
}

void trace_meter::add(const gpu_op_event& done) {
    const auto place = places_.find(done.op);
    if (place == places_.end()) {
        ++unknown_;
        return;
    }
    tally& each = tallies_[place->second];
    each.shape_varies =
        each.shape_varies ||
        (each.count > 0 && (done.grid != each.longest.grid || done.block != each.longest.block));
    if (each.count++ == 0 || done.duration > each.longest.duration) each.longest = done;
    each.amount += static_cast<double>(done.amount);
    if (!done.is_timed()) return;
    each.seconds.add(to_seconds(done.duration));
    each.timed_amount += static_cast<double>(done.amount);
    if (each.what.type != gpu_op_type::paging) gaps_[done.gpu].add(done.begin, done.duration);
}

kernel_summary trace_meter::kernel_of(const tally& each) {
    const auto& [grid, block] = std::tie(each.longest.grid, each.longest.block);
    kernel_summary kernel{.name = each.what.name,
                          .count = each.count,
                          .untimed = each.count - each.seconds.count(),
                          .deviation_s = each.seconds.deviation(),
                          .grid = {grid.begin(), grid.end()},
                          .block = {block.begin(), block.end()},
                          .shape_varies = each.shape_varies,
                          .registers = each.what.registers};
    if (each.seconds.count() > 0) {
        kernel.total_s = each.seconds.total();
        kernel.mean_s = each.seconds.mean();
    }
    return kernel;
}

void trace_meter::add_paging(const tally& each, paging_summary& into) {
    const std::string& name = each.what.name;
    if (name == "cpu_fault") into.cpu_faults += each.amount;
    if (name == "gpu_fault") into.gpu_faults += each.amount;
    if (name == "migration_to_device") into.to_device_bytes += each.amount;
    if (name == "migration_to_host") into.to_host_bytes += each.amount;
    if (name == "migration_to_peer") into.to_peer_bytes += each.amount;
    if (name.starts_with("migration")) into.migration_s += each.seconds.total();
    if (name != "thrashing") return;
    into.thrashings += static_cast<double>(each.count);
    into.thrashed_bytes += each.amount;
}

std::optional<trace_summary> trace_meter::result(std::int64_t lost) const {
    if (tallies_.empty() && lost + unknown_ == 0) return std::nullopt;
    trace_summary all{.lost = lost + unknown_};
    for (const tally& each : tallies_) {
        if (each.count == 0) continue;
        if (each.what.type == gpu_op_type::kernel) {
            all.kernels.push_back(kernel_of(each));
        } else if (each.what.type == gpu_op_type::paging) {
            add_paging(each,
                       all.managed_memory ? *all.managed_memory : all.managed_memory.emplace());
        } else {
            const double seconds = each.seconds.total();
            all.copies.push_back(
                {each.what.name, each.what.host_memory, each.count,
                 each.count - each.seconds.count(), each.amount,
                 each.seconds.count() > 0 ? std::optional(seconds) : std::nullopt,
                 seconds > 0 ? std::optional(each.timed_amount / seconds) : std::nullopt});
        }
    }
    const auto longer = [](const auto& a, const auto& b) { return a.total_s > b.total_s; };
    std::stable_sort(all.kernels.begin(), all.kernels.end(), longer);
    std::stable_sort(all.copies.begin(), all.copies.end(), longer);
    for (const auto& [gpu, finder] : gaps_) {
        all.gaps.push_back(gap_finder(finder).finish());
        if (gpu != gpu_op_event::no_gpu) all.gaps.back().gpu = gpu;
    }
    return all;
}

}  // namespace gpumon
