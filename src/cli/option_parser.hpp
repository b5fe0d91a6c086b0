// Declares and parses a command's options. CLI11 does the parsing, in option_parser.cpp alone.
#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace gpumon {

struct usage_error : std::runtime_error {
    using runtime_error::runtime_error;
};

class option_parser {
public:
    using value_reader = std::function<void(const std::string&)>;

    // `names` is "-r,--result". What a reader throws becomes a usage_error that names the option.
    void flag(std::string names, std::string help, bool& given);
    void option(std::string names, std::string value_name, std::string help, value_reader read);

    // `read` gets every value, in order, and not just the last.
    void repeated(std::string names, std::string value_name, std::string help, value_reader read);
    // A value may follow only after '='. Without one, `read` gets `implied`.
    void option_with_default(std::string name, const std::string& value_name, std::string implied,
                             std::string help, value_reader read);

    // Returns the words that are not options. Options may stand anywhere before "--".
    std::vector<std::string> parse(std::span<const std::string> words) const;
    // As `parse`, but the first word that is not an option begins a command, which is left as it
    // is.
    std::vector<std::string> parse_leading(std::span<const std::string> words) const;

    std::string help() const;

private:
    struct entry {
        std::string names;
        std::string value_name;  // empty for a flag
        std::string help;
        value_reader read;
        std::string implied = {};
        bool repeats = false;

        void deliver(const std::string& value) const;
    };
    std::vector<std::string> parse(std::span<const std::string> words, bool stops_at_command) const;

    std::vector<entry> entries_;
};

}  // namespace gpumon
