// The flags of `gpu_monitor metrics`.
#include "cli/commands.hpp"
#include "commands/check/survey.hpp"

namespace gpumon {

int metrics_command(command_words words) {
    bool as_json = false;

    option_parser parser;
    parser.flag("--json", "print JSON instead of text", as_json);
    if (shows_help(parser, words, "metrics",
                   "List each metric with its unit, meaning and DCGM name, and if it works here."))
        return 0;
    return print_output(list_metrics(as_json));
}

}  // namespace gpumon
