#include "features/compare/matrix.hpp"

#include <algorithm>
#include <map>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_conditions = 5;
constexpr std::size_t max_settings_in_one = 3;

// In one pass, so that a value with braces in it stays as it is.
std::string filled(std::string_view text, const matrix& span,
                   const std::vector<std::size_t>& place) {
    std::string out;
    while (!text.empty()) {
        const auto hole = std::find_if(span.axes.begin(), span.axes.end(), [&](const axis& each) {
            return !each.is_variable && text[0] == '{' && text.starts_with('{' + each.name + '}');
        });
        const bool is_hole = hole != span.axes.end();
        out += is_hole ? hole->values[place[static_cast<std::size_t>(hole - span.axes.begin()) + 1]]
                       : text.substr(0, 1);
        text.remove_prefix(is_hole ? hole->name.size() + 2 : 1);
    }
    return out;
}

std::string setting_text(const matrix& span, std::size_t dimension, std::size_t value) {
    if (dimension == 0) return formatted("the command is '{}'", span.commands[value]);
    const axis& of = span.axes[dimension - 1];
    if (of.values[value].empty()) return of.name + (of.is_variable ? " unset" : " empty");
    return of.name + '=' + of.values[value];
}

cell cell_at(const matrix& span, std::size_t number) {
    cell made;
    made.place.push_back(number % span.commands.size());
    std::size_t rest = number / span.commands.size();
    for (const axis& each : span.axes) {
        made.place.push_back(rest % each.values.size());
        rest /= each.values.size();
        made.settings.emplace_back(each.name, each.values[made.place.back()]);
        if (each.is_variable) made.variables.push_back(made.settings.back());
    }
    const auto own = [&](const std::vector<std::string>& texts) -> std::optional<std::string> {
        if (texts.empty()) return std::nullopt;
        return filled(texts[texts.size() == 1 ? 0 : made.place[0]], span, made.place);
    };
    made.command = *own(span.commands);
    made.setup = own(span.setups);
    made.prepare = own(span.prepares);
    const std::size_t which = span.names.size() > span.commands.size() ? number : made.place[0];
    const std::string& pattern =
        which < span.names.size() ? span.names[which] : span.commands[made.place[0]];
    made.name = filled(pattern, span, made.place);
    std::vector<std::string> unshown;
    for (std::size_t i = 0; i < span.axes.size(); ++i) {
        if (span.axes[i].is_variable ||
            pattern.find('{' + span.axes[i].name + '}') == std::string::npos) {
            unshown.push_back(setting_text(span, i + 1, made.place[i + 1]));
        }
    }
    made.label = unshown.empty() ? made.name : formatted("{} ({})", made.name, join(unshown, ", "));
    return made;
}

using condition = std::vector<std::pair<std::size_t, std::size_t>>;  // dimension, value

void add_subsets(std::vector<std::vector<std::size_t>>& subsets,
                 const std::vector<std::size_t>& dimensions) {
    subsets.emplace_back();
    for (std::size_t i = 0; i < subsets.size() && subsets[i].size() < max_settings_in_one; ++i) {
        for (const std::size_t next : dimensions) {
            if (!subsets[i].empty() && next <= subsets[i].back()) continue;
            std::vector<std::size_t> longer = subsets[i];
            longer.push_back(next);
            subsets.push_back(std::move(longer));
        }
    }
}

// Each with the failing cells in which it holds, the shorter first.
std::vector<std::pair<condition, std::vector<std::size_t>>> sure_conditions(
    const matrix& span, const std::vector<cell>& cells,
    const std::vector<std::optional<bool>>& fails) {
    std::vector<std::size_t> varying;
    for (std::size_t i = 0; i <= span.axes.size(); ++i) {
        if ((i == 0 ? span.commands : span.axes[i - 1].values).size() > 1) varying.push_back(i);
    }
    std::vector<std::vector<std::size_t>> subsets;
    add_subsets(subsets, varying);
    std::vector<std::pair<condition, std::vector<std::size_t>>> found;
    for (const auto& subset : subsets) {
        std::map<condition, std::vector<std::size_t>> groups;
        for (std::size_t i = 0; i < cells.size(); ++i) {
            condition key;
            for (const std::size_t dimension : subset)
                key.emplace_back(dimension, cells[i].place[dimension]);
            if (fails[i]) groups[key].push_back(i);
        }
        std::copy_if(groups.begin(), groups.end(), std::back_inserter(found),
                     [&](const auto& group) {
                         return std::all_of(group.second.begin(), group.second.end(),
                                            [&](std::size_t i) { return *fails[i]; });
                     });
    }
    return found;
}

}  // namespace

double matrix::size() const {
    auto count = static_cast<double>(commands.size());
    for (const axis& each : axes) count *= static_cast<double>(each.values.size());
    return count;
}

std::vector<cell> cells_of(const matrix& span) {
    std::vector<cell> cells(static_cast<std::size_t>(span.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = cell_at(span, i);
    return cells;
}

std::vector<std::string> separating_settings(const matrix& span, const std::vector<cell>& cells,
                                             const std::vector<std::optional<bool>>& fails) {
    if (span.axes.empty() || std::count(fails.begin(), fails.end(), false) == 0) return {};
    const auto conditions = sure_conditions(span, cells, fails);
    std::vector<std::optional<bool>> unexplained = fails;
    const auto gain = [&](const auto& each) {
        return std::count_if(each.second.begin(), each.second.end(),
                             [&](std::size_t i) { return unexplained[i] == true; });
    };
    std::vector<std::string> texts;
    while (texts.size() < max_conditions) {
        const auto best =
            std::max_element(conditions.begin(), conditions.end(),
                             [&](const auto& a, const auto& b) { return gain(a) < gain(b); });
        if (best == conditions.end() || gain(*best) == 0) break;
        std::vector<std::string> parts;
        for (const auto& [dimension, value] : best->first)
            parts.push_back(setting_text(span, dimension, value));
        texts.push_back(join(parts, " and "));
        for (const std::size_t i : best->second) unexplained[i] = false;
    }
    const auto left = std::count(unexplained.begin(), unexplained.end(), true);
    if (left > 0 && !texts.empty())
        texts.push_back(formatted("in {} more {}", left, left == 1 ? "cell" : "cells"));
    return texts;
}

}  // namespace gpumon
