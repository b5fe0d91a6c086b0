#include "collect/providers/cupti_search.hpp"

#include <glob.h>
#include <unistd.h>
#include <filesystem>

#include <algorithm>
#include <array>

#include "base/text/strings.hpp"

namespace gpumon {
namespace {

constexpr std::array sonames = {"libcupti.so.13", "libcupti.so.12", "libcupti.so.11.8"};

// A relative folder is not trusted, since it depends on where the job runs.
bool holds_program(const std::filesystem::path& folder, const std::string& program) {
    return folder.is_absolute() && access((folder / program).c_str(), X_OK) == 0;
}

// The folders above those on PATH that hold `program`.
std::vector<std::string> prefixes_of(const std::string& program, const environment& variables) {
    std::vector<std::string> prefixes;
    const std::string path = variables.get("PATH").value_or("");
    for (const auto folder : split(path, ':')) {
        if (holds_program(folder, program))
            prefixes.push_back(std::filesystem::path(folder) / "..");
    }
    return prefixes;
}

std::vector<std::string> toolkits(const environment& variables) {
    std::vector<std::string> roots;
    for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"}) {
        if (const auto root = variables.get(name);
            root && std::filesystem::path(*root).is_absolute())
            roots.push_back(*root);
    }
    for (const std::string& root : prefixes_of("nvcc", variables)) roots.push_back(root);
    roots.emplace_back("/usr/local/cuda");
    return roots;
}

void add_matches(std::vector<std::string>& found, const std::string& folder_pattern) {
    for (const char* name : sonames) {
        glob_t matches{};
        if (glob((folder_pattern + '/' + name).c_str(), 0, nullptr, &matches) == 0) {
            found.insert(found.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
        }
        globfree(&matches);
    }
}

}  // namespace

std::vector<std::string> cupti_candidates(const environment& variables) {
    if (const auto chosen = variables.get("GPU_MONITOR_CUPTI"); chosen && !chosen->empty())
        return {*chosen};
    std::vector<std::string> found(sonames.begin(), sonames.end());
    for (const std::string& root : toolkits(variables)) {
        for (const char* folder : {"/lib64", "/extras/CUPTI/lib64", "/lib"})
            add_matches(found, root + folder);
    }
    std::vector<std::string> pythons = prefixes_of("python3", variables);
    if (const auto home = variables.get("HOME")) pythons.push_back(*home + "/.local");
    for (const std::string& prefix : pythons)
        add_matches(found, prefix + "/lib/python3*/*-packages/nvidia/cu*/lib");
    return found;
}

std::optional<std::string> find_toolkit_program(const std::string& name,
                                                const environment& variables) {
    const std::string path = variables.get("PATH").value_or("");
    std::vector<std::string> folders;
    for (const auto folder : split(path, ':')) folders.emplace_back(folder);
    for (const std::string& root : toolkits(variables)) folders.push_back(root + "/bin");
    for (const std::string& folder : folders) {
        if (holds_program(folder, name)) return (std::filesystem::path(folder) / name).string();
    }
    return std::nullopt;
}

}  // namespace gpumon
