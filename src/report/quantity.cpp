#include "report/quantity.hpp"

#include "base/text/format.hpp"

namespace gpumon {

std::string percent_text(double ratio) { return formatted("{:.1f}%", ratio * 100); }

std::string quantity_text(metric id, double value) {
    const unit of = about(id).unit;
    switch (of) {
        case unit::ratio: return percent_text(value);
        case unit::bytes: return si_text(std::round(value), "B");
        case unit::bytes_per_s: return si_text(std::round(value), "B/s");
        case unit::cores: return formatted("{:.2f} cores", value);
        case unit::number: return formatted("{:.0f}", value);
        default: return formatted("{:.0f} {}", value, unit_name(of));
    }
}

std::string plus_minus_text(double value, double doubt, std::string_view unit) {
    const auto [prefix, scale] = si_prefix(std::max(std::abs(value), doubt));
    const int decimals = decimals_for_three_digits(std::max(std::abs(value), doubt) / scale);
    const double step = std::pow(10.0, -decimals);
    return formatted("{:.{}f} ± {:.{}f} {}{}", value / scale, decimals,
                     std::ceil(doubt / scale / step - 1e-9) * step + 0.0, decimals, prefix, unit);
}

}  // namespace gpumon
