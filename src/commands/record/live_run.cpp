#include "commands/record/live_run.hpp"

#include "base/os/clock.hpp"
#include "base/text/escape.hpp"
#include "model/sink_list.hpp"

namespace gpumon {

live_run::live_run(const run_facts& run, destination* place, std::uint64_t max_bytes,
                   event_listener listener)
    : summariser_(run), listener_(std::move(listener)) {
    if (place != nullptr) writer_.emplace(*place, run, max_bytes);
    flush();
}

void live_run::ends(const run_end& end) {
    end_ = end;
    summariser_.ends(end);
}

void live_run::add(const event& happened) {
    if (writer_) writer_->on_event(happened);
    summariser_.on_event(happened);
    if (listener_) listener_(happened);
}

void live_run::add(batch gathered) {
    for (message& said : gathered.messages) said.text = as_utf8(said.text);
    std::erase_if(gathered.counters,
                  [&](const counter_sample& sample) { return end_ && sample.t > end_->elapsed; });
    sink_list both;
    if (writer_) both.add(*writer_);
    both.add(summariser_);
    for (const message& said : gathered.messages) both.on_message(said);
    for (const region_edge& edge : gathered.regions) both.on_region(edge);
    for (const operation& defined : gathered.operations) both.on_operation(defined);
    for (const activity& done : gathered.activities) both.on_activity(done);
    for (const counter_sample& sample : gathered.counters) both.on_counters(sample);
    const bool is_sampled = gathered.until > micros{} || !gathered.rows.empty();
    if (!is_sampled && gathered.messages.empty() && gathered.regions.empty() &&
        gathered.events.empty() && gathered.activities.empty()) {
        return;
    }
    now_ = std::max(now_, gathered.until);
    std::erase_if(gathered.rows, [&](const row& sample) {
        return std::exchange(has_rows_, true) && end_ && sample.t > end_->elapsed;
    });
    for (const event& happened : gathered.events) add(happened);
    if (writer_) {
        for (const row& sample : gathered.rows) writer_->on_row(sample);  // these cannot wait
        writer_->no_rows_before(gathered.until);
    }
    timeline_.add(gathered);
    timeline_.release(now_ - timeline::hold, *this);
    flush();
    if (is_sampled && monotonic_now() >= totals_due_) write_totals();
}

summary live_run::finish() {
    if (writer_) writer_->no_rows_before(micros::max());
    timeline_.release(micros::max(), *this);
    flush();
    write_totals();
    if (writer_ && end_) writer_->on_end(*end_);
    flush();
    return summariser_.result();
}

void live_run::on_power(const timed_value& watts) {
    if (writer_) writer_->on_power(watts);
    summariser_.on_power(watts);
    if (other_sink_ != nullptr) other_sink_->on_power(watts);
}

void live_run::on_row(const row& sample) {
    summariser_.on_row(sample);
    if (other_sink_ != nullptr) other_sink_->on_row(sample);
}

void live_run::on_energy_counter(const timed_value& joules) {
    if (writer_) writer_->on_energy_counter(joules);
    summariser_.on_energy_counter(joules);
}

void live_run::flush() {
    while (writer_) {
        const std::vector<event> troubles = writer_->flush(now_);
        if (troubles.empty()) return;
        for (const event& trouble : troubles) add(trouble);
    }
}

void live_run::write_totals() {
    if (!writer_ || !writer_->is_reduced()) return;
    const micros began = monotonic_now();
    summariser up_to_date = summariser_;  // they must not be older than the table
    timeline(timeline_).release(micros::max(), up_to_date);
    summary totals = up_to_date.result();
    totals.messages_omitted += std::ssize(std::exchange(totals.messages, {}));  // they have a file
    writer_->write_totals(json_line(totals));
    // With a million edges waiting this takes a while, which must not crowd out the channel.
    totals_due_ = began + 20 * (monotonic_now() - began);
}

}  // namespace gpumon
