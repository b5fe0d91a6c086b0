// The flags of `gpu_monitor compare`, which are hyperfine's where it has them.
#include <algorithm>
#include <set>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "cli/commands.hpp"
#include "commands/compare/compare.hpp"
#include "features/compare/exports.hpp"

namespace gpumon {
namespace {

constexpr const char* compare_synopsis =
    R"(Run commands in turn, and say which is better, by how much, and why.

Usage: gpu_monitor compare [OPTIONS] 'COMMAND A' 'COMMAND B' ...

)";

constexpr const char* compare_closing = R"(
The exit status is 1 if a command failed or is a regression; 2 is bad usage.

Examples:
  gpu_monitor compare -w 1 --trace ./cuda_build ./sycl_build
  gpu_monitor compare -r 3 --explain 'python before.py' 'python after.py'
  gpu_monitor compare -r 3 --timeout 5m --env FUSE=0,1 -L n 1,2 'ctest -j {n}'
  gpu_monitor compare --baseline main.json --fail-above 5% ./benchmark
)";

// The limits as the user gave them, before they are checked against each other.
struct limits {
    std::optional<int> runs;
    std::optional<int> min_runs;
    std::optional<int> max_runs;
    int max_cells = 1000;
};

int count_in(argument value, int min_count) {
    const auto number = parse_number<int>(value);
    if (!number || *number < min_count)
        throw user_error("'{}' is not a whole number, {} or more", value, min_count);
    return *number;
}

double percentage_in(argument value) {
    const auto number =
        parse_number<double>(value.ends_with('%') ? value.substr(0, value.size() - 1) : value);
    // Without the sign, 0.05 could be meant as 5%.
    if (!number || !(*number >= 0 && *number < 1e6) ||
        (!value.ends_with('%') && *number > 0 && *number < 1)) {
        throw user_error("'{}' is not a percentage such as 5%", value);
    }
    return *number / 100;
}

// "NAME=a,b", in which "\," is a comma and "\\" a backslash.
axis axis_in(argument value, bool is_variable) {
    const auto equals = value.find('=');
    if (equals == 0 || equals == std::string::npos)
        throw user_error("'{}' is not {}", value,
                         is_variable ? "NAME=v1,v2" : "a name and its values");
    axis made{value.substr(0, equals), {""}, is_variable};
    for (std::size_t i = equals + 1; i < value.size(); ++i) {
        const bool is_escape = value[i] == '\\' && (value[i + 1] == ',' || value[i + 1] == '\\');
        if (value[i] == ',') {
            made.values.emplace_back();
        } else {
            made.values.back() += value[is_escape ? ++i : i];
        }
    }
    return made;
}

std::string comparison_json(const comparison& result) {
    return json_text(to_json(result), true) + '\n';
}

void declare_runs(option_parser& parser, compare_options& to, limits& given) {
    parser.option("-w,--warmup", "N", "runs of each that are not timed (0)",
                  [&](argument value) { to.warmups = count_in(value, 0); });
    parser.option("-r,--runs", "N", "time each exactly this often",
                  [&](argument value) { given.runs = count_in(value, 1); });
    parser.option("-m,--min-runs", "N", "otherwise at least this often (10)",
                  [&](argument value) { given.min_runs = count_in(value, 1); });
    parser.option("-M,--max-runs", "N", "and at most this often (1000)",
                  [&](argument value) { given.max_runs = count_in(value, 1); });
    parser.option("--precision", "PERCENT",
                  "between those, stop when the ratios of time are known this well (1%)",
                  [&](argument value) { to.rule.precision = percentage_in(value); });
    parser.option("--time-budget", "TIME", "or after this long (1m)",
                  [&](argument value) { to.rule.budget_s = to_seconds(parse_duration(value)); });
    parser.option("--seed", "N", "for the order of the runs",
                  [&](argument value) { to.seed = count_in(value, 0); });
    parser.option("--timeout", "TIME", "end a run that takes longer",
                  [&](argument value) { to.runs.timeout = parse_duration(value); });
    parser.option("-g,--gpus", "IDS", "the GPUs to measure (those that the command can see)",
                  [&](argument value) { to.runs.gpus = value; });
    parser.flag("-i,--ignore-failure", "time runs that fail too, and do not exit 1 for them",
                to.ignores_failure);
    parser.flag("--show-output", "pass the commands' output on", to.runs.shows_output);
    parser.flag("--explain", "compare the steady step, its kernels' classes and its lines",
                to.runs.explains);
    parser.flag("--trace", "compare the kernels, in two more runs of each", to.traces);
    parser.flag("--regions", "also compare NVTX ranges and Kokkos regions", to.runs.annotations);
    parser.flag("--gpu-core", "name the kernel behind a GPU fault", to.runs.gpu_core);
    parser.repeated("--figure", "NAME=REGEX",
                    "also compare a number in the output: the last match's first group",
                    [&](argument value) { to.runs.figures.push_back(figure::parse(value)); });
}

void declare_cells(option_parser& parser, matrix& to, limits& given) {
    parser.repeated("-L,--parameter-list", "NAME V1,V2", "run with each value in place of {NAME}",
                    [&](argument value) { to.axes.push_back(axis_in(value, false)); });
    parser.repeated("--env", "NAME=V1,V2",
                    "run with each value of this variable; an empty one unsets it",
                    [&](argument value) { to.axes.push_back(axis_in(value, true)); });
    parser.repeated("-s,--setup", "COMMAND",
                    "run once for each cell (a command with one value of each list), before all "
                    "runs: the place to build",
                    [&](argument value) { to.setups.push_back(value); });
    parser.repeated("-p,--prepare", "COMMAND",
                    "run before each run; give one, or one for each command",
                    [&](argument value) { to.prepares.push_back(value); });
    parser.repeated("-n,--command-name", "NAME", "what to call each command",
                    [&](argument value) { to.names.push_back(value); });
    parser.option("--max-cells", "N", "refuse more combinations than this (1000)",
                  [&](argument value) { given.max_cells = count_in(value, 1); });
}

void declare_results(option_parser& parser, compare_options& to) {
    const auto declare_export = [&](const char* name, const char* help,
                                    std::string (*render)(const comparison&)) {
        parser.option(name, "FILE", help, [&to, render](argument value) {
            to.exports.push_back({value, render});
        });
    };
    declare_export("--export-json", "write it all, with hyperfine's keys; - is stdout",
                   comparison_json);
    declare_export("--export-csv", "write a line for each cell", comparison_csv);
    declare_export("--export-markdown", "write it for a bug report", comparison_markdown);
    declare_export("--export-html", "write it as a page", comparison_html);
    parser.flag("--no-source", "leave the lines of your source files out of the page",
                to.runs.hides_source);
    parser.option("--baseline", "FILE", "also compare with an earlier --export-json",
                  [&](argument value) { to.baseline = value; });
    parser.option("--fail-above", "PERCENT",
                  "exit 1 if time, step or energy is surely worse than the baseline's by more",
                  [&](argument value) { to.tolerance = percentage_in(value); });
}

// Rewrites "-L NAME VALUES" as one word. No other option takes two, and its values often look like
// options.
std::vector<std::string> with_lists_joined(command_words words) {
    std::vector<std::string> out;
    auto at = words.begin();
    for (; at != words.end() && *at != "--"; ++at) {
        const bool is_list = *at == "-L" || *at == "--parameter-list";
        if (is_list && (words.end() - at < 3 || at[1].find('=') != std::string::npos))
            throw usage_error(*at + " needs a name and then its values, as in -L n 1,2,4");
        out.push_back(is_list ? formatted("--parameter-list={}={}", at[1], at[2]) : *at);
        if (is_list) at += 2;
    }
    out.insert(out.end(), at, words.end());
    return out;
}

void settle_rounds(stopping_rule& rule, const limits& given) {
    if (given.runs && (given.min_runs || given.max_runs))
        throw usage_error("give either --runs, or --min-runs and --max-runs");
    if (given.min_runs && given.max_runs && *given.min_runs > *given.max_runs)
        throw usage_error("--min-runs is more than --max-runs");
    rule.max_rounds = given.runs.value_or(
        given.max_runs.value_or(std::max(rule.max_rounds, given.min_runs.value_or(0))));
    rule.min_rounds =
        given.runs.value_or(given.min_runs.value_or(std::min(rule.min_rounds, rule.max_rounds)));
}

void check(const compare_options& options, const limits& given) {
    const matrix& span = options.span;
    if (span.commands.empty()) throw usage_error("give the commands to compare, each in quotes");
    if (std::count(span.commands.begin(), span.commands.end(), "") > 0)
        throw usage_error("a command is empty");
    if (span.size() > given.max_cells)
        throw usage_error(
            formatted("that makes {:.0f} cells; if you mean it, raise --max-cells from {}",
                      span.size(), given.max_cells));
    for (const auto& [flag, hooks] :
         {std::pair{"--setup", &span.setups}, {"--prepare", &span.prepares}}) {
        if (hooks->size() > 1 && hooks->size() != span.commands.size())
            throw usage_error(formatted("give {} once, or once for each command", flag));
    }
    if (span.names.size() > span.commands.size() &&
        static_cast<double>(span.names.size()) != span.size())
        throw usage_error("give --command-name once for each command, or for each cell");
    if (options.runs.explains && options.runs.gpu_core)
        throw usage_error("--gpu-core turns off the tracing that --explain needs; give only one");
    if (options.tolerance && !options.baseline) throw usage_error("--fail-above needs --baseline");
    if (options.tolerance && options.rule.max_rounds < 2)
        throw usage_error("--fail-above needs two runs or more");
    std::set<std::string> seen;
    const auto check_once = [&](const char* kind, argument name) {
        if (!seen.insert(kind + name).second)
            throw usage_error(formatted("the {} '{}' is given twice", kind, name));
    };
    for (const axis& each : span.axes) check_once("setting", each.name);
    for (const figure& each : options.runs.figures) check_once("figure", each.name);
    for (const export_target& each : options.exports) check_once("file", each.path);
}

}  // namespace

int compare_command(command_words words) {
    compare_options options;
    limits given;
    bool wants_help = false;
    option_parser parser;
    declare_runs(parser, options, given);
    declare_cells(parser, options.span, given);
    declare_results(parser, options);
    parser.flag("-h,--help", "show this", wants_help);
    options.span.commands = parser.parse(with_lists_joined(words));
    if (wants_help) return print_output(compare_synopsis + parser.help() + compare_closing);
    settle_rounds(options.rule, given);
    check(options, given);
    return compare(options);
}

}  // namespace gpumon
