#include "features/kernels/names/name_parts.hpp"

#include <algorithm>

#include "base/text/strings.hpp"
#include "features/kernels/names/name_pattern.hpp"

namespace gpumon {
namespace {

constexpr std::string_view anonymous_scope = "(anonymous namespace)";

// These are matched against a kernel's scope and function.
constexpr std::string_view generic_kernels =
    "^at::native::*elementwise_kernel|^at::native::*elementwise_grid_stride_kernel|"
    "^at::native::reduce_kernel|^at::native::*multi_tensor_apply_kernel|"
    "^(anonymous namespace)::elementwise_kernel_with_index|^multi_tensor_apply_kernel|"
    "^Kokkos::Impl::cuda_parallel_launch|^RAJA::*forall_cuda_kernel|"
    "^thrust::*_kernel_agent|cub::*for_each::static_kernel|cub::*transform_kernel|"
    "^cutlass*::Kernel|^cutlass*::device_kernel";

// Among the arguments of those, these identifiers are plumbing. Each is followed by a space.
constexpr std::string_view plumbing_names =
    // the language and its library
    "^void |^bool |^char |^short |^int |^long |^unsigned |^signed |^float |^double |^const |"
    "^true |^false |^operator |^lambda |^anonymous |^namespace |^array |^tuple|^pair |^complex |"
    "^BFloat16 |^Half |^Float8_|^__half |^__nv_|"
    // PyTorch
    "^gpu_kernel_impl|^gpu_index_kernel|^TensorIterator|^ReduceOp |^func_wrapper_t |^OpaqueType |"
    "UnaryFunctor |^BinaryFunctor |TensorListMetadata |^TensorListScalarListMetadata |"
    "^UnaryOpFunctor |^BinaryOp*Functor |^PointwiseOp*Functor |^TernaryOp*Functor |"
    // Kokkos and RAJA
    "^ParallelFor |^ParallelReduce |^ParallelScan|^CombinedFunctorReducer |^cuda_exec|"
    "^Index|^LaunchBounds |"
    // Thrust and CUB
    "^ParallelForAgent |^policy|^Policy|^op_wrapper_t |^for_each_f |_iterator |^device_ptr |"
    "^pointer |^use_default |^null_type |^tag |^wrapped_function |_transform_f |"
    "_transform_functor |^no_stencil_tag |^proclaim|^__callable_permitting|"
    // CUTLASS
    "^enable_sm";

bool is_identifier_part(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           is_digit(letter) || letter == '_';
}

// The first identifier that is neither plumbing nor a namespace. A lambda goes by the function that
// holds it.
std::string_view operation_among(std::string_view arguments) {
    while (!arguments.empty()) {
        const auto length = static_cast<std::size_t>(
            std::ranges::find_if_not(arguments, is_identifier_part) - arguments.begin());
        const std::string_view word = arguments.substr(0, length);
        arguments.remove_prefix(std::max<std::size_t>(length, 1));
        if (word.empty() || word[0] <= '9') continue;
        const bool is_scope = arguments.starts_with("::") && !arguments.starts_with("::{");
        if (!is_scope && !has_pattern(std::string(word) + ' ', plumbing_names)) return word;
    }
    return {};
}

// Returns the place of the bracket that closes the one at `open`, or the text's length.
std::size_t closing_bracket(std::string_view text, std::size_t open) {
    int depth = 0;
    for (std::size_t i = open; i < text.size(); ++i) {
        depth += text[i] == '<' ? 1 : text[i] == '>' ? -1 : 0;
        if (depth == 0) return i;
    }
    return text.size();
}

std::string_view without_return_type(std::string_view name) {
    if (name.starts_with("void ")) return name.substr(5);
    if (!name.starts_with("std::enable_if<")) return name;
    const std::size_t space = name.find(' ', closing_bracket(name, name.find('<')));
    return space == std::string_view::npos ? name : name.substr(space + 1);
}

}  // namespace

name_parts parts_of_name(std::string_view name) {
    name = without_return_type(name);
    std::size_t end = name.find_first_of("<(");
    while (end != std::string_view::npos && name.substr(end).starts_with(anonymous_scope))
        end = name.find_first_of("<(", end + anonymous_scope.size());
    const std::string_view qualified = name.substr(0, end);
    const std::size_t colons = qualified.rfind("::");
    const std::size_t start = colons == std::string_view::npos ? 0 : colons + 2;
    name_parts parts{.scope = qualified.substr(0, start), .function = qualified.substr(start)};
    if (end != std::string_view::npos && name[end] == '<')
        parts.arguments = name.substr(end + 1, closing_bracket(name, end) - end - 1);
    if (has_pattern(qualified, generic_kernels)) parts.operation = operation_among(parts.arguments);
    return parts;
}

}  // namespace gpumon
