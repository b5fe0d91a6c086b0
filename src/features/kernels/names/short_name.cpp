// Shortens kernels' names, in one way for each family of them.
#include <algorithm>

#include "base/text/strings.hpp"
#include "base/text/symbols.hpp"
#include "features/kernels/names/name_parts.hpp"
#include "features/kernels/names/name_pattern.hpp"

namespace gpumon {
namespace {

// These names are lists of words, joined by underscores, that a generator wrote.
constexpr std::string_view generated_names =
    "^nvjet_|^sm*_xmma_|^cutlass_|^cutlass3x_|^cudnn_generated_";
// Their words for the chip, the generator and its tuning. Each is followed by a space.
constexpr std::string_view tuning_words =
    "^sm7|^sm8|^sm9|^sm1|^xmma |^cutlass |^cutlass3x |^cudnn |^generated |^fort |^native |"
    "^tensorop |^wgmma |^implicit |^indexed |^optimized |^analytic |^knob |^nhwc|^nchw|^ndhwc|"
    "^wo |^smem |^n |^f32 ";
// After the tile's size, only these words matter: the epilogue and the operands' layout.
constexpr std::string_view late_words = "^bias |^relu |^gelu |^splitK |^nn |^nt |^tn |^tt |^N|^T";

// The libraries whose functions are known by their names alone.
constexpr std::string_view library_scopes =
    "^at::|^at_cuda_detail::|cub::|^thrust::|^cudnn|^cublas|^cutlass|^xmma|^flash|^pytorch_flash";

constexpr std::size_t comfortable_length = 40;

bool is_made_of(std::string_view word, std::string_view letters) {
    return word.find_first_not_of(letters) == std::string_view::npos;
}

std::string short_generated_name(std::string_view name) {
    constexpr std::string_view tile_prefix = "tilesize";
    std::vector<std::string> kept;
    bool is_past_tile = false;
    for (std::string_view word : split(name, '_')) {
        if (word.starts_with(tile_prefix)) word.remove_prefix(tile_prefix.size());
        if (is_made_of(word, "0123456789")) continue;
        const std::string spaced = std::string(word) + ' ';
        if (is_past_tile ? has_pattern(spaced, late_words) : !has_pattern(spaced, tuning_words))
            kept.emplace_back(word);
        is_past_tile = is_past_tile || is_made_of(word, "0123456789x");
    }
    return kept.empty() ? std::string(name) : join(kept, "_");
}

// "GeluCUDAKernelImpl" is "Gelu", and "CUDAFunctor_add" is "add".
std::string without_affixes(std::string_view name) {
    for (const std::string_view prefix :
         {"CUDAFunctor_", "CUDAFunctorOnSelf_", "CUDAFunctorOnOther_", "launch_", "cunn_",
          "vectorized_", "_cuda_"}) {
        if (name.size() > prefix.size() && name.starts_with(prefix))
            name.remove_prefix(prefix.size());
    }
    for (const std::string_view suffix :
         {"_vectorized", "Template", "Impl", "_impl", "_out", "_cuda", "_kernel", "Kernel", "_cuda",
          "CUDA", "_functor", "Functor", "Math"}) {
        if (name.size() > suffix.size() && name.ends_with(suffix))
            name.remove_suffix(suffix.size());
    }
    return std::string(name);
}

}  // namespace

std::string short_kernel_name(std::string_view name, const name_parts& parts) {
    const std::string_view subject = parts.operation.empty() ? parts.function : parts.operation;
    if (subject.empty()) return std::string(name);
    if (has_pattern(subject, generated_names)) return short_generated_name(subject);
    if (!parts.operation.empty()) {
        // PyTorch's operators on lists of tensors would otherwise read like those on one.
        const bool is_foreach = parts.function == "multi_tensor_apply_kernel" &&
                                !has_pattern(subject, "Fused|Adam|SGD|LAMB");
        return (is_foreach ? "foreach_" : "") + without_affixes(subject);
    }
    // Inductor's "triton_poi_fused_add_gelu_3" keeps its kind, its operators and its number.
    constexpr std::string_view fused = "_fused_";
    if (const std::size_t place = subject.find(fused);
        subject.starts_with("triton_") && place != std::string_view::npos)
        return std::string(subject).replace(place, fused.size(), "_");
    if (subject.starts_with("nccl") && subject.find("Kernel_") != std::string_view::npos)
        return "nccl" + std::string(subject.substr(subject.find('_')));
    // CuPy appends the arguments' types, and the report has a column for the type.
    if (subject.starts_with("cupy_")) return std::string(subject.substr(0, subject.find("__")));
    if (parts.scope == "internal::gemvx::") return "gemvx";  // its function is just "kernel"
    if (has_pattern(parts.scope, library_scopes)) return without_affixes(subject);
    std::string brief = brief_name(name, comfortable_length);
    return brief.size() <= comfortable_length ? brief : std::string(subject);
}

}  // namespace gpumon
