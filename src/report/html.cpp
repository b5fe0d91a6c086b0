#include "report/html.hpp"

#include "base/text/escape.hpp"
#include "base/text/format.hpp"

namespace gpumon {
namespace {

struct html_of_block {
    std::string operator()(const fact& shown) const {
        return formatted(
            "<div><dt>{}</dt><dd>{}{}</dd></div>\n", html_text(shown.label), html_text(shown.value),
            shown.detail.empty() ? "" : " <small>" + html_text(shown.detail) + "</small>");
    }
    std::string operator()(const paragraph& shown) const {
        return formatted("<p{}>{}</p>\n", shown.is_aside ? "" : R"( class="statement")",
                         html_text(shown.text));
    }
    std::string operator()(const subheading& shown) const {
        return formatted("<h3>{}</h3>\n", html_text(shown.text));
    }
    std::string operator()(const picture& shown) const { return shown.html; }

    std::string operator()(const table& shown) const {
        std::string out = R"(<div class="scroll"><table>)";
        const auto add = [&](const char* tag, const auto& cells) {
            out += "\n<tr>";
            for (std::size_t i = 0; i < cells.size(); ++i) {
                out +=
                    formatted("<{}{}>{}</{}>", tag, shown.is_left_aligned(i) ? "" : R"( class="n")",
                              html_text(table_cell(cells[i]).text()), tag);
            }
            out += "</tr>";
        };
        add("th", shown.titles);
        for (const auto& row : shown.rows) add("td", row);
        out += "</table></div>\n";
        if (shown.caption.empty()) return out;
        return formatted("<details><summary>{}</summary>{}</details>\n", html_text(shown.caption),
                         out);
    }

    std::string operator()(const numbered_list& shown) const {
        std::string out =
            formatted("<ol class=\"findings{}\">\n", shown.is_alarming ? " died" : "");
        for (const auto& [tag, text, is_unclear] : shown.items) {
            out +=
                formatted("<li{}>{}<span>{}</span></li>\n", is_unclear ? R"( class="unclear")" : "",
                          tag.empty() ? "" : "<b>" + html_text(tag) + "</b> ", html_text(text));
        }
        return out + "</ol>\n";
    }
};

// Facts that follow one another form one list.
std::string html_of_sections(const std::vector<const section*>& sections, const char* heading_tag) {
    std::string out;
    for (const section* each : sections) {
        if (!each->title.empty())
            out += formatted("<{0}>{1}</{0}>\n", heading_tag, html_text(each->title));
        bool is_in_list = false;
        for (const document_block& next : each->blocks) {
            const bool is_fact = std::holds_alternative<fact>(next);
            if (std::exchange(is_in_list, is_fact) != is_fact)
                out += is_fact ? R"(<dl class="tiles">)" : "</dl>\n";
            out += std::visit(html_of_block{}, next);
        }
        if (is_in_list) out += "</dl>\n";
    }
    return out;
}

}  // namespace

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

std::string page_of(const document& report) {
    const auto sections =
        report.in_order({part::overview, part::verdict, part::body, part::appendix});
    return formatted(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0} · gpu_monitor</title>
<style>{1}</style></head><body>
<h1>{0}</h1>
{2}<script>{3}</script></body></html>
)",
                     html_text(report.title), page_style, html_of_sections(sections, "h2"),
                     page_script);
}

// The classes keep Jupyter from typesetting whatever lies between dollar signs.
std::string notebook_html_of(const document& report) {
    return formatted(
        "<div class=\"tex2jax_ignore mathjax_ignore\">\n{}</div>\n",
        html_of_sections(report.in_order({part::overview, part::verdict, part::body}), "h4"));
}

}  // namespace gpumon
