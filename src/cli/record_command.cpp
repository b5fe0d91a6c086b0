// The flags of `gpu_monitor COMMAND`.
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "base/version.hpp"
#include "cli/commands.hpp"
#include "cli/rate_options.hpp"
#include "commands/check/survey.hpp"
#include "commands/record/record.hpp"

namespace gpumon {
namespace {

constexpr const char* synopsis =
    R"(time for GPUs: what a command costs on the GPU, and what limits it.

  gpu_monitor -r python train.py         what it cost, and which line held it up
  gpu_monitor --explain python train.py  where each step's time goes, and why
  gpu_monitor --memory python train.py   what holds memory, and why it ran out

Usage:
  gpu_monitor [OPTIONS] [--] COMMAND [ARG...]
  gpu_monitor [OPTIONS] --pid PID | --duration TIME
  gpu_monitor report [FILE...]   what limited a recorded job; --html draws it
  gpu_monitor compare 'A' 'B'    which is better, by how much, and why
  gpu_monitor top                what the GPUs are doing now
  gpu_monitor serve              the same for Prometheus, like dcgm-exporter
  gpu_monitor mark TEXT          inside a job: a message, or a region's edge
  gpu_monitor metrics            what each metric means, and which ones work
  gpu_monitor doctor             what cannot be measured here, and the fix
  gpu_monitor selftest           whether its readings of known loads are right

)";

constexpr const char* closing = R"(
TIME is 90, 1.5s, 10m or 2h. The exit status is the job's own, or 124 if it
timed out, 125 if we refused to start it, 126 if it cannot run, and 127 if it is
not found.

More examples:
  gpu_monitor -i 20 -g 0,2 -o a.csv ./a    two GPUs, a row every 20 ms
  gpu_monitor --pid 4242 --duration 1m -r  watch a running job for a minute
  gpu_monitor --timeout 2h ctest           end the whole job after two hours
  gpu_monitor -r --trace ./a               the time of each kernel and copy
  gpu_monitor --gpu-core ./a               which kernel crashed, and where
  gpu_monitor report --json gpu.csv        the summary, for scripts

)";

int whole_number(const std::string& text, const char* of_what) {
    const auto number = parse_number<int>(text);
    if (!number || *number < 1) throw user_error("'{}' is not {}", text, of_what);
    return *number;
}

int sampling_rate(const std::string& text) {
    const auto hz = parse_number<int>(text);
    if (!hz || *hz < 10 || *hz > 20'000)
        throw user_error("'{}' is not a rate; give 10 to 20000 samples a second", text);
    return *hz;
}

region_source region_source_named(const std::string& name) {
    if (name == "async") return region_source::annotations;
    if (name == "sync") return region_source::fenced;
    throw user_error("'{}' is not a mode; write --regions or --regions=sync", name);
}

void declare(option_parser& parser, record_options& to, bool& wants_result, bool& refuses_stacks) {
    parser.option("-i,--interval", "MS", "milliseconds between rows (100)",
                  [&](argument value) { to.interval = parse_interval(value); });
    parser.option("-o,--output", "FILE",
                  "the table (gpu.csv), overwritten; the rest goes in FILE.d/. %h is the host, %p "
                  "the pid, %r the rank, %j the job id and %s its step",
                  [&](argument value) { to.output = value; });
    parser.option("-g,--gpus", "IDS",
                  "0,2,4 as nvidia-smi numbers them, UUIDs, or ALL (those that the job can see)",
                  [&](argument value) { to.gpus = value; });
    parser.flag("-r,--result", "print a summary on stdout after the job", wants_result);
    parser.option("--result-style", "NAME",
                  "standard, or sections: the layout of the original tool's later builds. "
                  "Implies -r",
                  [&](argument value) { to.result = parse_result_style(value); });
    parser.option("--metrics", "LIST",
                  "all (the default), basic, or names from `gpu_monitor metrics`, ours or DCGM's",
                  [&](argument value) { to.choice = metric_choice::parse(value); });
    parser.option("--pid", "PID", "record a running process and its descendants until it ends",
                  [&](argument value) { to.pid = whole_number(value, "a process id"); });
    parser.option("--duration", "TIME", "record for this long, without starting a command",
                  [&](argument value) { to.duration = parse_duration(value); });
    parser.option("--timeout", "TIME",
                  "after this long, show the job's stacks, and end it with TERM, then KILL",
                  [&](argument value) { to.timeout = parse_duration(value); });
    parser.option("--kill-after", "TIME", "the time between that TERM and KILL (2s)",
                  [&](argument value) { to.kill_after = parse_duration(value); });
    parser.option("--max-size", "SIZE",
                  "near this size (2GiB), drop detail and thin the rows; totals stay exact",
                  [&](argument value) { to.max_bytes = parse_size(value); });
    parser.option_with_default("--regions", "sync", "async",
                               "also record the job's NVTX ranges and Kokkos regions; sync makes "
                               "Kokkos fence at their edges",
                               [&](argument value) { to.regions = region_source_named(value); });
    parser.flag("--explain",
                "show where each step's time goes, line by line and kernel by kernel, at a few "
                "percent's cost. Implies -r",
                to.explain);
    parser.flag("--trace", "list the job's kernels and copies, and the suspects if it crashes",
                to.trace);
    parser.flag("--memory",
                "show who holds the GPU's memory, line by line, and why it ran out. Implies -r",
                to.memory);
    parser.option_with_default("--counters", "HZ", "1000",
                               "sample SM, DRAM and PCIe activity this often (1000)",
                               [&](argument value) { to.counters_hz = sampling_rate(value); });
    parser.flag("--gpu-core",
                "at a GPU fault, name the very kernel and line; the job then aborts at the fault",
                to.gpu_core);
    parser.option("--stall", "TIME",
                  "if the job gets nowhere for this long, warn and show its stacks",
                  [&](argument value) { to.stall = parse_duration(value); });
    declare_rates(parser, to.rates);
    parser.flag("--no-stacks", "do not sample the job's Python stacks", refuses_stacks);
    parser.flag("--strict", "refuse to start the job if no GPU can be recorded", to.strict);
}

void check_combination(const record_options& options) {
    const bool has_command = !options.command.empty();
    if (has_command && options.pid) throw usage_error("give either --pid or a command, not both");
    if (has_command && options.duration) {
        throw usage_error("--duration takes no command; --timeout limits a command's time");
    }
    if (!has_command && !options.pid && !options.duration) {
        throw usage_error("give a command to run, or --pid or --duration");
    }
    const char* injected = options.trace                                 ? "--trace"
                           : options.memory                              ? "--memory"
                           : options.gpu_core                            ? "--gpu-core"
                           : options.regions != region_source::own_calls ? "--regions"
                                                                         : nullptr;
    if (!has_command && injected != nullptr) {
        throw usage_error(
            formatted("{} works through the job's environment, so it needs a command", injected));
    }
    if (!has_command && !options.pid && options.stall)
        throw usage_error("--stall needs a job: give a command or --pid");
    if (!has_command && options.timeout) {
        throw usage_error("--timeout ends a command that we start; use --duration here");
    }
}

}  // namespace

micros parse_interval(const std::string& milliseconds) {
    return std::chrono::milliseconds{
        whole_number(milliseconds, "a whole number of milliseconds, 1 or more")};
}

int record_command(command_words words) {
    record_options options;
    bool wants_result = false;
    bool refuses_stacks = false;
    bool wants_help = false;
    bool wants_version = false;
    option_parser parser;
    declare(parser, options, wants_result, refuses_stacks);
    parser.flag("-h,--help", "show this, and list the GPUs", wants_help);
    parser.flag("--version", "show the version", wants_version);
    options.command = parser.parse_leading(words);

    if (wants_help) return print_output(synopsis + parser.help() + closing + list_gpus());
    if (wants_version) return print_output(formatted("gpu_monitor {}\n", version()));
    if ((wants_result || options.explain || options.memory) && !options.result)
        options.result = result_style::standard;
    options.stacks = !refuses_stacks && environment::current().get("GPU_MONITOR_STACKS") != "0" &&
                     !options.choice.is_basic();
    check_combination(options);
    options.rates = with_rates_of_environment(options.rates);
    return record(options);
}

}  // namespace gpumon
