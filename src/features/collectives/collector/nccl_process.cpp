#include "features/collectives/collector/nccl_process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/fd.hpp"
#include "base/text/format.hpp"
#include "features/collectives/names.hpp"
#include "features/explain/records.hpp"

namespace gpumon {
namespace {

// A kernel is reported up to a few seconds after its launch.
constexpr std::size_t kept_launches_of_thread = 65'536;
constexpr std::size_t max_launching_threads = 64;
// NCCL reports a launch as soon as it has returned. One that comes later belongs to another kernel.
constexpr std::chrono::seconds longest_launch{1};

std::size_t communicators_in(const nccl::memory& shared) {
    return std::min<std::size_t>(shared.communicator_count, shared.communicators.size());
}

std::vector<std::string> recent_kinds_in(std::uint64_t packed) {
    std::vector<std::string> kinds;
    for (; (packed & 15U) != 0 && (packed & 15U) < collective_names.size(); packed >>= 4U)
        kinds.emplace(kinds.begin(), collective_names.at(packed & 15U));
    return kinds;
}

}  // namespace

std::unique_ptr<nccl_process> nccl_process::open(const std::string& path, nanos origin,
                                                 int first_id) {
    const unique_fd file = open_file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    unlink(path.c_str());
    if (!file || lseek(file.get(), 0, SEEK_END) != sizeof(nccl::memory)) return nullptr;
    const void* place = mmap(nullptr, sizeof(nccl::memory), PROT_READ, MAP_SHARED, file.get(), 0);
    if (place == MAP_FAILED) return nullptr;
    const auto& shared = *static_cast<const nccl::memory*>(place);
    auto opened = std::make_unique<nccl_process>(shared, origin, first_id);
    return shared.magic == nccl::layout_magic ? std::move(opened) : nullptr;
}

nccl_process::~nccl_process() { munmap(const_cast<nccl::memory*>(&shared_), sizeof shared_); }

void nccl_process::poll(micros now) {
    constexpr std::size_t capacity = nccl::memory::capacity;
    const std::uint64_t claimed = shared_.claimed;
    if (claimed - read_ > capacity) {
        read_ = claimed - std::min<std::uint64_t>(claimed, capacity / 2);
        launches_.clear();
    }
    for (; read_ < claimed; ++read_) {
        const std::atomic<std::uint64_t>& stamp = shared_.stamps[read_ % capacity];
        if (stamp != read_ + 1) break;
        const nccl::launch launch = shared_.launches[read_ % capacity];
        if (stamp != read_ + 1 || index_of(launch.kind) >= collective_names.size() ||
            launch.communicator >= shared_.communicators.size())
            continue;
        const auto thread = static_cast<int>(launch.thread);
        if (launches_.size() >= max_launching_threads && !launches_.contains(thread))
            launches_.clear();
        std::deque<nccl::launch>& own = launches_[thread];
        if (own.size() >= kept_launches_of_thread) own.pop_front();
        own.push_back(launch);
        last_launch_ = launch;
        last_call_ = std::clamp(floor_micros(time_of_launch(launch)), last_call_, now);
    }
}

bool nccl_process::name_site(std::uint32_t site, int frame) {
    if (frame == no_frame) return false;
    frames_[site] = frame;
    const std::size_t count = communicators_in(shared_);
    return std::ranges::any_of(
        std::span(shared_.communicators).first(count), [&](const nccl::communicator& group) {
            return std::ranges::any_of(group.recent_sites,
                                       [&](const auto& each) { return each == site; });
        });
}

std::string nccl_process::last_call_text() const {
    if (!last_launch_) return "";
    return collective_text(last_launch_->kind,
                           static_cast<std::int64_t>(last_launch_->number & INT64_MAX));
}

void nccl_process::identify(collective_timer::kernel& kernel) const {
    const auto own = launches_.find(kernel.thread);
    if (own == launches_.end() || kernel.launched == gpu_op_event::untimed) return;
    const auto launch = std::ranges::partition_point(own->second, [&](const nccl::launch& each) {
        return time_of_launch(each) < kernel.launched;
    });
    if (launch == own->second.end() || time_of_launch(*launch) > kernel.launched + longest_launch)
        return;
    kernel.timed.kind = launch->kind;
    if (launch->kind == collective_kind::other) return;
    kernel.timed.communicator = first_id_ + launch->communicator;
    kernel.timed.number = launch->number;
    kernel.timed.bytes = launch->bytes;
}

std::vector<communicator_count> nccl_process::counts(micros now, bool is_settled) const {
    std::vector<communicator_count> all;
    const std::size_t count = communicators_in(shared_);
    for (std::size_t place = 0; place < count; ++place) {
        const nccl::communicator& group = shared_.communicators[place];
        if (!group.is_ready) continue;
        communicator_count& made = all.emplace_back(communicator_count{
            .t = now,
            .id = first_id_ + static_cast<int>(place),
            .pid = pid_,
            .hash = formatted("{:016x}", group.hash),
            .rank = group.rank,
            .size = group.size,
            .last_call = last_call_,
            .is_settled = is_settled,
            .has_graphs = group.has_graphs,
            .recent = recent_kinds_in(is_settled ? group.recent_kinds.load() : 0),
            .last_bytes = static_cast<double>(group.last_bytes),
            .is_retired = group.closed_ns != 0 && group.closed_ns < shared_.last_call_ns});
        for (std::size_t back = made.recent.size(); back > 0; --back) {
            const auto named = frames_.find(
                group.recent_sites[(group.numbered_calls - back) % group.recent_sites.size()]);
            made.recent_frames.push_back(named != frames_.end() ? named->second : no_frame);
        }
        for (std::size_t kind = 0; kind < collective_names.size(); ++kind) {
            if (group.calls[kind] == 0) continue;
            made.calls.emplace_back(collective_names[kind], group.calls[kind] & INT64_MAX);
            made.bytes.emplace_back(collective_names[kind], static_cast<double>(group.bytes[kind]));
        }
    }
    return all;
}

}  // namespace gpumon
