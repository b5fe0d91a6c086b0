// The back ends for browsers and notebooks.
#pragma once

#include "report/document.hpp"

namespace gpumon {

// A whole page, which is forbidden to load anything.
std::string page_of(const document& report);
// Markup for a notebook's cell, which has no script and takes the notebook's own style.
std::string notebook_html_of(const document& report);

// Text that is inert in an element or in a quoted attribute.
std::string html_text(std::string_view bytes);

// web/report.css and web/report.js, which the build compiles in.
extern const char* const page_style;
extern const char* const page_script;

}  // namespace gpumon
