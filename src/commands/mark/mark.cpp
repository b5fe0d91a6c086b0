#include "commands/mark/mark.hpp"

#include <gpu_monitor/detail/channel_writer.h>

namespace gpumon {
namespace {

void send(int kind, std::string_view text) {
    gpu_monitor_send(kind, gpu_monitor_flag_detached, 0, text.data(), text.size());
}

}  // namespace

void mark_message(std::string_view text) { send(gpu_monitor_record_message, text); }

void mark_begin(std::string_view name) { send(gpu_monitor_record_begin, name); }

void mark_end(std::string_view name) { send(gpu_monitor_record_end, name); }

}  // namespace gpumon
