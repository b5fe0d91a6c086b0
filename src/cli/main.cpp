// Picks the subcommand, and is the one place where errors are printed.
#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text/format.hpp"
#include "cli/commands.hpp"
#include "commands/output/console.hpp"
#include "job/launch.hpp"

namespace gpumon {
namespace {

struct command {
    std::string_view name;
    int (*run)(command_words);
    int usage_status = 2;
    int failure_status = 1;
};

// As in timeout(1), 125 stays clear of the statuses that jobs use.
constexpr command recording = {"", record_command, 125, 125};

constexpr std::array<command, 8> subcommands = {{
    {"report", report_command},
    {"metrics", metrics_command},
    {"compare", compare_command},
    {"mark", mark_command},
    {"top", top_command},
    {"serve", serve_command},
    {"doctor", doctor_command},
    {"selftest", selftest_command},
}};

int run(command_words words) {
    const auto* named = std::find_if(subcommands.begin(), subcommands.end(), [&](const command& c) {
        return !words.empty() && words.front() == c.name;
    });
    const bool is_subcommand = named != subcommands.end();
    const command& chosen = is_subcommand ? *named : recording;
    try {
        return chosen.run(words.subspan(is_subcommand ? 1 : 0));
    } catch (const usage_error& error) {
        warn(formatted("{} (see gpu_monitor {}--help)", error.what(),
                       is_subcommand ? words.front() + ' ' : ""));
        return chosen.usage_status;
    } catch (const launch_error& error) {
        warn(error.what());
        return error.exit_status;
    } catch (const std::exception& error) {
        warn(error.what());
        return chosen.failure_status;
    }
}

}  // namespace

bool shows_help(option_parser& parser, command_words words, const char* name, const char* purpose) {
    bool is_wanted = false;
    parser.flag("-h,--help", "show this", is_wanted);
    const auto rest = parser.parse(words);
    if (is_wanted)
        return print_output(formatted("{}\n\nUsage: gpu_monitor {} [OPTIONS]\n\n{}", purpose, name,
                                      parser.help())) == 0;
    if (!rest.empty())
        throw usage_error(formatted(
            "'{}' is not an option; to run a program called {}, put -- before it", rest[0], name));
    return false;
}

int print_output(const std::string& text) {
    if (!print(text)) throw user_error("cannot write to stdout: {}", error_text(errno));
    return 0;
}

}  // namespace gpumon

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
    return gpumon::run(words);
}
