#include "features/compare/matrix.hpp"

#include <algorithm>
#include <map>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_conditions = 5;
constexpr std::size_t max_settings_per_condition = 3;

// Replaces each {NAME} in `text` by that axis's value. It makes one pass, so that braces inside a
// value stay as they are.
std::string filled(std::string_view text, const matrix& span,
                   const std::vector<std::size_t>& place) {
    std::string out;
    while (!text.empty()) {
        const auto named_axis =
            std::find_if(span.axes.begin(), span.axes.end(), [&](const axis& each) {
                return !each.is_variable && text[0] == '{' &&
                       text.starts_with('{' + each.name + '}');
            });
        const bool is_placeholder = named_axis != span.axes.end();
        out +=
            is_placeholder
                ? named_axis
                      ->values[place[static_cast<std::size_t>(named_axis - span.axes.begin()) + 1]]
                : text.substr(0, 1);
        text.remove_prefix(is_placeholder ? named_axis->name.size() + 2 : 1);
    }
    return out;
}

std::string setting_text(const matrix& span, std::size_t dimension, std::size_t value) {
    if (dimension == 0) return formatted("the command is '{}'", span.commands[value]);
    const axis& of = span.axes[dimension - 1];
    if (of.values[value].empty()) return of.name + (of.is_variable ? " unset" : " empty");
    return of.name + '=' + of.values[value];
}

matrix_cell cell_at(const matrix& span, std::size_t number) {
    matrix_cell cell;
    cell.place.push_back(number % span.commands.size());
    std::size_t rest = number / span.commands.size();
    for (const axis& each : span.axes) {
        cell.place.push_back(rest % each.values.size());
        rest /= each.values.size();
        cell.settings.emplace_back(each.name, each.values[cell.place.back()]);
        if (each.is_variable) cell.variables.push_back(cell.settings.back());
    }
    const auto own = [&](const std::vector<std::string>& texts) -> std::optional<std::string> {
        if (texts.empty()) return std::nullopt;
        return filled(texts[texts.size() == 1 ? 0 : cell.place[0]], span, cell.place);
    };
    cell.command = *own(span.commands);
    cell.setup = own(span.setups);
    cell.prepare = own(span.prepares);
    const std::size_t which = span.names.size() > span.commands.size() ? number : cell.place[0];
    const std::string& pattern =
        which < span.names.size() ? span.names[which] : span.commands[cell.place[0]];
    cell.name = filled(pattern, span, cell.place);
    std::vector<std::string> unshown;
    for (std::size_t i = 0; i < span.axes.size(); ++i) {
        if (span.axes[i].is_variable ||
            pattern.find('{' + span.axes[i].name + '}') == std::string::npos) {
            unshown.push_back(setting_text(span, i + 1, cell.place[i + 1]));
        }
    }
    cell.label = unshown.empty() ? cell.name : formatted("{} ({})", cell.name, join(unshown, ", "));
    return cell;
}

using condition = std::vector<std::pair<std::size_t, std::size_t>>;  // dimension, value

void add_subsets(std::vector<std::vector<std::size_t>>& subsets,
                 const std::vector<std::size_t>& dimensions) {
    subsets.emplace_back();
    for (std::size_t i = 0; i < subsets.size() && subsets[i].size() < max_settings_per_condition;
         ++i) {
        for (const std::size_t next : dimensions) {
            if (!subsets[i].empty() && next <= subsets[i].back()) continue;
            std::vector<std::size_t> longer = subsets[i];
            longer.push_back(next);
            subsets.push_back(std::move(longer));
        }
    }
}

// Returns the conditions under which every cell that ran failed, each with those cells. Shorter
// conditions come first.
std::vector<std::pair<condition, std::vector<std::size_t>>> sure_conditions(
    const matrix& span, const std::vector<matrix_cell>& cells,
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

std::vector<matrix_cell> cells_of(const matrix& span) {
    std::vector<matrix_cell> cells(static_cast<std::size_t>(span.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = cell_at(span, i);
    return cells;
}

std::vector<std::string> separating_settings(const matrix& span,
                                             const std::vector<matrix_cell>& cells,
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
