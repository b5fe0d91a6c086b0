#include "commands/watch/top.hpp"

#include <unistd.h>

#include "base/os/terminal.hpp"
#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "commands/output/console.hpp"
#include "features/watch/top_view.hpp"
#include "job/signals.hpp"

namespace gpumon {
namespace {

constexpr std::chrono::seconds one_frame_timeout{10};

std::vector<std::string> frame_of(const machine_watch& watch, const top_screen& screen,
                                  const std::string& hint,
                                  const std::optional<std::string>& warning) {
    const auto name_of = [](int pid) {
        const auto process = procfs{}.stat(pid);
        return process ? process->name : "(hidden)";
    };
    return top_frame({watch.gpus(), watch.past(), watch.now(),
                      formatted("gpu_monitor top on {}{}", host_name(), hint), warning, name_of},
                     screen);
}

std::string one_frame(const std::string& gpus) {
    machine_watch watch({sampling_process::batch_period, gpus}, metric_set::up_to(tier::all));
    while (!watch.has_settled()) {
        if (watch.now() > one_frame_timeout) throw user_error("the GPU driver does not answer");
        for (const event& each : watch.wait({-1, -1})) warn(each.text);
    }
    return join(frame_of(watch, {}, "", {}), "\n") + '\n';
}

// Shows the live view until the user quits. Returns the signal that ended the view, if one did.
std::optional<int> show_live(const watch_options& options) {
    machine_watch watch(options, metric_set::up_to(tier::all));
    sigset_t wanted = interrupting_signals();
    for (const int signal : {SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH}) sigaddset(&wanted, signal);
    signal_inbox signals(wanted);
    const bool has_colour = environment::current().get("NO_COLOR").value_or("").empty();
    std::optional<full_screen> screen(std::in_place);
    for (std::optional<std::string> warning;;) {
        const auto [columns, lines] = full_screen::size();
        full_screen::draw(frame_of(watch, {columns, lines, has_colour, shows_sparklines()},
                                   "; q quits", warning));
        for (const event& each : watch.wait({signals.fd(), screen->keyboard()}))
            warning = each.text;
        if (screen->keys().value_or("q").find_first_of("qQ") != std::string::npos)
            return std::nullopt;
        while (const auto next = signals.next()) {
            const auto signal = static_cast<int>(next->ssi_signo);
            if (signal == SIGWINCH || signal == SIGCONT) continue;
            if (signal != SIGTSTP) return signal;
            screen.reset();
            raise_with_default_action(SIGTSTP);
            screen.emplace();
        }
    }
}

}  // namespace

std::string top(const watch_options& options) {
    if (isatty(STDOUT_FILENO) == 0 || environment::current().get("TERM") == "dumb")
        return one_frame(options.gpus);
    if (const auto signal = show_live(options)) die_by(*signal);
    return "";
}

}  // namespace gpumon
