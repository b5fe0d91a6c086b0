// Feeds a sink on a second core, so that reading a recording and working it out overlap.
#pragma once

#include <future>

#include "model/records.hpp"

namespace gpumon {

// The records keep their order. What the sink throws comes out of a later call.
class threaded_sink final : public record_sink {
public:
    explicit threaded_sink(record_sink& sink) : sink_(sink) {}

    void on_power(const timed_value& watts) override { add(kind::power, filling_.values, watts); }
    void on_row(const row& sample) override;
    void on_energy_counter(const timed_value& joules) override {
        add(kind::energy, filling_.values, joules);
    }
    void on_message(const message& said) override {
        add(kind::message, filling_.messages, said, said.text.size());
    }
    void on_region(const region_edge& edge) override {
        add(kind::region, filling_.edges, edge, edge.name.size());
    }
    void on_event(const event& happened) override {
        add(kind::event, filling_.events, happened, happened.text.size());
    }
    void on_operation(const operation& defined) override {
        add(kind::operation, filling_.operations, defined, defined.name.size());
    }
    void on_activity(const activity& done) override {
        add(kind::activity, filling_.activities, done);
    }
    void on_counters(const counter_sample& sample) override {
        add(kind::counters, filling_.counters, sample);
    }
    // Returns once the sink has taken them all.
    void finish();

private:
    enum class kind : std::uint8_t {
        power,
        row,
        energy,
        message,
        region,
        event,
        operation,
        activity,
        counters
    };

    // Its items are overwritten rather than freed, which keeps their allocations.
    template <typename Record>
    struct tray {
        std::vector<Record> items;
        std::size_t used = 0;

        Record& next() { return used++ < items.size() ? items[used - 1] : items.emplace_back(); }
    };

    struct alignas(64) load {
        std::vector<kind> order;
        std::size_t bytes = 0;
        tray<timed_value> values;
        tray<row> rows;
        tray<message> messages;
        tray<region_edge> edges;
        tray<event> events;

        tray<operation> operations;
        tray<activity> activities;
        tray<counter_sample> counters;

        void rewind() {
            values.used = rows.used = messages.used = edges.used = events.used = 0;
            operations.used = activities.used = counters.used = 0;
        }
        void empty_into(record_sink& sink);
    };

    template <typename Record>
    void add(kind is, tray<Record>& to, const Record& record, std::size_t more_bytes = 0) {
        to.next() = record;
        filling_.order.push_back(is);
        filling_.bytes += sizeof record + more_bytes;
        if (filling_.bytes >= load_bytes) hand_over();
    }
    void hand_over();

    static constexpr std::size_t load_bytes = std::size_t{1} << 20U;

    record_sink& sink_;
    load filling_;
    load emptying_;
    std::future<void> emptied_;  // last, since its end waits for the thread
};

}  // namespace gpumon
