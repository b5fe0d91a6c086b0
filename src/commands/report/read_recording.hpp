// Works out one recording's summary from its files.
#pragma once

#include "features/summary.hpp"
#include "recording/reader.hpp"

namespace gpumon {

// `others` get the records too. Now and then, `on_progress` gets the number of rows so far.
summary summarise_recording(recording_reader& reader, record_sink others,
                            const std::function<void(std::uint64_t)>& on_progress = {});
summary summarise_recording(const std::string& path);

}  // namespace gpumon
