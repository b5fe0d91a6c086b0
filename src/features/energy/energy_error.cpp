#include "features/energy/energy_error.hpp"

#include <algorithm>

namespace gpumon {
namespace {

// Between the samples and the card's own counter.
constexpr double scale_error = 0.01;
// Of the lag and of the samples' stamps.
constexpr double fine_timing_s = 0.003;
// What is shorter than two samples and a bit is blurred into its neighbours.
constexpr double fine_resolution_s = 0.045;
// The reading in the rows changes this often, at a phase that we do not know.
constexpr double coarse_refresh_s = 0.1;

// A run can be busy from end to end. A card idles at about this share of its limit.
constexpr double idle_share = 0.1;

double timing_s(const curve_edge& edge) {
    return edge.fine ? fine_timing_s : std::max(edge.spacing_s, coarse_refresh_s);
}

double resolution_s(const curve_edge& edge) {
    return edge.fine ? fine_resolution_s : 2 * std::max(edge.spacing_s, coarse_refresh_s);
}

}  // namespace

double energy_error_j(const stretch& span, double min_w, double max_w) {
    const curve_total total = span.total();
    if (span.seconds <= 0) return 0;
    // After a short pause, only the pause is in doubt.
    const double doubtful_s = std::min(span.seconds, span.pause_s);
    const double mean_w = total.joules / span.seconds;
    const double resolution = std::max(resolution_s(span.begin), resolution_s(span.end));
    // Of a quick loop the sensor shows only the mean, and nothing of how its parts differ.
    const bool is_averaged = span.seconds + span.pause_s < resolution;
    if (is_averaged) min_w = std::min(min_w, max_w * idle_share);
    const double headroom_w = std::max({max_w - mean_w, mean_w - min_w, 0.0});
    const double blur = is_averaged ? 1 : 1 - doubtful_s / resolution;
    // Fine samples see a part of a lone stretch; rows may see none.
    const bool is_alone = span.pause_s > 2 * resolution;
    const double unseen = span.begin.fine && span.end.fine && is_alone ? 0.5 : 1;
    return scale_error * std::abs(total.joules) +
           std::min(timing_s(span.begin), doubtful_s) * span.begin.swing_w +
           std::min(timing_s(span.end), doubtful_s) * span.end.swing_w +
           std::max(blur, 0.0) * doubtful_s * headroom_w * unseen +
           std::max(span.seconds - total.covered_s(), 0.0) * max_w;
}

}  // namespace gpumon
