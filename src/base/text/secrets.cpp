#include "base/text/secrets.hpp"

#include <algorithm>

#include "base/text/strings.hpp"

namespace gpumon {
namespace {

constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

// Each list holds words between spaces.
constexpr std::string_view password_words =
    "password passwd passphrase secret apikey accesskey secretkey authtoken accesstoken "
    "authorization";
constexpr std::string_view secret_key_kinds =
    "api access secret private auth account license encryption signing master app client wandb";
constexpr std::string_view plain_key_kinds = "sort cache primary partition group public label text";
// In machine learning, most tokens are pieces of text.
constexpr std::string_view text_token_kinds =
    "bos eos eod eot pad unk sep cls mask stop start end special image video audio placeholder "
    "prefix max min num per first last next new initializer class by";
// A flag such as --no-password takes no value.
constexpr std::string_view switch_verbs = "no ask prompt skip";
constexpr std::string_view issuer_prefixes =
    "hf_ sk- ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- nvapi-";

bool is_listed(std::string_view word, std::string_view list) {
    return std::ranges::count(split(list, ' '), word) > 0;
}

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }

// Splits "--api-key", "API_KEY" or "apiKey" into "api" and "key".
std::vector<std::string> words_of_name(std::string_view name) {
    std::vector<std::string> words(1);
    char previous = 0;
    for (const char c : name) {
        const bool is_separator = c == '-' || c == '_' || c == '.';
        if (is_separator || (is_capital(c) && is_small_letter(previous))) words.emplace_back();
        if (!is_separator) words.back() += lower_case({&c, 1});
        previous = c;
    }
    std::erase(words, "");
    return words;
}

// A name's last word says what it holds, so --tokenizer and --password-file are not secret.
bool is_secret_setting(std::string_view name, std::string_view value) {
    const std::vector<std::string> words = words_of_name(name);
    if (words.empty() || value.empty() || is_listed(words[0], switch_verbs)) return false;
    if (value.size() <= 5 && is_listed(lower_case(value), "true false none")) return false;
    const std::string& last = words.back();
    const std::string kind = words.size() > 1 ? words[words.size() - 2] : "";
    const bool is_variable = !kind.empty() && std::ranges::none_of(name, is_small_letter);
    if (last == "token") return !is_listed(kind, text_token_kinds) && !parse_number<int>(value);
    if (last == "key")
        return is_listed(kind, secret_key_kinds) ||
               (is_variable && !is_listed(kind, plain_key_kinds));
    if (is_listed(last, "pass pwd pat")) return is_variable && !parse_number<std::int8_t>(value);
    return is_listed(last, password_words) || last.ends_with("password") ||
           (last == "signature" && is_listed(kind, "amz goog"));
}

// Issued tokens end in a long random part, which sets them apart from names such as hf_model_dir.
bool is_issued_token(std::string_view word) {
    constexpr std::size_t min_size = 24;
    return word.size() >= min_size && word.find('.') == std::string_view::npos &&
           std::ranges::any_of(split(issuer_prefixes, ' '), [&](std::string_view prefix) {
               if (!word.starts_with(prefix)) return false;
               const std::string_view rest = word.substr(prefix.size());
               return std::ranges::any_of(rest, is_capital) &&
                      (prefix != "hf_" || rest.find_first_of("_-") == std::string_view::npos);
           });
}

// A part of a text. It is empty where a search found nothing.
struct text_range {
    std::size_t begin = 0;
    std::size_t end = 0;
};

// Returns the password in the "://user:password@host" that `rest` starts with.
text_range url_password_in(std::string_view rest) {
    if (!rest.starts_with("://")) return {};
    const std::string_view authority = rest.substr(0, rest.find_first_of("/ \t\n\"'", 3));
    const std::size_t colon = authority.find(':', 3);
    const std::size_t at = authority.rfind('@');
    return at != std::string_view::npos && colon < at ? text_range{colon + 1, at} : text_range{};
}

// Returns the value that starts at `from`, without its quotes.
text_range value_at(std::string_view text, std::size_t from) {
    for (const std::string_view quote : {"\"", "'", "\\\""}) {
        if (!text.substr(from).starts_with(quote)) continue;
        const std::size_t begin = from + quote.size();
        std::size_t end = text.find(quote, begin);
        while (quote == "\"" && end != std::string_view::npos && text[end - 1] == '\\')
            end = text.find(quote, end + 1);
        return {begin, std::min(end, text.size())};
    }
    std::size_t end = from;
    while (end < text.size() &&
           std::string_view(" \t\n;&|<>()\"'`").find(text[end]) == std::string_view::npos)
        end += text[end] == '\\' ? 2U : 1U;
    return {from, std::min(end, text.size())};
}

// Returns the value that `rest` gives to the name before it, in the forms NAME=VALUE, --NAME VALUE,
// "NAME": VALUE, and a header's NAME: VALUE.
text_range value_after(std::string_view name, std::string_view rest) {
    if (rest.starts_with('=')) return value_at(rest, 1);
    for (const std::string_view separator : {"\":", "\\\":", "':", ": ", " "}) {
        if (!rest.starts_with(separator)) continue;
        std::size_t from = std::min(rest.find_first_not_of(' ', separator.size()), rest.size());
        if (separator == " " && (!name.starts_with('-') || rest.substr(from).starts_with('-')))
            break;
        for (const std::string_view scheme : {"bearer ", "basic ", "token "}) {
            if (lower_case(rest.substr(from, scheme.size())) == scheme) from += scheme.size();
        }
        return value_at(rest, from);
    }
    return {};
}

// Returns the secret in `rest`, which is the text that follows `name`.
text_range secret_after(std::string_view name, std::string_view rest) {
    text_range found = url_password_in(rest);
    // The name is judged alone first, so that a long text is not searched again at every name.
    if (found.end == 0 && is_secret_setting(name, secret_mask)) {
        found = value_after(name, rest);
        if (!is_secret_setting(name, rest.substr(found.begin, found.end - found.begin))) return {};
    }
    // $NAME only refers to a secret.
    const std::string_view value = rest.substr(found.begin);
    const bool is_reference =
        value.starts_with('$') && !rest.substr(0, found.begin).ends_with('\'');
    return is_reference || value.starts_with(secret_mask) ? text_range{} : found;
}

// Whether `word` is the -c, -lc or -ec of a shell, so that the next argument is a command line.
bool introduces_script(std::string_view word) {
    return word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
}

}  // namespace

std::string masked_value(std::string_view name, std::string_view value) {
    return is_secret_setting(name, value) ? std::string(secret_mask) : masked_text(value);
}

std::string masked_text(std::string_view text) {
    std::string out;
    while (!text.empty()) {
        const std::string_view name = text.substr(0, text.find_first_not_of(name_characters));
        if (name.empty()) {
            out += text[0];
            text.remove_prefix(1);
            continue;
        }
        out += is_issued_token(name) ? secret_mask : name;
        text.remove_prefix(name.size());
        if (const text_range secret = secret_after(name, text); secret.begin < secret.end) {
            out.append(text.substr(0, secret.begin)).append(secret_mask);
            text.remove_prefix(secret.end);
        }
    }
    return out;
}

std::vector<std::string> masked_arguments(const std::vector<std::string>& words) {
    std::vector<std::string> out;
    std::string_view previous;
    for (const std::string_view word : words) {
        const std::string_view name = word.substr(0, word.find_first_not_of(name_characters));
        const bool follows_flag =
            previous.starts_with('-') && !word.starts_with('-') &&
            previous.find_first_not_of(name_characters) == std::string_view::npos;
        if (follows_flag && is_secret_setting(previous, word)) {
            out.emplace_back(secret_mask);
        } else if (word.substr(name.size()).starts_with('=') && !introduces_script(previous)) {
            out.push_back(std::string(name) + '=' +
                          masked_value(name, word.substr(name.size() + 1)));
        } else {
            out.push_back(masked_text(word));
        }
        previous = word;
    }
    return out;
}

}  // namespace gpumon
