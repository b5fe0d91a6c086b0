// The rows of GPU memory that a card has replaced by spares, which cards count from Ampere on.
#include "collect/providers/nvml/card.hpp"

namespace gpumon::nvml {

query remapped_rows_query(const card& gpu, const source_settings& settings) {
    const auto read = [gpu](answer& out) {
        unsigned correctable = 0;
        unsigned uncorrectable = 0;
        unsigned is_pending = 0;
        unsigned has_failed = 0;
        const status code = gpu.api->remapped_rows(gpu.handle, &correctable, &uncorrectable,
                                                   &is_pending, &has_failed);
        if (!succeeded(code, out)) return;
        out.put(metric::correctable_remaps, correctable);
        out.put(metric::uncorrectable_remaps, uncorrectable);
        out.put(metric::remap_failed, has_failed != 0 ? 1 : 0);
    };
    const metric_set given{metric::correctable_remaps, metric::uncorrectable_remaps,
                           metric::remap_failed};
    return {.name = "remapped rows",
            .metrics = given & settings.choice.metrics,
            .cost = cost_class::blocking,
            .period = settings.period_of(metric::remap_failed),
            .read = read};
}

}  // namespace gpumon::nvml
