#include "features/kernels/collector/queued_work.hpp"

namespace gpumon {

void untimed_kernels::add(const traced_process& process, const trace::record& kernel) {
    if (count_++ == 0) {
        first_name_ = process.name_at(kernel.name);
        first_flush_ = process.shared().flushes_wanted;
    }
    launches_ = process.shared().launches;
}

void untimed_kernels::forget_if_synchronised(const traced_process& process) {
    if (count_ > 0 && process.pending().oldest >= launches_) *this = {};
}

void untimed_kernels::describe_queue(const traced_process& process, bool is_flush_fresh,
                                     queued_work& work) const {
    const pending_launches pending = process.pending();
    if (pending.names.empty()) return;
    work.launches.names.insert(work.launches.names.end(), pending.names.begin(),
                               pending.names.end());
    work.launches.may_be_more = work.launches.may_be_more || pending.may_be_more;
    work.is_out_of_sight = work.is_out_of_sight || count_ > 0;

    const trace::memory& shared = process.shared();
    const bool is_only_candidate = count_ == 1 && launches_ == shared.launches;
    const bool was_just_seen =
        count_ > 0 && is_flush_fresh && first_flush_ == shared.flushes_wanted;
    if (is_only_candidate || was_just_seen) {
        work.running = first_name_;
    } else if (pending.names.size() == 1 &&
               pending.names[0] != process.name_at(trace::graph_name)) {
        work.running = pending.names[0];
    }
}

}  // namespace gpumon
