// The flags of `gpu_monitor top` and `gpu_monitor serve`.
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "cli/commands.hpp"
#include "commands/watch/serve.hpp"
#include "commands/watch/top.hpp"

namespace gpumon {
namespace {

void declare_watch(option_parser& parser, watch_options& to) {
    parser.option("-i,--interval", "MS",
                  formatted("milliseconds between readings ({})", to.interval.count() / 1000),
                  [&](argument value) { to.interval = parse_interval(value); });
    parser.option("-g,--gpus", "IDS", "0,2,4 as nvidia-smi numbers them, or UUIDs (ALL)",
                  [&](argument value) { to.gpus = value; });
}

// "127.0.0.1:9400", "[::1]:9400", or ":9400" for every address, as dcgm-exporter has it.
void read_listen(argument value, serve_options& to) {
    const auto colon = value.rfind(':');
    const auto port =
        colon == std::string::npos ? std::nullopt : parse_number<int>(value.substr(colon + 1));
    if (!port || *port < 0 || *port > 65535)
        throw user_error("'{}' is not ADDRESS:PORT, such as 127.0.0.1:9400", value);
    to.port = *port;
    to.address = colon == 0 ? "0.0.0.0" : value.substr(0, colon);
    if (to.address.starts_with('[') && to.address.ends_with(']'))
        to.address = to.address.substr(1, to.address.size() - 2);
}

}  // namespace

int top_command(command_words words) {
    watch_options options{sampling_process::batch_period};
    option_parser parser;
    declare_watch(parser, options);
    if (shows_help(parser, words, "top",
                   "Show what the GPUs are doing and what limits them. When the output is not "
                   "a\nterminal, print one frame."))
        return 0;
    return print_output(top(options));
}

int serve_command(command_words words) {
    serve_options options;
    option_parser parser;
    parser.option("--listen", "ADDRESS:PORT",
                  "where to answer (127.0.0.1:9400); :9400 is every address",
                  [&](argument value) { read_listen(value, options); });
    declare_watch(parser, options.watch);
    if (shows_help(parser, words, "serve",
                   "Serve /metrics to Prometheus, under dcgm-exporter's names."))
        return 0;
    serve(options);
}

}  // namespace gpumon
