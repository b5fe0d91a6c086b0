// The flags of `gpu_monitor report`.
#include <set>

#include "base/text/format.hpp"
#include "cli/commands.hpp"
#include "cli/rate_options.hpp"
#include "commands/report/report.hpp"

namespace gpumon {

result_style parse_result_style(const std::string& name) {
    if (name == "standard") return result_style::standard;
    if (name == "sections") return result_style::sections;
    throw user_error("'{}' is not a style; choose standard or sections", name);
}

int report_command(command_words words) {
    report_options options;
    bool wants_help = false;
    option_parser parser;
    parser.flag("--json", "print JSON instead of text", options.json);
    parser.option("--html", "FILE", "also write a page with the findings and charts; - is stdout",
                  [&](const std::string& value) { options.html = value; });
    bool hides_source = false;
    parser.flag("--no-source", "leave the lines of your source files out of the page",
                hides_source);
    parser.option("--markdown", "FILE",
                  "also write the findings and tables as Markdown; - is stdout",
                  [&](const std::string& value) { options.markdown = value; });
    parser.option("--perfetto", "FILE", "also write a trace for ui.perfetto.dev; - is stdout",
                  [&](const std::string& value) { options.perfetto = value; });
    parser.option("--folded", "FILE",
                  "also write the sampled stacks for a flame graph; - is stdout",
                  [&](const std::string& value) { options.folded = value; });
    restriction_request& only = options.restriction;
    parser.option("--from", "TIME",
                  "count only the time after this, such as 90, 1.5s or 10m into the run",
                  [&](const std::string& value) { only.from = parse_time(value); });
    parser.option("--to", "TIME", "count only the time before this",
                  [&](const std::string& value) { only.to = parse_time(value); });
    parser.option("--region", "NAME", "count only the time in this region",
                  [&](const std::string& value) { only.region = value; });
    parser.flag("--steady", "count only the loop, without start-up and shutdown", only.steady);
    parser.option(
        "-i,--interval", "MS", "the time between the samples of a log that has no timestamps",
        [&](const std::string& value) { options.hints.interval = parse_interval(value); });
    parser.option("--columns", "LIST",
                  "the fields of an nvidia-smi log that has no header, as given to --query-gpu",
                  [&](const std::string& value) { options.hints.columns = parse_columns(value); });
    declare_rates(parser, options.rates);
    parser.option("--result-style", "NAME", "standard, or sections",
                  [&](const std::string& value) { options.style = parse_result_style(value); });
    parser.flag("-h,--help", "show this", wants_help);
    options.paths = parser.parse(words);
    if (wants_help) {
        return print_output(
            "Say what a recorded job cost and what limited it. FILE (gpu.csv) is our\n"
            "recording, finished or not, the original tool's, a log of nvidia-smi or\n"
            "dcgmi dmon, or a trace of the PyTorch profiler. Any of them may be gzipped.\nSeveral "
            "files, or a folder, are merged as the ranks of one job.\n\n"
            "Usage: gpu_monitor report [OPTIONS] [FILE... | FOLDER]\n\n" +
            parser.help());
    }

    if (only.to && *only.to <= only.from.value_or(micros{}))
        throw usage_error(only.from ? "--to must be later than --from" : "--to must be above zero");
    std::set<std::string> files;
    for (const auto& file : {options.html, options.markdown, options.perfetto, options.folded}) {
        if (file && !files.insert(*file).second)
            throw usage_error("give --html, --markdown, --perfetto and --folded a file each");
    }
    if (options.json && files.contains("-")) throw usage_error("--json needs stdout for itself");
    options.shows_source = !hides_source;
    if (options.paths.empty()) options.paths = {"gpu.csv"};
    options.rates = with_rates_of_environment(options.rates);
    return print_output(report(options));
}

}  // namespace gpumon
