#include "features/selftest/selftest_text.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "report/quantity.hpp"
#include "report/text_table.hpp"

namespace gpumon {
namespace {

std::string amount_text(const expectation& of, double value) {
    const auto id = find_metric(of.metric);
    return id ? quantity_text(*id,
                              about(*id).unit == unit::ratio ? std::clamp(value, 0.0, 1.0) : value)
              : si_text(value, "J");
}

std::string expected_text(const expectation& expected) {
    return expected.value ? amount_text(expected, *expected.value)
                          : "over " + amount_text(expected, expected.min);
}

}  // namespace

std::string selftest_table(const std::vector<checked_reading>& readings) {
    text_table table("llrrrl");
    table.add({"load", "metric", "expected", "measured", "allowed", "verdict"});
    for (const auto& [load, expected, measured, verdict] : readings) {
        table.add(
            {load, expected.metric, expected_text(expected),
             measured ? amount_text(expected, *measured) : "-",
             amount_text(expected, expected.min) + " to " + amount_text(expected, expected.max),
             verdict == "miss"     ? "MISS"
             : verdict == "absent" ? "not available"
                                   : verdict});
    }
    return table.text();
}

std::string load_text(const load_result& load) {
    if (load.expected.empty()) return load.name + " cannot run on this card\n";
    std::vector<std::string> parts;
    parts.reserve(load.expected.size());
    for (const expectation& each : load.expected)
        parts.push_back(each.metric + ' ' + expected_text(each));
    return formatted("{} ran for {}; expect {}\n", load.name,
                     duration_text(to_seconds(load.end - load.start)), join(parts, ", "));
}

}  // namespace gpumon
