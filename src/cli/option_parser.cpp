#include "cli/option_parser.hpp"

#include <CLI/CLI.hpp>
#include <cctype>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

enum class value_kind : std::uint8_t { none, implied, required };

// A lone "-" is stdin or stdout, and "-5" is a negative number.
bool is_usable_value(const std::string& word) {
    return !word.empty() &&
           (word.size() == 1 || word[0] != '-' || std::isdigit(word[1] & 0xFF) != 0);
}

usage_error unknown_option(const std::string& word) {
    return usage_error{formatted("there is no option '{}'", word)};
}

// `word` is the option as it was typed: "-o", "--output" or "--output=".
usage_error misuse_of(const std::string& word, const char* complaint) {
    return usage_error{formatted("{} {}", split(word, '=').front(), complaint)};
}

// Refuses what CLI11 would let pass: "--strict=no", "--regions=", and the next word as the value in
// "-o -r" or "--output= ./a". `parsed` ends with the word in which CLI11 has just found `value`.
void check_spelling(std::span<const std::string> parsed, const std::string& value,
                    value_kind kind) {
    const std::string& last = parsed.back();
    const bool has_equals = last.starts_with("--") && last.find('=') != std::string::npos;
    if (kind == value_kind::none && has_equals) throw misuse_of(last, "takes no value");
    // CLI11 would read "-r-trace" as "-r --trace".
    if (kind == value_kind::none && last.find('-', 1) == 2) throw unknown_option(last);
    if (kind == value_kind::implied && last.ends_with('=')) throw misuse_of(last, "needs a value");
    if (kind == value_kind::required && last == value) {
        const std::string& name = parsed[parsed.size() - 2];
        if (name.ends_with('=') || !is_usable_value(value)) throw misuse_of(name, "needs a value");
    }
}

// CLI11 leaves unknown options, and the first "--", among the words that are not options. A
// command's own arguments are not checked.
std::vector<std::string> operands_among(std::vector<std::string> words, bool are_a_command) {
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (*word == "--") {
            words.erase(word);
            break;
        }
        if (word->size() > 1 && word->starts_with('-')) throw unknown_option(*word);
        if (are_a_command) break;
    }
    return words;
}

}  // namespace

void option_parser::flag(std::string names, std::string help, bool& given) {
    entries_.push_back(
        {std::move(names), "", std::move(help), [&given](const std::string&) { given = true; }});
}

void option_parser::option(std::string names, std::string value_name, std::string help,
                           value_reader read) {
    entries_.push_back({std::move(names), std::move(value_name), std::move(help), std::move(read)});
}

void option_parser::repeated(std::string names, std::string value_name, std::string help,
                             value_reader read) {
    option(std::move(names), std::move(value_name), std::move(help), std::move(read));
    entries_.back().repeats = true;
}

void option_parser::option_with_default(std::string name, const std::string& value_name,
                                        std::string implied, std::string help, value_reader read) {
    option(std::move(name), "[=" + value_name + ']', std::move(help), std::move(read));
    entries_.back().implied = std::move(implied);
}

void option_parser::entry::deliver(const std::string& value) const {
    try {
        read(value);
    } catch (const std::runtime_error& error) {
        throw usage_error(formatted("{}: {}", split(names, ',').back(), error.what()));
    }
}

std::vector<std::string> option_parser::parse(std::span<const std::string> words,
                                              bool stops_at_command) const {
    // CLI11 takes the words in reverse, and removes each one as it reads it.
    std::vector<std::string> unread(words.rbegin(), words.rend());
    CLI::App app;
    app.set_help_flag();
    app.allow_extras()->prefix_command(stops_at_command);
    std::vector<std::pair<const entry*, const CLI::Option*>> single_valued;
    for (const entry& each : entries_) {
        const value_kind kind = each.value_name.empty() ? value_kind::none
                                : each.implied.empty()  ? value_kind::required
                                                        : value_kind::implied;
        CLI::Option* option = kind == value_kind::required ? app.add_option(each.names)
                              : kind == value_kind::none
                                  ? app.add_flag(each.names)
                                  : app.add_flag(each.names + '{' + each.implied + '}');
        option->trigger_on_parse()->each([&, kind](const std::string& value) {
            check_spelling(words.first(words.size() - unread.size()), value, kind);
            if (each.repeats) each.deliver(value);
        });
        if (!each.repeats) single_valued.emplace_back(&each, option);
    }
    try {
        app.parse(unread);
    } catch (const CLI::ArgumentMismatch&) {
        throw misuse_of(words.back(), "needs a value");
    } catch (const CLI::Error& error) {
        throw usage_error(error.what());
    }
    auto operands = operands_among(app.remaining(), stops_at_command);
    for (const auto& [each, option] : single_valued) {
        if (!option->empty()) each->deliver(option->results().back());
    }
    return operands;
}

std::vector<std::string> option_parser::parse(std::span<const std::string> words) const {
    return parse(words, false);
}

std::vector<std::string> option_parser::parse_leading(std::span<const std::string> words) const {
    return parse(words, true);
}

std::string option_parser::help() const {
    constexpr std::size_t margin = 26;
    std::string out = "Options:\n";
    for (const entry& each : entries_) {
        const auto names = split(each.names, ',');
        const std::string label = formatted("  {}{}{}", join({names.begin(), names.end()}, ", "),
                                            each.implied.empty() ? " " : "", each.value_name);
        std::string text = wrap(each.help, 80, std::string(margin, ' '));
        out +=
            label.size() + 1 < margin ? text.replace(0, label.size(), label) : label + '\n' + text;
    }
    return out;
}

}  // namespace gpumon
