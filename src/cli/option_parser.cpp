#include "cli/option_parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"

namespace gpumon {
namespace {

bool looks_like_option(const std::string& word) {
    return word.size() > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9');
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

std::string option_parser::completed(const std::string& word) const {
    for (const entry& each : entries_) {
        if (each.names == word && !each.implied.empty()) return word + '=' + each.implied;
    }
    return word;
}

const option_parser::entry& option_parser::entry_named(const std::string& name) const {
    for (const entry& each : entries_) {
        const auto names = split(each.names, ',');
        if (std::find(names.begin(), names.end(), name) != names.end()) return each;
    }
    throw usage_error(formatted("there is no option '{}'", name));
}

bool option_parser::needs_next_word(const std::string& word) const {
    if (word.starts_with("--")) {
        const auto equals = word.find('=');
        const bool takes_value = !entry_named(word.substr(0, equals)).value_name.empty();
        if (equals != std::string::npos && (!takes_value || equals + 1 == word.size())) {
            throw usage_error(formatted("{} {}", word.substr(0, equals),
                                        takes_value ? "needs a value" : "takes no value"));
        }
        return takes_value && equals == std::string::npos;
    }
    for (std::size_t i = 1; i < word.size(); ++i) {  // -ri 50, or -ri50
        if (!entry_named({'-', word[i]}).value_name.empty()) return i + 1 == word.size();
    }
    return false;
}

// CLI11's own way of stopping at a command also takes a mistyped option for the command.
std::vector<std::string> option_parser::parse(std::span<const std::string> words,
                                              bool anywhere) const {
    std::vector<std::string> options;
    std::vector<std::string> rest;
    auto word = words.begin();
    for (; word != words.end(); ++word) {
        if (*word == "--") {
            ++word;
            break;
        }
        if (word->size() < 2 || word->front() != '-') {
            if (!anywhere) break;
            rest.push_back(*word);
            continue;
        }
        options.push_back(completed(*word));
        if (!needs_next_word(options.back())) continue;
        if (++word == words.end() || word->empty() || looks_like_option(*word)) {
            throw usage_error(options.back() + " needs a value");
        }
        options.push_back(*word);
    }
    rest.insert(rest.end(), word, words.end());
    apply(std::move(options));
    return rest;
}

void option_parser::apply(std::vector<std::string> options) const {
    CLI::App app;
    app.set_help_flag();
    for (const entry& each : entries_) {
        const auto read = [&each](const std::string& value) {
            try {
                each.read(value);
            } catch (const std::runtime_error& error) {
                throw usage_error(formatted("{}: {}", split(each.names, ',').back(), error.what()));
            }
        };
        if (each.value_name.empty()) {
            app.add_flag_callback(each.names, [read] { read(""); });
        } else {
            app.add_option_function<std::string>(each.names, read)
                ->take_last()
                ->trigger_on_parse(each.repeats);
        }
    }
    std::reverse(options.begin(), options.end());  // as CLI11 wants them
    try {
        app.parse(options);
    } catch (const CLI::Error& error) {
        throw usage_error(error.what());
    }
}

std::vector<std::string> option_parser::parse(std::span<const std::string> words) const {
    return parse(words, true);
}

std::vector<std::string> option_parser::parse_leading(std::span<const std::string> words) const {
    return parse(words, false);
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
