#include "recording/output_name.hpp"

#include <algorithm>

#include "base/text/format.hpp"
#include "recording/launch_context.hpp"

namespace gpumon {
namespace {

std::string as_file_name(std::string text) {
    std::replace(text.begin(), text.end(), '/', '_');
    return text;
}

}  // namespace

std::string pattern_for_launch(std::string pattern, const environment& variables) {
    if (pattern == "-" || pattern.starts_with("/proc/") ||
        (pattern.starts_with("/dev/") && !pattern.starts_with("/dev/shm/")))
        return pattern;
    std::string letters;
    for (std::size_t i = 0; i + 1 < pattern.size(); ++i) {
        if (pattern[i] == '%') letters += pattern[++i];
    }
    const auto has = [&](char letter) { return letters.find(letter) != std::string::npos; };
    const auto launch = launch_context::of(variables);
    std::string added;
    if (launch.may_have_other_ranks && !has('r') && !(has('h') && has('p')))
        added = has('h') ? ".%r" : ".%h.%r";
    if (launch.requeues > 0) added += formatted(".restart{}", launch.requeues);
    return pattern.insert(pattern.size() - (pattern.ends_with(".csv") ? 4 : 0), added);
}

std::string expand_output_pattern(std::string_view pattern, const environment& variables,
                                  const std::string& host, pid_t pid) {
    const auto launch = launch_context::of(variables);
    std::string path;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        if (pattern[i] != '%') {
            path += pattern[i];
            continue;
        }
        switch (++i < pattern.size() ? pattern[i] : '\0') {
            case 'h': path += as_file_name(host); break;
            case 'p': path += std::to_string(pid); break;
            case 'r': path += std::to_string(launch.rank.value_or(0)); break;
            case 'j': path += as_file_name(launch.job_id.value_or("0")); break;
            case 's': path += std::to_string(launch.step.value_or(0)); break;
            case '%': path += '%'; break;
            default:
                throw user_error("-o: in '{}', % must be followed by h, p, r, j, s or %", pattern);
        }
    }
    return path;
}

}  // namespace gpumon
