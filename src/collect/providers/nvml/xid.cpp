// Xid events: the driver's reports of faults on a card.
#include <algorithm>

#include "base/text/format.hpp"
#include "collect/providers/nvml/card.hpp"
#include "model/xid.hpp"

namespace gpumon::nvml {
namespace {

using namespace std::chrono_literals;

// A poll costs only 16 us, so it runs with the rows, unless they are further apart than this and
// would time an event too coarsely.
constexpr micros longest_period = 250ms;
// With `--metrics basic`, even those polls would be a twentieth of our cost.
constexpr micros longest_basic_period = 1s;
// A failing card can send Xid events without end.
constexpr int max_per_poll = 16;
// An event has this instance if it concerns the whole card.
constexpr unsigned no_instance = 0xFFFFFFFF;

class xid_listener {
public:
    xid_listener(card gpu, std::shared_ptr<const instance_set> recorded)
        : gpu_(std::move(gpu)), recorded_(std::move(recorded)) {}
    xid_listener(const xid_listener&) = delete;
    xid_listener& operator=(const xid_listener&) = delete;
    ~xid_listener() {
        if (set_ != nullptr) gpu_.api->event_set_free(set_);
    }

    void read(answer& out) {
        if (set_ == nullptr && !succeeded(gpu_.api->event_set_create(&set_), out)) return;
        registered_ =
            registered_ || succeeded(gpu_.api->register_events(gpu_.handle, event_xid, set_), out);
        for (int i = 0; registered_ && i < max_per_poll; ++i) {
            event_data data{};
            const status code = gpu_.api->event_set_wait(set_, &data, 0);
            if (code == timed_out || !succeeded(code, out)) break;
            if (data.type == event_xid) report(data, out);
        }
        out.put(metric::last_xid, last_);
    }

private:
    bool is_in_another_slice(unsigned instance) const {
        return instance != no_instance && !recorded_->empty() &&
               !recorded_->contains(std::nullopt) && !recorded_->contains(instance);
    }

    void report(const event_data& data, answer& out) {
        const auto number = static_cast<int>(data.data & 0xFFFFU);
        std::string text = formatted("GPU {} reported Xid {}", gpu_.index, number);
        if (data.gpu_instance != no_instance)
            text += formatted(" in MIG instance {}", data.gpu_instance);
        // MIG keeps a slice's faults from the other slices, so such an Xid is not the job's.
        if (is_in_another_slice(data.gpu_instance)) {
            out.events.push_back(
                {{}, event_kind::note, text + ", which is not being recorded", gpu_.index, number});
            return;
        }
        out.events.push_back(
            {{}, event_kind::xid, text + ": " + xid_meaning(number), gpu_.index, number});
        last_ = number;
    }

    card gpu_;
    std::shared_ptr<const instance_set> recorded_;
    event_set set_ = nullptr;
    bool registered_ = false;
    int last_ = 0;
};

}  // namespace

query xid_query(const card& gpu, std::shared_ptr<const instance_set> recorded,
                const source_settings& settings) {
    const auto listener = std::make_shared<xid_listener>(gpu, std::move(recorded));
    const micros longest = settings.choice.is_basic() ? longest_basic_period : longest_period;
    const bool rides_on_rows = settings.interval <= longest;
    return {.name = "Xid events",
            .metrics = settings.choice.metrics & metric_set{metric::last_xid},
            .cost = rides_on_rows ? cost_class::tick : cost_class::background,
            .period = rides_on_rows ? settings.interval * (longest / settings.interval) : longest,
            .read = [listener](answer& out) { listener->read(out); },
            .runs_at_end = true};
}

}  // namespace gpumon::nvml
