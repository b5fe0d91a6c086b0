// The flags of `gpu_monitor doctor` and `gpu_monitor selftest`.
#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "cli/commands.hpp"
#include "commands/check/doctor.hpp"
#include "commands/check/selftest.hpp"
#include "features/doctor/checkup_text.hpp"
#include "features/selftest/loads/known_loads.hpp"

namespace gpumon {
namespace {

std::string load_named(argument value) {
    std::vector<std::string> names;
    for (const auto& [name, purpose] : load_names()) names.push_back(name);
    if (std::count(names.begin(), names.end(), value) == 0)
        throw user_error("'{}' is not a load; choose among {}", value, join(names, ", "));
    return value;
}

}  // namespace

int doctor_command(command_words words) {
    bool as_json = false;
    option_parser parser;
    parser.flag("--json", "print JSON instead of text", as_json);
    if (shows_help(parser, words, "doctor",
                   "Say what this machine can measure. For the rest, give the reason and fix. "
                   "The\nstatus is 1 if no GPU can be recorded."))
        return 0;
    const checkup found = examine_machine();
    print_output(as_json ? json_text(to_json(found), true) + '\n' : checkup_text(found));
    return found.can_record ? 0 : 1;
}

int selftest_command(command_words words) {
    selftest_options options;
    option_parser parser;
    parser.repeated("--load", "NAME",
                    "run only this load, record nothing, and say what readings to expect",
                    [&](argument value) { options.loads.push_back(load_named(value)); });
    parser.option("--duration", "TIME", "of each load (3s)",
                  [&](argument value) { options.duration = parse_duration(value); });
    parser.option("-g,--gpus", "ID", "the GPU (the first that is visible)",
                  [&](argument value) { options.gpu = value; });
    parser.flag("--json", "print JSON instead of text", options.json);
    std::string purpose =
        "Run known loads, and check the GPU's readings of them. The status is 1 if one is\nwrong, "
        "or if the loads cannot run. The loads:\n";
    for (const auto& [name, what] : load_names()) purpose += formatted("\n  {:15}{}", name, what);
    if (shows_help(parser, words, "selftest", purpose.c_str())) return 0;
    return selftest(options) ? 0 : 1;
}

}  // namespace gpumon
