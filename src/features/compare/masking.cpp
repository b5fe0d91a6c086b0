#include "features/compare/masking.hpp"

#include <algorithm>
#include <map>

#include "base/text/format.hpp"
#include "base/text/secrets.hpp"

namespace gpumon {
namespace {

// Whether a command takes the axis's value as a secret, as in --api-key={k}.
bool fills_a_secret(const axis& of, const matrix& span) {
    const std::string placeholder = '{' + of.name + '}';
    const auto hides_placeholder = [&](const std::string& text) {
        return text.find(placeholder) != std::string::npos &&
               masked_text(text).find(placeholder) == std::string::npos;
    };
    return !of.is_variable && (std::ranges::any_of(span.commands, hides_placeholder) ||
                               std::ranges::any_of(span.setups, hides_placeholder) ||
                               std::ranges::any_of(span.prepares, hides_placeholder));
}

}  // namespace

matrix masked_matrix(const matrix& span) {
    matrix shown = span;
    for (std::string& command : shown.commands) command = masked_text(command);
    for (axis& each : shown.axes) {
        const bool is_secret = fills_a_secret(each, span);
        for (std::string& value : each.values)
            value = is_secret && !value.empty() ? std::string(secret_mask)
                                                : masked_value(each.name, value);
    }
    return shown;
}

std::vector<matrix_cell> masked_cells(const matrix& span) {
    const std::vector<matrix_cell> cells = cells_of(span);
    std::vector<matrix_cell> shown = cells_of(masked_matrix(span));
    std::map<std::string, int> uses;
    for (std::size_t i = 0; i < shown.size(); ++i) {
        matrix_cell& cell = shown[i];
        for (std::string* text : {&cell.command, &cell.name, &cell.label})
            *text = masked_text(*text);
        if (cell.label == cells[i].label) continue;
        if (const int use = ++uses[cell.label]; use > 1) cell.label += formatted(" #{}", use);
    }
    return shown;
}

void mask_labels(comparison& baseline, const matrix& span) {
    const std::vector<matrix_cell> cells = cells_of(span);
    const std::vector<matrix_cell> shown = masked_cells(span);
    for (cell_result& saved : baseline.results) {
        const std::string label = saved.label.empty() ? saved.command : saved.label;
        const auto same = std::ranges::find(cells, label, &matrix_cell::label);
        saved.label = same != cells.end()
                          ? shown[static_cast<std::size_t>(same - cells.begin())].label
                          : masked_text(label);
    }
}

}  // namespace gpumon
