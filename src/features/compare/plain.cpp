// The forms that are lines of text: for a terminal, for a bug report, and for a spreadsheet.
#include <algorithm>

#include "base/text/escape.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_cell.hpp"
#include "features/compare/exports.hpp"
#include "features/compare/outline.hpp"
#include "features/compare/trial.hpp"
#include "report/text_layout.hpp"
#include "report/text_table.hpp"

namespace gpumon {
namespace {

// Nothing in it becomes markup, a mention or a formula, or ends a table's cell.
std::string markdown_text(std::string_view text) {
    std::string out;
    for (const char c : for_terminal(text)) {
        if (c == '<' || c == '>' || c == '&') {
            out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
            continue;
        }
        if (std::string_view("\\`*_[]|~$#!@").find(c) != std::string_view::npos) out += '\\';
        out += c;
    }
    return out;
}

std::string markdown_table(const section& part) {
    std::string out;
    for (const auto& cells : part.rows) {
        for (const std::string& cell : cells) out += "| " + markdown_text(cell) + ' ';
        out += "|\n";
        if (&cells != part.rows.data()) continue;
        for (std::size_t i = 0; i < cells.size(); ++i)
            out +=
                part.alignment[std::min(i, part.alignment.size() - 1)] == 'l' ? "|:---" : "|---:";
        out += "|\n";
    }
    return out;
}

}  // namespace

std::string comparison_text(const comparison& result) {
    std::string out;
    for (const section& part : outline_of(result, 32)) {
        out += (out.empty() ? "" : "\n") + part.title + '\n';
        for (const std::string& sentence : part.sentences)
            out += wrap(for_terminal(sentence), screen_width, "  ");
        text_table table(part.alignment);
        for (const auto& cells : part.rows) table.add(cells);
        const std::string lines = table.text();
        for (const auto line : split(lines, '\n'))
            out += line.empty() ? "" : "  " + std::string(line) + '\n';
    }
    return out;
}

std::string comparison_markdown(const comparison& result) {
    std::string out;
    for (const section& part : outline_of(result, 300)) {
        out += (out.empty() ? "### " : "\n### ") + part.title + '\n';
        for (const std::string& sentence : part.sentences)
            out += '\n' + markdown_text(sentence) + '\n';
        if (!part.rows.empty()) out += '\n' + markdown_table(part);
    }
    return out;
}

// hyperfine's columns, and then ours.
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
                name == quantity::time || name == quantity::user || name == quantity::system;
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
