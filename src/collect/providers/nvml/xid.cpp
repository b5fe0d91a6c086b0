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
// A failing card can send Xid events without end.
constexpr int max_per_poll = 16;

class xid_listener {
public:
    explicit xid_listener(card gpu) : gpu_(std::move(gpu)) {}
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
            if (data.type != event_xid) continue;
            const auto number = static_cast<int>(data.data & 0xFFFFU);
            const std::string text =
                formatted("GPU {} reported Xid {}: {}", gpu_.index, number, xid_meaning(number));
            out.events.push_back({{}, event_kind::xid, text, gpu_.index, number});
            last_ = number;
        }
        out.put(metric::last_xid, last_);
    }

private:
    card gpu_;
    event_set set_ = nullptr;
    bool registered_ = false;
    int last_ = 0;
};

}  // namespace

query xid_query(const card& gpu, const source_settings& settings) {
    const auto listener = std::make_shared<xid_listener>(gpu);
    const bool rides_on_rows = settings.interval <= longest_period;
    return {.name = "Xid events",
            .metrics = settings.choice.metrics & metric_set{metric::last_xid},
            .cost = rides_on_rows ? cost_class::tick : cost_class::background,
            .period = rides_on_rows ? settings.interval * (longest_period / settings.interval)
                                    : longest_period,
            .read = [listener](answer& out) { listener->read(out); },
            .runs_at_end = true};
}

}  // namespace gpumon::nvml
