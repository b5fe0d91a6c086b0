// The tables that give a kernel's class and precision.
#include "features/kernels/names/kernel_traits.hpp"

#include <tuple>

#include "base/text/strings.hpp"
#include "features/kernels/names/name_parts.hpp"
#include "features/kernels/names/name_pattern.hpp"

namespace gpumon {
namespace {

// A rule is tried on the kernel's scope, function and operation, in lower case, as in
// "at::native::reduce_kernel sum_functor ". It holds if both of its patterns occur. Common words
// such as "copy" count only in a library whose use of them is known.
struct class_rule {
    std::string_view library;  // empty for any
    std::string_view patterns;
    kernel_class kind;
    kernel_role role = kernel_role::none;
};

namespace name_tables {

using enum kernel_class;
using enum kernel_role;

constexpr std::string_view pytorch = "^at::|elementwise_kernel_with_index|^(anonymous*softmax_warp";
constexpr std::string_view xla = "^loop_*fusion|^input_*fusion|^wrapped_";
constexpr std::string_view cccl = "cub::|^thrust::";
constexpr std::string_view cudnn = "^cudnn|_cudnn::";

// The first rule that holds decides.
constexpr auto classes = std::to_array<class_rule>({
    {"", "^nccl|^nvshmem|cross_device_reduce_|one_shot_all_reduce|two_shot_all_reduce",
     communication},

    // Kokkos and RAJA run users' functors, and OpenACC's and OpenMP's kernels are named for the
    // user's routine. Only their reductions are known.
    {"^kokkos::", " viewcopy", cast_or_copy},
    {"^kokkos::", " viewfill| viewvaluefunctor", elementwise},
    {"", "_gpu__red |_gpu_red ", reduction},
    {"", "^kokkos::|^raja::|_gpu |^nvkernel_|^__omp_offloading_", other},

    // Inductor names a kernel for the operators that it came from, such as a convolution whose bias
    // it adds. So only the kind of kernel is sure.
    {"^triton_tem_", "attention", attention, product},
    {"^triton_tem_", "conv", convolution, product},
    {"^triton_tem_", "mm", matmul, product},
    {"^triton_red_|^triton_per_", "layer_norm|batch_norm|group_norm|rms_norm|softmax",
     normalisation},
    {"^triton_red_|^triton_per_", "triton", reduction},
    {"", "^triton_poi_|^triton_for_", elementwise},

    {"", "^gemm_fusion|^triton_gemm", matmul, product},
    {xla, "reduce", reduction},
    {xla, "transpose|convert|copy|concatenate|slice|gather|pad", cast_or_copy},
    {xla, "scatter|sort", other},
    {"",
     "^loop_*fusion|^wrapped_add|^wrapped_multiply|^wrapped_subtract|^wrapped_divide|"
     "^wrapped_broadcast|^wrapped_select|^wrapped_tanh|^wrapped_exponential",
     elementwise},
    {"", "^triton_softmax", normalisation},

    {"",
     "compute_dot_do_o|convert_dq|flash*_dot_do_o|flash*combine|flashattn*process|"
     "paged_attention|flashinfer::*decode",
     attention},
    {"", "_sdpa_|flash_fwd|flash_bwd|flashattn|fmha|^_attn_fwd|^_attn_bwd|flashinfer::*prefill",
     attention, product},

    {"", "nchwtonhwc|nhwctonchw", cast_or_copy, layout_change},
    {"",
     "tensortransformgeneric|nhwcaddpadding|nchwaddpadding|tofoldedn|foldedn*ton|"
     "transpose_readwrite|catarraybatchedcopy",
     cast_or_copy},
    {cudnn, "converttensor|transpose", cast_or_copy},
    {cudnn, "::bn_|batchnorm|softmax|norm_", normalisation},
    {cudnn, "pooling", reduction},
    {"", "^op_generic_tensor_kernel|^op_tensor_kernel", elementwise},
    {"",
     "depthwise|grouped_direct_kernel|winograd*data|winograd*filter|winograd*output|"
     "im2col|col2im|dgrad_*engine|dgrad2d|wgrad_*engine|convolve_common_engine",
     convolution},
    {"",
     "xmma*fprop|xmma*dgrad|xmma*wgrad|cutlass*fprop|cutlass*dgrad|cutlass*wgrad|"
     "implicitgemmconvolution|_convolve*gemm|_scudnn|_hcudnn|_icudnn|884cudnn|1688cudnn|"
     "16816cudnn",
     convolution, product},

    // cuFFT has no namespace, but its kernels' names begin alike.
    {"", "^regular_fft|^vector_fft", fft},

    {"", "gemv|splitkreduce|split_k_kernel|gemmk1_kernel|^dot_kernel", matmul},
    {"", "^nvjet_|gemm|matmul|xmma_syrk|xmma_trmm|xmma_symm|^marlin::", matmul, product},

    {"multi_tensor_apply", "adam|sgd|lamb|adagrad|novograd", optimiser},
    {"", "^koptimizer", optimiser},
    {"multi_tensor_apply|^at::", "lpnorm|l2norm", reduction},
    {"^at::*multi_tensor_apply", "copy", cast_or_copy},
    {"^at::", "multi_tensor_apply", elementwise},

    {pytorch,
     "layer_norm|layernorm|batch_norm|group_norm|groupnorm|rms_norm|rowwisemoments|"
     "gammabetabackward|computeinternalgradients|softmax",
     normalisation},
    {"^vllm::|^flashinfer::|^transformer_engine::", "rms_norm|rmsnorm|layer_norm|::ln_",
     normalisation},
    {"", "^cuapplylayernorm|^cuapplyrmsnorm", normalisation},
    {pytorch, "::reduce_kernel|nll_loss|_pool|tensor_kernel_scan", reduction},
    {pytorch, "gather|scatter_gather|index_elementwise|indexselect", cast_or_copy},
    {pytorch, "elementwise_kernel*_copy_kernel", cast_or_copy, unfused},
    {pytorch, "elementwise|fused_dropout", elementwise, unfused},
    {"^vllm::", "act_and_mul|rotary_embedding", elementwise},

    {cccl, "devicereduce|devicesegmentedreduce|devicescan|reduceagent|scanagent", reduction},
    {cccl, "transform_kernel|__fill|__uninitialized_fill", elementwise},

    {"^cupy_",
     "cupy_sum|cupy_prod|cupy_mean|cupy_min |cupy_max |cupy_arg|cupy_var|cupy_any|"
     "cupy_all|cupy_cub_|cupy_count_nonzero",
     reduction},
    {"^cupy_", "cupy_copy__", cast_or_copy, unfused},
    {"^cupy_", "cupy_take|cupy_concatenate", cast_or_copy},
    // CuPy appends its arguments' types to the name of a ufunc alone.
    {"^cupy_", "__float|__int|__uint|__bool|__complex", elementwise, unfused},
});

struct precision_rule {
    std::string_view patterns;
    std::optional<precision> type;
};

// These are tried on the same text as the classes' rules, for products alone.
constexpr auto product_precisions = std::to_array<precision_rule>({
    // The letters after "nvjet" and the chip are the types of the operands, the sum and the result.
    // Every nvjet kernel uses the tensor cores, so "s" for the operands means TF32.
    {"^nvjet_t", precision::bf16},
    {"^nvjet_h", precision::fp16},
    {"^nvjet_s", precision::tf32},
    {"^nvjet_q|^nvjet_r", precision::fp8},
    {"^nvjet_", std::nullopt},
    // cuDNN's attention says "f16" for both 16-bit types.
    {"_sdpa_*_f16_", precision::bf16_or_fp16},
    {"e2m1", precision::fp4},
    {"e4m3|e5m2|ue8m0xf8|_sdpa_*fp8", precision::fp8},
    {"tf32", precision::tf32},
    // In xmma's names, the second pair of types is the arithmetic's.
    {"xmma*_f32f32_f32f32_|xmma*_ffma_|simt_sgemm|simt_sfprop|simt_sdgrad|simt_swgrad|"
     "^ampere_sgemm|^turing_sgemm|^volta_sgemm|^maxwell_sgemm|magma_sgemm|^sgemm_largek|_scudnn|"
     "_convolve*_sgemm",
     precision::fp32},
    {"xmma*f64f64|cutlass*_d884|cutlass*_z884|cutlass*_d16|simt_dgemm|^ampere_dgemm|^volta_dgemm|"
     "^ampere_zgemm|^volta_zgemm|magma_dgemm|^dgemm_largek|_convolve*_dgemm",
     precision::fp64},
    {"xmma*_i8|i8816|i16832|_icudnn|cutlass*_s8_", precision::int8},
    {"bf16", precision::bf16},
    {"f16|fp16|_h884|_h1688|_h16816|_hgemm|_hcudnn", precision::fp16},
    // CUTLASS names no type where FP32 data is multiplied as TF32.
    {"cutlass*tensorop_s1688", precision::tf32},
});

// The types that templates take, and that CuPy appends.
constexpr auto data_types = std::to_array<std::pair<std::string_view, precision>>({
    {"bfloat16", precision::bf16},
    {"half", precision::fp16},
    {"float16", precision::fp16},
    {"float8_", precision::fp8},
    {"float_e4m3", precision::fp8},
    {"float_e5m2", precision::fp8},
    {"__nv_fp8", precision::fp8},
    {"float64", precision::fp64},
    {"double", precision::fp64},
    {"float", precision::fp32},
});

}  // namespace name_tables

// Only this much of a name is searched, which is more than any library needs.
constexpr std::size_t max_searched_bytes = 1024;

std::string searched_text(const name_parts& parts) {
    const auto start_of = [](std::string_view part) {
        return lower_case(part.substr(0, max_searched_bytes));
    };
    std::string text = start_of(parts.scope) + start_of(parts.function) + ' ';
    if (!parts.operation.empty()) text += start_of(parts.operation) + ' ';
    // The first argument of xmma's templates says whether the product is a convolution's.
    if (text.starts_with("xmma"))
        text += start_of(parts.arguments.substr(0, parts.arguments.find('<')));
    // cuBLAS 13 names the chip, as in "nvjet_sm90_tst", and cuBLAS 12 does not.
    constexpr std::string_view nvjet = "nvjet_";
    if (text.starts_with("nvjet_sm"))
        text.erase(nvjet.size(), text.find_first_of("_ ", nvjet.size()) + 1 - nvjet.size());
    return text;
}

// The type that is named first.
std::optional<precision> first_data_type(std::string_view text) {
    std::optional<precision> first;
    std::size_t first_place = std::string_view::npos;
    for (const auto& [word, type] : name_tables::data_types) {
        const std::size_t place = text.find(word);
        if (place < first_place) std::tie(first_place, first) = std::pair(place, type);
    }
    return first;
}

std::optional<precision> precision_of_product(std::string_view text, std::string_view arguments) {
    for (const auto& [patterns, type] : name_tables::product_precisions) {
        if (has_pattern(text, patterns)) return type;
    }
    // FP32 data may be multiplied as FP32 or as TF32.
    const auto type = first_data_type(arguments);
    return type == precision::fp32 ? std::nullopt : type;
}

}  // namespace

kernel_traits traits_of_kernel(std::string_view name) {
    const name_parts parts = parts_of_name(name);
    kernel_traits traits{short_kernel_name(name, parts)};
    const std::string text = searched_text(parts);
    for (const class_rule& rule : name_tables::classes) {
        if (!rule.library.empty() && !has_pattern(text, rule.library)) continue;
        if (!has_pattern(text, rule.patterns)) continue;
        traits.kind = rule.kind;
        traits.role = rule.role;
        break;
    }
    if (traits.kind == kernel_class::other) return traits;
    const std::string arguments = lower_case(parts.arguments.substr(0, max_searched_bytes));
    // CuPy's names end in the result's type. A plain "float" before that is a Python scalar.
    traits.type = traits.role == kernel_role::product ? precision_of_product(text, arguments)
                  : text.starts_with("cupy_") ? first_data_type(text.substr(text.rfind('_')))
                                              : first_data_type(arguments);
    return traits;
}

}  // namespace gpumon
