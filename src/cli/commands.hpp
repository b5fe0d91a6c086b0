// The command line's entry points. Each takes the words after its name and returns an exit status.
#pragma once

#include "base/text/units.hpp"
#include "cli/option_parser.hpp"
#include "commands/report/text_summary.hpp"

namespace gpumon {

using argument = const std::string&;
using command_words = std::span<const std::string>;

int record_command(command_words words);
int report_command(command_words words);
int compare_command(command_words words);
int mark_command(command_words words);
int metrics_command(command_words words);
int top_command(command_words words);
int serve_command(command_words words);
int doctor_command(command_words words);
int selftest_command(command_words words);

// The rest are helpers that several commands share.
result_style parse_result_style(const std::string& name);
micros parse_interval(const std::string& milliseconds);
// For a subcommand that takes only options. Parses them, and prints the help if it is asked for.
bool shows_help(option_parser& parser, command_words words, const char* name, const char* purpose);
// Prints `text` and returns the exit status 0. Throws if stdout cannot be written.
int print_output(const std::string& text);

}  // namespace gpumon
