// The few pieces that the page is built from.
#pragma once

#include <string>
#include <vector>

namespace gpumon {

// Inert in an element or a quoted attribute.
std::string html_text(std::string_view bytes);

// The cells are plain text, and the first row holds the titles. `alignment` is as text_table's.
std::string html_table(const std::vector<std::vector<std::string>>& rows,
                       std::string_view alignment);

// A whole page, which may load nothing. `title` is plain text.
std::string html_document(const std::string& title, const std::string& body);

// report.css and report.js, which the build compiles in.
extern const char* const page_style;
extern const char* const page_script;

}  // namespace gpumon
