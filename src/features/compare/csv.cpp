// A comparison for a spreadsheet.
#include <algorithm>

#include "base/text/strings.hpp"
#include "base/text/text_cell.hpp"
#include "features/compare/exports.hpp"
#include "features/compare/trial.hpp"

namespace gpumon {

// The first columns are hyperfine's, and ours follow.
std::string comparison_csv(const comparison& result) {
    std::string out = "command,mean,stddev,median,user,system,min,max";
    const auto add_text = [&](const std::string& text) { append_text_cell(out += ',', text); };
    const auto add_number = [&](std::optional<double> value) {
        out += ',';
        if (value) append_number(out, *value);
    };
    std::vector<std::string> names;
    for (const cell_result& each : result.results) {
        for (const auto& [name, found] : each.metrics) {
            const bool is_hyperfines =
                name == compared::time || name == compared::user || name == compared::system;
            if (!is_hyperfines && std::count(names.begin(), names.end(), name) == 0)
                names.push_back(name);
        }
    }
    for (const auto& [name, value] : result.results[0].parameters) add_text("parameter_" + name);
    out += ",status,cause";
    for (const std::string& name : names) add_text(name);
    for (const cell_result& each : result.results) {
        append_text_cell(out += '\n', each.command);
        for (const auto& value :
             {each.mean, each.stddev, each.median, each.user, each.system, each.min, each.max})
            add_number(value);
        for (const auto& [name, value] : each.parameters) add_text(value);
        add_text(each.status);
        add_text(each.cause.value_or(""));
        for (const std::string& name : names)
            add_number(each.find(name) != nullptr ? std::optional(each.find(name)->mean)
                                                  : std::nullopt);
    }
    return out + '\n';
}

}  // namespace gpumon
