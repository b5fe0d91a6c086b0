#include "features/stacks/native/code_owner.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text/strings.hpp"
#include "features/stacks/native/function_names.hpp"

namespace gpumon {
namespace {

using word_list = std::initializer_list<std::string_view>;

std::string_view last_path_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool has_one_of(std::string_view text, word_list parts) {
    return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

// These are often copied beside a program.
bool is_vendors_library(std::string_view name) {
    return starts_with_any(
        name,
        {"libpython", "libgpu_monitor", "libcuda.",    "libcudart",   "libcupti",  "libcublas",
         "libcudnn",  "libcufft",       "libcusparse", "libcusolver", "libcurand", "libcutensor",
         "libcufile", "libnv",          "libnccl",     "libtorch",    "libc10",    "libmpi.",
         "libmkl",    "libopenblas",    "libstdc++",   "libgcc_s",    "libgomp",   "libgfortran",
         "libomp.",   "libkokkos"});
}

// A library in PREFIX/lib was installed by somebody else, unless the prefix is that of the user's
// build and no package manager looks after it.
bool is_users_prefix(const std::string& prefix, std::string_view program, const job_folders& job) {
    const bool is_in_project =
        job.working.size() > 1 && job.working != job.home && prefix.starts_with(job.working + '/');
    const bool holds_program =
        prefix.size() > 1 && prefix != job.home + '/' && !prefix.starts_with("/usr/") &&
        program.starts_with(prefix + "bin/") && !last_path_part(program).starts_with("python");
    std::error_code ignored;
    return (is_in_project || holds_program) &&
           !std::filesystem::exists(prefix + "conda-meta", ignored);
}

bool is_others_source(std::string_view file) {
    return starts_with_any(file, {"/usr/include/", "/usr/lib/", "/usr/local/include/",
                                  "/usr/local/cuda", "/opt/nvidia/", "/opt/rocm"}) ||
           has_one_of(file, {"/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/usr/",
                             "/site-packages/", "/dist-packages/", "-linux/include/",
                             "/include/crt/", "/include/cuda/", "/include/cuda_runtime",
                             "/include/nvtx3/", "/include/gpu_monitor/", "/thrust/", "/cub/",
                             "/libcudacxx/", "/Kokkos_", "/RAJA/"});
}

// Leaves out a template's arguments, and the return type with which its name begins.
std::string bare_function_name(std::string_view name) {
    std::string bare;
    int depth = 0;
    for (const char c : name.substr(0, name.find("operator"))) {
        if (c == '<' || c == '(') ++depth;
        if (depth == 0 && c == ' ') bare.clear();
        if (depth == 0 && c != ' ') bare += c;
        if (c == '>' || c == ')') --depth;
    }
    return bare;
}

bool is_others_function(std::string_view name) {
    return name == "_start" ||
           starts_with_any(bare_function_name(name), {"__", "libcudart_static", "std::", "cudart::",
                                                      "thrust::", "cub::", "Kokkos::", "RAJA::"});
}

bool is_vendors_entry(std::string_view name) {
    return std::ranges::any_of(word_list{"cuda", "cublas", "cudnn", "cufft", "curand", "cusolver",
                                         "cusparse", "nccl", "MPI_"},
                               [&](std::string_view prefix) { return is_in_api(name, prefix); });
}

bool is_in_stub_file(const line_in_source& location) {
    return location.file.ends_with(".cudafe1.stub.c");
}

// nvcc turns `kernel<<<…>>>(…)` into a call of a host function with the kernel's name and the
// kernel's line. That function calls a stub, whose name holds the kernel's mangled name.
bool is_kernel_stub(const line_in_source& location) {
    return is_in_stub_file(location) || has_one_of(location.function, {"__device_stub_"});
}

// An optimiser may leave no frame of that host function, so a stub's caller need not be one.
bool is_wrapper_of(const native_frame& stub, const line_in_source& caller) {
    if (stub.is_inlined && is_in_stub_file(stub.location)) return true;
    std::string name = bare_function_name(caller.function);
    name.erase(0, name.rfind(':') + 1);
    const std::string& stub_name = stub.location.function;
    return !name.empty() && (has_one_of(stub_name, {std::to_string(name.size()) + name}) ||
                             has_one_of(stub_name, {"__wrapper__device_stub_" + name}));
}

code_place others_place(const native_frame& frame) {
    const line_in_source& location = frame.location;
    // A stub's file has a random name, and is gone once the program is built.
    if (is_in_stub_file(location)) return {"<nvcc>", 0, location.function, code_origin::library};
    return {recordable_name(last_path_part(location.file.empty() ? frame.binary : location.file)),
            location.line, location.function, code_origin::library};
}

}  // namespace

bool is_users_binary(std::string_view path, std::string_view program, const job_folders& job) {
    const std::string_view name = last_path_part(path);
    if (!path.starts_with('/') || name.starts_with("python") || is_vendors_library(name) ||
        starts_with_any(path, {"/usr/bin/", "/usr/sbin/", "/usr/lib", "/bin/", "/sbin/"}) ||
        has_one_of(path, {"/site-packages/", "/dist-packages/"}))
        return false;
    const std::size_t folder = std::min(path.find("/lib/"), path.find("/lib64/"));
    return !has_one_of(name, {".so"}) || folder == path.npos ||
           is_users_prefix(std::string(path.substr(0, folder + 1)), program, job);
}

std::vector<code_place> recordable_places(const std::vector<native_frame>& stack,
                                          const job_folders& job) {
    const source_names sources(job, job.working);
    std::vector<code_place> places(stack.size());
    // The CUDA runtime is linked into the user's program, and not all of its functions have names.
    // A static Kokkos has helpers outside its namespace too. If the user's code has lines, a frame
    // without one below a library's function is the library's.
    bool is_within_vendors = false;
    bool has_users_line = false;
    for (std::size_t i = stack.size(); i-- > 0;) {
        const native_frame& frame = stack[i];
        const line_in_source& location = frame.location;
        is_within_vendors =
            location.line == 0 && (is_within_vendors || is_vendors_entry(location.function) ||
                                   (has_users_line && is_others_function(location.function)));
        const bool is_generated =
            is_kernel_stub(location) || (i > 0 && is_kernel_stub(stack[i - 1].location) &&
                                         is_wrapper_of(stack[i - 1], location));
        places[i] = others_place(frame);
        if (!frame.is_in_users_binary || is_within_vendors || is_generated ||
            is_others_source(location.file) || is_others_function(location.function))
            continue;
        places[i].origin = code_origin::user;
        has_users_line = has_users_line || location.line > 0;
        if (!location.file.empty()) places[i].file = sources.place_of(location.file, false).file;
    }
    return places;
}

}  // namespace gpumon
