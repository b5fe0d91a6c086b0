// `gpu_monitor report`: a recording's summary and pictures, worked out from its files.
#pragma once

#include "features/text_summary.hpp"
#include "recording/reader.hpp"

namespace gpumon {

struct report_options {
    std::vector<std::string> paths;  // several, or a folder, are the ranks of one job
    std::optional<micros> interval;  // for a log that has no times
    bool json = false;
    result_style style = result_style::standard;
    std::optional<std::string> html;
    std::optional<std::string> perfetto;
};

summary summarise_recording(const std::string& path);
// On this thread and with no progress line, for one of many. `also` gets the records too.
summary summarise_quietly(recording_reader& reader, record_sink also);
// Writes the pictures, and returns the text to print.
std::string report(const report_options& options);

}  // namespace gpumon
