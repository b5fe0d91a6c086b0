// Counts the lines of one file that a reader skips, and words what the user is told about them.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "base/text/format.hpp"
#include "model/event.hpp"

namespace gpumon {

// What a reader has left out of a recording's folder.
struct omissions {
    std::vector<event> remarks;         // for the report
    std::vector<std::string> warnings;  // one for each damaged file

    void add(const omissions& more) {
        remarks.insert(remarks.end(), more.remarks.begin(), more.remarks.end());
        warnings.insert(warnings.end(), more.warnings.begin(), more.warnings.end());
    }
    void add_damage(const std::string& text) {
        remarks.push_back({{}, event_kind::gap, text});
        warnings.push_back(text);
    }
};

// The first few skipped lines get an event each, and one more event stands for all the others.
class skipped_lines {
public:
    // `error` reads "PATH, line N: problem".
    void add(const std::runtime_error& error) { add_event(error, 1, "it is skipped"); }
    // The same for the line and the `count - 1` lines after it, with which the file ends.
    void add_rest(const std::runtime_error& error, std::size_t count) {
        add_event(error, count, "it and the rest of the file are skipped");
    }

    omissions summary(const std::string& path) const {
        omissions all{events_, {}};
        if (count_ == 0) return all;
        const std::string total = formatted("{}: {} lines in all are skipped", path, count_);
        const std::string& first = events_.front().text;
        const auto cause = std::string_view(cause_).substr(path.size() + std::strlen(", "));
        all.warnings.push_back(count_ == 1 ? first : formatted("{}, first {}", total, cause));
        if (count_ > events_.size()) {
            const auto unlisted = std::min<std::size_t>(count_ - events_.size(), INT32_MAX);
            all.remarks.push_back({{}, event_kind::gap, total, {}, static_cast<int>(unlisted)});
        }
        return all;
    }

private:
    static constexpr std::size_t max_events = 100;

    void add_event(const std::runtime_error& error, std::size_t count, const char* outcome) {
        if (count_ == 0) cause_ = error.what();
        count_ += count;
        if (events_.size() < max_events)
            events_.push_back({{}, event_kind::gap, formatted("{}; {}", error.what(), outcome)});
    }

    std::size_t count_ = 0;
    std::string cause_;  // of the first skipped line
    std::vector<event> events_;
};

}  // namespace gpumon
