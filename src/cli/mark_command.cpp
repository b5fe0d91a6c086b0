// The flags of `gpu_monitor mark`.
#include "base/text/strings.hpp"
#include "cli/commands.hpp"
#include "commands/mark/mark.hpp"

namespace gpumon {
namespace {

// Puts "--" before the message and joins each region's name to its option, so that text such as
// "--- step 2", "-5 dB" or the name "-O3" is not taken for an option.
std::vector<std::string> with_text_set_apart(command_words words) {
    std::vector<std::string> out;
    auto word = words.begin();
    for (; word != words.end(); ++word) {
        const bool is_long =
            word->size() > 2 && word->starts_with("--") && std::islower((*word)[2] & 0xFF);
        if (!is_long && *word != "-h") break;
        out.push_back(*word);
        if ((*word == "--begin" || *word == "--end") && word + 1 != words.end())
            out.back() += '=' + *++word;
    }
    if (word != words.end() && *word != "--") out.emplace_back("--");
    out.insert(out.end(), word, words.end());
    return out;
}

}  // namespace

int mark_command(command_words words) {
    std::optional<std::string> begin;
    std::optional<std::string> end;
    bool wants_help = false;
    option_parser parser;
    parser.option("--begin", "NAME", "begin a region",
                  [&](const std::string& name) { begin = name; });
    parser.option("--end", "NAME",
                  "end the latest region of this name; with --begin too, the end comes first",
                  [&](const std::string& name) { end = name; });
    parser.flag("-h,--help", "show this", wants_help);
    const auto text = parser.parse_leading(with_text_set_apart(words));
    if (wants_help) {
        return print_output(
            "Send a message or a region's edge from inside a monitored job.\nElsewhere, do "
            "nothing.\n\n"
            "Usage: gpu_monitor mark [--] TEXT... | --begin NAME | --end NAME\n\n" +
            parser.help());
    }
    if (text.empty() == (!begin && !end)) {
        throw usage_error("give either a message's text, or --begin NAME or --end NAME");
    }
    warn_if_channel_is_forbidden();
    if (!text.empty()) mark_message(join(text, " "));
    if (end) mark_end(*end);
    if (begin) mark_begin(*begin);
    return 0;
}

}  // namespace gpumon
