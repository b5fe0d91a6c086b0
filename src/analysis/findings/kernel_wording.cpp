// The words and the priority of the findings on kernels.
#include "analysis/findings/catalogue.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/text/unicode.hpp"

namespace gpumon {
namespace {

// A stall's gain is measured, and all of it can be had. A kernel's is only a ceiling, so it is
// ranked like a stall of this part of it.
constexpr double likely_with_tensor_cores = 0.8;
constexpr double likely_with_channels_last = 0.8;
constexpr double likely_with_padding = 0.6;
constexpr double likely_with_larger_launches = 0.5;
constexpr double likely_with_fusion = 0.2;
// 16-bit products on the tensor cores are at most this many times as fast as on the FP32 pipe.
constexpr double tensor_speed_up = 16;

std::string kernel_name_text(std::string_view name) {
    return std::string(prefix_of_width(name, 60));
}

std::string group_share_text(double seconds, const evidence::loop_time& loop) {
    return formatted("{} of {}", share_text(std::min(seconds / loop.seconds, 1.0)), loop.name());
}

// "direct_copy, bfloat16_copy, Fill"
std::string members_text(const evidence::kernel_group& group, std::size_t count) {
    std::vector<std::string> names;
    for (const auto& [name, seconds] : group.longest) {
        if (names.size() < count) names.push_back(kernel_name_text(name));
    }
    return join(names, ", ");
}

finding about_kernels(const char* id, std::string text, const std::vector<int>& gpus,
                      double seconds, const evidence::loop_time& loop) {
    return {.id = id,
            .text = std::move(text),
            .gpus = gpus,
            .share = std::min(seconds / loop.run_s, 1.0),
            .evidence = {{"time_s", seconds}}};
}

finding with_ceiling(finding found, double gain_s, double likely_part,
                     const evidence::loop_time& loop) {
    const double share = std::min(gain_s / loop.seconds, 1.0);
    found.gain_s = gain_s;
    found.priority = priority_of_stall(likely_part * share);
    found.text += formatted(" That can win at most {} ({} of {}).", duration_text(gain_s),
                            share_text(share), loop.name());
    return found;
}

finding small_launch_finding(const evidence::limited_kernel& seen, const std::string& subject,
                             const evidence::loop_time& loop) {
    // An SM needs about this many warps to hide its latencies.
    constexpr double enough_warps = 32;
    const double sms = seen.sm_count.value_or(1);
    const bool is_few_blocks = seen.kind == behaviour::few_sms;
    const char* advice =
        seen.is_library ? "give it larger inputs, as a larger batch does"
        : is_few_blocks ? "launch more blocks, or run kernels side by side"
                        : "use more threads, or fewer registers and less shared memory in a block";
    const std::string shape =
        is_few_blocks      ? formatted("launches {:.0f} block{} on {:.0f} SMs", seen.blocks,
                                  seen.blocks == 1 ? "" : "s", sms)
        : seen.is_measured ? "keeps too few warps on each SM to bring any unit near its peak"
                           : formatted("launches only {:.0f} warps on {:.0f} SMs", seen.warps, sms);
    finding found = about_kernels(finding_id_of(seen.kind),
                                  formatted("{}, and {}: {}.", subject, shape, advice), seen.gpus,
                                  seen.seconds, loop);
    found.likely = !seen.is_measured && !is_few_blocks;
    found.evidence.emplace_back("blocks", seen.blocks);
    // Where its registers or shared memory hold the warps back, the launch does not tell how far.
    const double used = is_few_blocks ? std::min(seen.blocks, seen.warps / enough_warps) / sms
                        : seen.warps < enough_warps * sms / 4 ? seen.warps / (enough_warps * sms)
                                                              : 0;
    return with_ceiling(std::move(found), seen.seconds * (1 - used), likely_with_larger_launches,
                        loop);
}

}  // namespace

finding finding_of(const evidence::no_tensor_cores& seen, const evidence::loop_time& loop) {
    std::string text = formatted(
        "Matrix products run in FP32 without the tensor cores, for {} ({}): allow TF32 (on Ampere "
        "or later), or use bf16 or fp16.",
        group_share_text(seen.seconds, loop), members_text(seen, 1));
    return with_ceiling(
        about_kernels(finding_id::no_tensor_cores, std::move(text), seen.gpus, seen.seconds, loop),
        seen.seconds * (1 - 1 / tensor_speed_up), likely_with_tensor_cores, loop);
}

finding finding_of(const evidence::unaligned_products& seen, const evidence::loop_time& loop) {
    std::string text = formatted(
        "Matrix products run in slow kernels for {} ({}), because one of their sizes is not a "
        "multiple of 8: pad it, as a vocabulary of 50,257 is padded to 50,304.",
        group_share_text(seen.seconds, loop), members_text(seen, 1));
    return with_ceiling(about_kernels(finding_id::unaligned_products, std::move(text), seen.gpus,
                                      seen.seconds, loop),
                        seen.seconds, likely_with_padding, loop);
}

finding finding_of(const evidence::unfused_kernels& seen, const evidence::loop_time& loop) {
    std::string text = formatted(
        "Casts and elementwise kernels ({}) {}: fuse them, as {} does{}.", members_text(seen, 3),
        seen.are_tiny ? "are so small that they hardly use the GPU"
                      : "each make a pass over memory",
        seen.are_cupys ? "cupy.fuse" : "torch.compile",
        seen.are_tiny   ? ", or give them larger inputs"
        : seen.are_fp64 ? ", or halve their bytes with fp32 if the job does not need their fp64"
                        : "");
    return with_ceiling(
        about_kernels(finding_id::unfused_kernels, std::move(text), seen.gpus, seen.seconds, loop),
        seen.seconds, likely_with_fusion, loop);
}

finding finding_of(const evidence::layout_changes& seen, const evidence::loop_time& loop) {
    return with_ceiling(
        about_kernels(finding_id::layout_changes,
                      "cuDNN converts tensors between NCHW and NHWC around the convolutions: keep "
                      "the model and its inputs in NHWC (channels_last).",
                      seen.gpus, seen.seconds, loop),
        seen.seconds, likely_with_channels_last, loop);
}

// A kernel at a unit's peak is no fault, so it ranks as low as the sensors' findings of that limit.
finding finding_of(const evidence::limited_kernel& seen, const evidence::loop_time& loop) {
    const std::string subject = formatted("The kernel {} takes {}", kernel_name_text(seen.name),
                                          group_share_text(seen.seconds, loop));
    if (!seen.unit_share) return small_launch_finding(seen, subject, loop);
    const char* advice =
        seen.kind == behaviour::dram
            ? "move fewer bytes, by fusing kernels, reusing data or using smaller types"
        : seen.kind == behaviour::tensor ? "lower the precision or do less work"
        : seen.kind == behaviour::fp64
            ? "do less arithmetic, or use FP32 where it is enough"
            : "do less arithmetic, or move matrix products to the tensor cores";
    const double headroom = 1 - *seen.unit_share;
    finding found = about_kernels(
        finding_id_of(seen.kind),
        formatted("{}, with the {} of the peak. Tuning can win at most {} of its time; to go "
                  "faster, {}.",
                  subject, seen.limit, share_text(headroom), advice),
        seen.gpus, seen.seconds, loop);
    found.evidence.emplace_back("share_of_peak", *seen.unit_share);
    found.gain_s = seen.seconds * headroom;
    found.priority = seen.seconds / loop.seconds *
                     (seen.kind == behaviour::dram     ? 0.4
                      : seen.kind == behaviour::tensor ? 0.05
                                                       : 0.25);
    return found;
}

finding finding_of(const evidence::kernel_bound& seen, const evidence::loop_time& loop) {
    std::vector<std::string> parts;
    parts.reserve(seen.parts.size());
    for (const auto& [name, seconds, limit] : seen.parts)
        parts.push_back(formatted("{} {}{}", kernel_name_text(name),
                                  share_text(seconds / seen.seconds),
                                  limit.empty() ? "" : ", limited by " + limit));
    const char* outlook =
        seen.communicates_much ? "Communication includes the wait for other ranks: compare their "
                                 "steps, and overlap it with work."
        : seen.suggests_explain
            ? "Only less work or faster kernels can shorten that; --explain shows what limits each."
            : "Only less work or faster kernels can shorten that.";
    finding found = about_kernels(finding_id::kernel_bound,
                                  formatted("{} ran kernels for {}{}. {}", gpus_text(seen.gpus),
                                            group_share_text(seen.seconds, loop),
                                            parts.empty() ? ", none of them for long"
                                                          : ". Of their time: " + join(parts, "; "),
                                            outlook),
                                  seen.gpus, seen.seconds, loop);
    found.priority = 0.04 * std::min(seen.seconds / loop.seconds, 1.0);
    return found;
}

}  // namespace gpumon
