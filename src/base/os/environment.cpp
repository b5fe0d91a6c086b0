#include "base/os/environment.hpp"

#include <unistd.h>
#include <filesystem>

#include <array>

#include "base/os/fd.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

void add_entry(environment& to, std::string_view entry) {
    const auto equals = entry.find('=');
    if (equals == std::string_view::npos) return;
    to.variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
}

}  // namespace

environment environment::current() {
    environment result;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        add_entry(result, *entry);
    }
    return result;
}

environment environment::of_process(pid_t pid) {
    environment result;
    const std::string block = read_file(formatted("/proc/{}/environ", pid)).value_or("");
    for (const auto entry : split(block, '\0')) add_entry(result, entry);
    return result;
}

std::optional<std::string> environment::get(const std::string& name) const {
    const auto found = variables.find(name);
    if (found == variables.end()) return std::nullopt;
    return found->second;
}

std::string own_program() {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

std::string host_name() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

}  // namespace gpumon
