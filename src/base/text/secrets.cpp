#include "base/text/secrets.hpp"

#include <algorithm>
#include <cstdint>

#include "base/text/strings.hpp"

namespace gpumon {
namespace {

constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

// Each list holds words between spaces.
constexpr std::string_view password_words = "password passwd passphrase secret authorization";
// These words also name harmless things, such as a piece of text or a column to sort by.
constexpr std::string_view ambiguous_words = "key token pass pwd pat sig signature auth bearer";
// An ambiguous word is unmistakable after one of these, as in API_KEY or HFTOKEN.
constexpr std::string_view credential_qualifiers =
    "api access secret private auth account license encryption signing master app client session "
    "refresh db mysql hf hub huggingface wandb openai anthropic github gh gitlab ngc amz goog";
// A variable such as SLACK_TOKEN holds a credential, unless it names one of these tokens of a text.
constexpr std::string_view text_tokens = "pad bos eos sos unk sep cls mask start end stop special";
// A flag such as --no-password or --use-auth-token is often a switch, which takes no value.
constexpr std::string_view switch_verbs = "no ask prompt skip use with";
constexpr std::string_view issuer_prefixes =
    "hf_ sk- ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- nvapi-";

bool is_listed(std::string_view word, std::string_view list) {
    return std::ranges::count(split(list, ' '), word) > 0;
}

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }
bool is_letter_or_digit(char c) { return is_capital(c) || is_small_letter(c) || is_digit(c); }

std::string_view leading_name(std::string_view text) {
    return text.substr(0, text.find_first_not_of(name_characters));
}

// Splits "--api-key", "API_KEY_2" or "apiKey" into "api" and "key".
std::vector<std::string> words_of_name(std::string_view name) {
    std::vector<std::string> words(1);
    char previous = 0;
    for (const char c : name) {
        const bool is_separator = !is_capital(c) && !is_small_letter(c);
        if (is_separator || (is_capital(c) && is_small_letter(previous))) words.emplace_back();
        if (!is_separator) words.back() += lower_case({&c, 1});
        previous = c;
    }
    std::erase(words, "");
    return words;
}

enum class name_kind : std::uint8_t { harmless, ambiguous, unmistakable };

// A name's last word says what it holds, so --tokenizer and --password-file are harmless.
name_kind kind_of_name(std::string_view name) {
    std::vector<std::string> words = words_of_name(name);
    if (words.size() > 1 && words.back() == "base") words.pop_back();  // as in SECRET_KEY_BASE
    if (words.empty()) return name_kind::harmless;
    const name_kind strongest = name.starts_with('-') && is_listed(words[0], switch_verbs)
                                    ? name_kind::ambiguous
                                    : name_kind::unmistakable;
    std::string_view last = words.back();
    if (last == "token" && words.size() == 1) return strongest;
    if (name.ends_with("_TOKEN") && words.size() > 1 && !is_listed(words.end()[-2], text_tokens))
        return strongest;
    if (last.ends_with('s') && !last.ends_with("ss")) last.remove_suffix(1);
    for (const std::string_view word : split(password_words, ' ')) {
        if (last.ends_with(word)) return strongest;
    }
    for (const std::string_view word : split(ambiguous_words, ' ')) {
        if (!last.ends_with(word)) continue;
        std::string_view qualifier = last.substr(0, last.size() - word.size());
        if (qualifier.empty() && words.size() > 1) qualifier = words[words.size() - 2];
        return is_listed(qualifier, credential_qualifiers) ? strongest : name_kind::ambiguous;
    }
    return name_kind::harmless;
}

bool looks_like_path(std::string_view value) {
    const std::size_t dot = value.rfind('.');
    return value.starts_with('/') || value.starts_with("./") || value.starts_with('~') ||
           (dot != std::string_view::npos &&
            std::ranges::all_of(value.substr(dot + 1), is_small_letter));
}

// Generated text has a long unbroken run of letters and digits, or often changes between the two.
// A name that a person chose, such as Llama-3-8B-Instruct, does neither.
bool looks_like_credential(std::string_view value) {
    constexpr std::size_t min_size = 16;
    constexpr int min_changes = 6;
    if (value.size() < min_size || looks_like_path(value)) return false;
    int changes = 0;
    int changes_in_run = 0;
    std::size_t run = 0;
    char previous = 0;
    for (const char c : value) {
        run = is_letter_or_digit(c) ? run + 1 : 0;
        if (run <= 1) {
            changes_in_run = 0;
        } else if (is_digit(c) != is_digit(previous)) {
            ++changes;
            ++changes_in_run;
        }
        if (changes >= min_changes || (run >= min_size && changes_in_run > 0)) return true;
        previous = c;
    }
    return false;
}

bool is_secret_setting(std::string_view name, std::string_view value) {
    constexpr std::size_t max_token_id_digits = 6;
    const name_kind kind = kind_of_name(name);
    if (kind != name_kind::unmistakable)
        return kind == name_kind::ambiguous && looks_like_credential(value);
    const bool is_token_id = lower_case(name).ends_with("token") &&
                             value.size() <= max_token_id_digits && parse_number<int>(value);
    return !value.empty() && !is_token_id && !is_listed(lower_case(value), "true false none");
}

// Issued tokens end in a long random part, which sets them apart from names such as hf_model_dir.
bool is_issued_token(std::string_view word) {
    constexpr std::size_t min_size = 24;
    if (word.ends_with('.')) word.remove_suffix(1);     // The token may end a sentence.
    if (word.size() == 20 && word.starts_with("AKIA"))  // an AWS access key
        return std::ranges::all_of(word, [](char c) { return is_capital(c) || is_digit(c); });
    if (word.size() < min_size) return false;
    const auto dots = std::ranges::count(word, '.');
    if (word.starts_with("eyJ")) return dots == 2;  // a JSON Web Token
    return dots == 0 &&
           std::ranges::any_of(split(issuer_prefixes, ' '), [&](std::string_view prefix) {
               if (!word.starts_with(prefix)) return false;
               const std::string_view rest = word.substr(prefix.size());
               return (std::ranges::any_of(rest, is_capital) || looks_like_credential(rest)) &&
                      (prefix != "hf_" || rest.find_first_of("_-") == std::string_view::npos);
           });
}

// A part of a text. It is empty where a search found nothing.
struct text_range {
    std::size_t begin = 0;
    std::size_t end = 0;

    bool empty() const { return begin >= end; }
    std::string_view of(std::string_view text) const { return text.substr(begin, end - begin); }
};

// Follows the words of a command, for the two programs that take a secret under no telling name:
// `curl -u USER:PASSWORD` and `wandb login KEY`.
class program_context {
public:
    void add(std::string_view word) {
        const std::string_view program = word.substr(word.rfind('/') + 1);
        is_curl_ = is_curl_ || program == "curl";
        is_login_ = is_login_ || (previous_ == "wandb" && word == "login");
        previous_ = program;
    }

    bool expects_secret() const { return expects_user() || is_login_; }

    // Returns the secret part of the word that comes next.
    text_range secret_in(std::string_view word) const {
        const std::size_t colon = word.find(':');
        if (colon != std::string_view::npos)
            return expects_user() ? text_range{colon + 1, word.size()} : text_range{};
        const bool is_key = is_login_ && !word.starts_with('-') &&
                            (previous_ == "login" || looks_like_credential(word));
        return {0, is_key ? word.size() : 0};
    }

private:
    bool expects_user() const { return is_curl_ && is_listed(previous_, "-u --user --proxy-user"); }

    std::string_view previous_;
    bool is_curl_ = false;
    bool is_login_ = false;
};

// Returns the secret in the "://user:password@host" that `rest` starts with. Over HTTP, a user
// without a password is a token.
text_range url_secret_in(std::string_view scheme, std::string_view rest) {
    constexpr std::size_t begin = std::string_view("://").size();
    const std::string_view authority = rest.substr(0, rest.find_first_of("/ \t\n\"'", begin));
    const std::size_t at = authority.rfind('@');
    if (at == std::string_view::npos) return {};
    const std::size_t user_end = std::min(authority.find(':', begin), at);
    const std::string_view user = text_range{begin, user_end}.of(rest);
    if (is_issued_token(user) || looks_like_credential(user)) return {begin, at};
    if (user_end + 1 < at) return {user_end + 1, at};
    return scheme.starts_with("http") ? text_range{begin, at} : text_range{};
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

// Returns the string that a line of code assigns, as in NAME = "VALUE" or environ["NAME"]="VALUE".
text_range assigned_string(std::string_view rest) {
    std::size_t at = 0;
    for (const std::string_view subscript_end : {"\"]", "']", "\\\"]"}) {
        if (rest.starts_with(subscript_end)) at = subscript_end.size();
    }
    at = rest.find_first_not_of(' ', at);
    // In a shell's NAME= "word", the value is empty.
    if (at == 0 || at == std::string_view::npos || rest[at] != '=') return {};
    at = std::min(rest.find_first_not_of(' ', at + 1), rest.size());
    const text_range value = value_at(rest, at);
    const bool is_quoted = value.begin > at;
    return is_quoted ? value : text_range{};
}

// Returns the value that `rest` gives to the name before it, in the forms NAME=VALUE, --NAME VALUE,
// "NAME": VALUE, a header's NAME: VALUE, and an assignment in code.
text_range value_after(std::string_view name, std::string_view rest) {
    if (const text_range value = assigned_string(rest); !value.empty()) return value;
    if (rest.starts_with('=')) return value_at(rest, 1);
    // These are a mount's NAME:/path, a scope's NAME::member, and a shell's ${NAME:-default}.
    if (is_listed(rest.substr(0, 2), ":/ :: :- :? :+ :=")) return {};
    for (const std::string_view separator : {"\":", "\\\":", "':", ":", " "}) {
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

// Returns the size of the first value in a list of settings, such as the "x" of "x,LR=3".
std::size_t first_item_size(std::string_view list) {
    for (std::size_t comma = list.find(','); comma != std::string_view::npos;
         comma = list.find(',', comma + 1)) {
        const std::size_t name_size = leading_name(list.substr(comma + 1)).size();
        if (name_size > 0 && list.substr(comma + 1 + name_size).starts_with('=')) return comma;
    }
    return list.size();
}

// Returns the secret in `rest`, which is the text that follows `name`. The character `before` the
// name tells whether the name is in a list of settings or in a URL's query.
text_range secret_after(char before, std::string_view name, std::string_view rest,
                        const program_context& context) {
    if (rest.starts_with("://")) return url_secret_in(name, rest);
    if (context.expects_secret() && (rest.starts_with(' ') || rest.starts_with('='))) {
        const text_range word =
            value_at(rest, std::min(rest.find_first_not_of(' ', 1), rest.size()));
        if (const text_range part = context.secret_in(word.of(rest)); !part.empty())
            return {word.begin + part.begin, word.begin + part.end};
    }
    // The name is judged alone first, so that a long text is not searched again at every name.
    if (kind_of_name(name) == name_kind::harmless) return {};
    text_range value = value_after(name, rest);
    if (before == ',' || before == '=') value.end = value.begin + first_item_size(value.of(rest));
    const bool is_in_query = (before == '?' || before == '&') && is_listed(name, ambiguous_words);
    return is_in_query || is_secret_setting(name, value.of(rest)) ? value : text_range{};
}

// Whether the value is already masked, or is a $NAME that only refers to a secret.
bool needs_no_mask(std::string_view text, text_range value) {
    return value.of(text).starts_with(secret_mask) ||
           (value.of(text).starts_with('$') && !text.substr(0, value.begin).ends_with('\''));
}

// Returns the secrets' places, in order.
std::vector<text_range> secret_ranges(std::string_view text) {
    std::vector<text_range> found;
    program_context context;
    for (std::size_t at = 0; at < text.size();) {
        const std::string_view name = leading_name(text.substr(at));
        if (name.empty()) {
            if (is_listed(text.substr(at, 1), "; | \n") || text.substr(at).starts_with("&&"))
                context = {};
            ++at;
            continue;
        }
        const char before = at > 0 ? text[at - 1] : ' ';
        if (is_issued_token(name)) found.push_back({at, at + name.size()});
        at += name.size();
        context.add(name);
        const std::string_view rest = text.substr(at);
        const text_range secret = secret_after(before, name, rest, context);
        if (secret.empty() || needs_no_mask(rest, secret)) continue;
        found.push_back({at + secret.begin, at + secret.end});
        at += secret.end;
    }
    return found;
}

std::string with_masks(std::string_view text, const std::vector<text_range>& secrets) {
    std::string out;
    std::size_t copied = 0;
    for (const text_range secret : secrets) {
        if (secret.begin >= copied)
            out.append(text_range{copied, secret.begin}.of(text)).append(secret_mask);
        copied = std::max(copied, secret.end);
    }
    return out.append(text.substr(copied));
}

// Whether `word` is the -c, -lc or -ec of a shell, so that the next argument is a command line.
bool introduces_script(std::string_view word) {
    return word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
}

}  // namespace

bool may_name_secret(std::string_view name) {
    return leading_name(name) == name && kind_of_name(name) != name_kind::harmless;
}

std::string masked_value(std::string_view name, std::string_view value) {
    if (is_secret_setting(name, value)) return std::string(secret_mask);
    // The sign marks a first setting as part of a list, as in --export=HF_TOKEN=x,LR=3.
    return masked_text('=' + std::string(value)).substr(1);
}

std::string masked_text(std::string_view text) { return with_masks(text, secret_ranges(text)); }

std::vector<std::string> masked_arguments(const std::vector<std::string>& words) {
    std::vector<std::string> out;
    std::string_view previous;
    program_context context;
    for (const std::string_view word : words) {
        const std::string_view name = leading_name(word);
        const bool follows_flag = previous.starts_with('-') && !word.starts_with('-') &&
                                  leading_name(previous) == previous;
        if (const text_range secret = context.secret_in(word); !secret.empty()) {
            out.push_back(with_masks(word, {secret}));
        } else if (follows_flag && is_secret_setting(previous, word)) {
            out.emplace_back(secret_mask);
        } else if (word.substr(name.size()).starts_with('=') && !introduces_script(previous)) {
            out.push_back(std::string(name) + '=' +
                          masked_value(name, word.substr(name.size() + 1)));
        } else {
            out.push_back(masked_text(word));
        }
        context.add(word);
        previous = word;
    }
    return out;
}

void known_secrets::add_text(std::string_view text) {
    for (const text_range secret : secret_ranges(text)) values_.emplace(secret.of(text));
}

void known_secrets::add_setting(std::string_view name, std::string_view value) {
    if (is_secret_setting(name, value)) values_.emplace(value);
    add_text(value);
}

std::string known_secrets::masked(std::string_view text) const {
    // A shorter value is masked only as a whole word, since it may be a part of any other.
    constexpr std::size_t min_size_within_word = 4;
    std::vector<text_range> found = secret_ranges(text);
    for (const std::string& value : values_) {
        for (std::size_t at = text.find(value); at != std::string_view::npos;
             at = text.find(value, at + value.size())) {
            const std::size_t end = at + value.size();
            const bool is_within_word = (at > 0 && is_letter_or_digit(text[at - 1])) ||
                                        (end < text.size() && is_letter_or_digit(text[end]));
            if (value.size() >= min_size_within_word || !is_within_word) found.push_back({at, end});
        }
    }
    std::ranges::sort(found, {}, &text_range::begin);
    return with_masks(text, found);
}

}  // namespace gpumon
