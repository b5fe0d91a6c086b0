#include "collect/sampler/event_log.hpp"

#include <algorithm>

#include "base/text/format.hpp"

namespace gpumon {
namespace {

// These limits keep the recording, and the memory that its analysis needs, bounded under a fault
// that never ends.
constexpr long max_of_a_kind = 1000;
constexpr int max_repeats = 5;

}  // namespace

void event_log::add(event reported) {
    if (++kind_counts_[reported.kind] > max_of_a_kind) return;
    alarm_ = alarm_ || prominence_of(reported) == prominence::warning;
    events_.push_back(std::move(reported));
}

bool event_log::is_ongoing(const std::string& text) const {
    return std::any_of(faults_.begin(), faults_.end(),
                       [&](const auto& entry) { return entry.second.text == text; });
}

void event_log::fault(const culprit& who, const event& what) {
    if (!is_ongoing(what.text)) {
        int& times = times_reported_[what.text];
        times = std::min(times + 1, max_repeats + 1);
        event reported = what;
        if (times == max_repeats) reported.text += "; further times are not recorded";
        if (times <= max_repeats) add(std::move(reported));
    }
    faults_.insert_or_assign(who, what);
}

void event_log::works(const culprit& who, micros t, const std::string& subject) {
    const auto ended = faults_.extract(who);
    if (!ended) return;
    const event& what = ended.mapped();
    if (is_ongoing(what.text) || times_reported_[what.text] >= max_repeats) return;
    add({t, event_kind::recovered, subject + " can be read again", what.gpu});
}

void event_log::close(micros t) {
    for (const auto& [kind, count] : kind_counts_) {
        if (count <= max_of_a_kind) continue;
        events_.push_back(
            {t, kind,
             formatted("{} more events of this kind were not recorded", count - max_of_a_kind)});
    }
}

}  // namespace gpumon
