// Tells the usual time between rows from a hole in the recording, across which nothing is assumed.
#pragma once

#include <optional>

#include "base/text/units.hpp"

namespace gpumon {

class row_spacing {
public:
    // `interval` is the one that the recording states, if it does.
    explicit row_spacing(std::optional<micros> interval) : interval_(interval) {}

    // Returns the time since the last row, or zero after a hole and for the first row.
    micros advance(micros t);
    // How long a row's readings can be taken to hold.
    micros reach() const;

private:
    std::optional<micros> interval_;
    std::optional<micros> last_;
    micros usual_{};
};

}  // namespace gpumon
