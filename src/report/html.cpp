#include "report/html.hpp"

#include "base/text/escape.hpp"
#include "base/text/format.hpp"

namespace gpumon {

std::string html_text(std::string_view bytes) {
    std::string out;
    for (const char c : for_terminal(bytes)) {
        switch (c) {
            case '<': out += "&lt;"; break;
            case '>': out += "&gt;"; break;
            case '&': out += "&amp;"; break;
            case '"': out += "&quot;"; break;
            case '\'': out += "&#39;"; break;
            default: out += c;
        }
    }
    return out;
}

std::string html_document(const std::string& title, const std::string& body) {
    return formatted(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} · gpu_monitor</title>
<style>{}</style></head><body>
{}</body></html>
)",
                     html_text(title), page_style, body);
}

std::string html_table(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment) {
    std::string out = R"(<div class="scroll"><table>)";
    for (const auto& cells : rows) {
        const char* tag = &cells == rows.data() ? "th" : "td";
        out += "\n<tr>";
        for (std::size_t i = 0; i < cells.size(); ++i) {
            const bool is_left = alignment[std::min(i, alignment.size() - 1)] == 'l';
            out += formatted("<{}{}>{}</{}>", tag, is_left ? "" : R"( class="n")",
                             html_text(cells[i]), tag);
        }
        out += "</tr>";
    }
    return out + "</table></div>\n";
}

}  // namespace gpumon
