#include "import/kineto/trace_events.hpp"

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "import/kineto/json_scanner.hpp"
#include "import/kineto/kineto_names.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_kernel_name_bytes = std::size_t{16} << 10U;
constexpr std::size_t max_span_name_bytes = 1000;
constexpr std::size_t max_marked_steps = 1'000'000;
constexpr std::size_t max_calling_threads = 16;
constexpr int max_traced_gpus = 256;
constexpr std::string_view step_prefix = "ProfilerStep#";

// Microseconds since 1970 with three decimals have more digits than a double holds. The result is
// under 2^62, so that two can be added.
std::optional<nanos> parse_microseconds(std::string_view text) {
    constexpr std::uint64_t max_whole = 4'000'000'000'000'000;
    const std::size_t point = std::min(text.find('.'), text.size());
    const std::string_view decimals = text.substr(std::min(point + 1, text.size()));
    const auto whole = parse_number<std::uint64_t>(text.substr(0, point));
    if (whole && whole < max_whole && std::ranges::all_of(decimals, is_digit)) {
        auto count = static_cast<std::int64_t>(*whole);
        for (std::size_t i = 0; i < 3; ++i)
            count = count * 10 + (i < decimals.size() ? decimals[i] - '0' : 0);
        return nanos{count};
    }
    const auto value = parse_number<double>(text);  // with an exponent
    if (!(value >= 0.0 && value < static_cast<double>(max_whole))) return std::nullopt;
    return nanos{std::llround(*value * 1000)};
}

// What is used of one event.
struct kineto_event {
    bool is_complete = false;  // its phase is "X": it has a beginning and a duration
    std::optional<kineto_category> category;
    std::optional<nanos> begin;
    std::optional<nanos> duration;
    int pid = 0;
    int thread = 0;
    std::optional<int> device;
    int registers = 0;
    gpu_op_event op;
};

class kineto_reader {
public:
    kineto_reader(text_input input, kineto_trace& into) : json_(std::move(input)), trace_(into) {}

    void read() {
        try {
            json_.expect('{');
            while (!read_members()) json_.skip_to("\"traceEvents\"");
        } catch (const json_scanner::ended&) {
            trace_.is_cut_short = !has_all_events_;
        }
        trace_.ops.sort();
        trace_.spans.sort();
        std::ranges::sort(trace_.steps, {}, &time_interval::begin);
    }

private:
    template <typename Number>
    std::optional<Number> number() {
        std::string_view text = json_.scalar();
        if (text.ends_with(".0")) text.remove_suffix(2);  // as pandas saves whole numbers
        return parse_number<Number>(text);
    }
    // Some releases give threads as pthread's 64-bit ids.
    int id() { return static_cast<int>(number<std::int64_t>().value_or(0)); }
    std::string short_text() { return unescaped(json_.scalar().substr(0, 200)); }

    // Returns false if it has met damage before the events. The facts around them are optional.
    bool read_members() {
        try {
            while (json_.has_item('}')) read_member(json_.key());
        } catch (const json_scanner::damaged&) {
            return has_all_events_;
        }
        return has_all_events_;
    }

    void read_member(std::string_view key) {
        if (key == "traceEvents") {
            read_events();
        } else if (key == "deviceProperties") {
            json_.for_each_item([&] { read_device(); });
        } else if (key == "distributedInfo") {
            json_.for_each_member([&](std::string_view name) {
                const auto value = number<int>();
                if (name == "rank") trace_.rank = value;
                if (name == "world_size") trace_.world_size = value;
            });
        } else if (key == "host_name") {
            trace_.host = short_text();
        } else if (key == "baseTimeNanoseconds") {
            trace_.clock_origin = nanos{number<std::int64_t>().value_or(0)};
        } else {
            json_.scalar();
        }
    }

    void read_device() {
        device gpu{.index = -1};
        json_.for_each_member([&](std::string_view key) {
            if (key == "name") return void(gpu.name = short_text());
            const auto value = number<int>();
            if (key == "id") gpu.index = value.value_or(-1);
            if (key == "numSms" && value > 0) gpu.sm_count = value;
        });
        if (gpu.name.value_or("").starts_with("AMD")) gpu.vendor = amd;
        if (gpu.index >= 0 && gpu.index < max_traced_gpus) trace_.devices[gpu.index] = gpu;
    }

    void read_events() {
        json_.expect('[');
        while (json_.has_item(']')) {
            for (bool is_open = false; !read_event(is_open); is_open = true)
                json_.skip_to("\"ph\"");  // the first key of every event that is used
            if (trace_.ops.is_full() || trace_.spans.is_full()) {
                throw user_error("'{}' has too many events to sort; profile fewer steps",
                                 json_.path());
            }
        }
        has_all_events_ = true;
    }

    // Returns false if the syntax is damaged.
    bool read_event(bool is_open) {
        kineto_event event;
        const std::uint64_t offset = json_.offset();
        name_.clear();
        try {
            if (!is_open) json_.expect('{');
            while (json_.has_item('}')) {
                if (!read_field(json_.key(), event)) return json_.skip_rest(), true;
            }
        } catch (const json_scanner::damaged&) {
            count_damage(event, offset);
            return false;
        }
        if (!event.is_complete || !event.category) return true;
        if (!event.begin || !event.duration || *event.duration > max_record_time) {
            count_damage(event, offset);
        } else if (is_gpu_work(*event.category)) {
            add_op(event, offset);
        } else {
            add_span(event);
        }
        return true;
    }

    void count_damage(const kineto_event& event, std::uint64_t offset) {
        if (trace_.damaged_events++ == 0) trace_.first_damage_at = offset;
        if (event.category && is_gpu_work(*event.category)) ++trace_.damaged_ops;
    }

    // Returns false as soon as the event proves to be of no use, as most are.
    bool read_field(std::string_view key, kineto_event& event) {
        if (key == "ph") return event.is_complete = json_.scalar() == "X";
        if (key == "cat") {
            event.category = category_named(json_.scalar());
            return event.category != kineto_category::other;
        }
        if (key == "name") {
            name_ = json_.scalar().substr(0, max_kernel_name_bytes);
            return event.category != kineto_category::cpu_op || name_.starts_with(step_prefix);
        }
        if (key == "ts") {
            event.begin = parse_microseconds(json_.scalar());
        } else if (key == "dur") {
            event.duration = parse_microseconds(json_.scalar());
        } else if (key == "pid") {
            event.pid = id();
        } else if (key == "tid") {
            event.thread = id();
        } else if (key == "args" && event.category != kineto_category::python) {
            json_.for_each_member([&](std::string_view name) { read_argument(name, event); });
        } else {
            json_.scalar();
        }
        return true;
    }

    void read_argument(std::string_view key, kineto_event& event) {
        if (key == "correlation") {
            event.op.correlation = number<std::uint64_t>().value_or(0);
        } else if (key == "device") {
            event.device = number<int>();
        } else if (key == "stream") {
            event.op.stream = number<std::uint32_t>().value_or(0);
        } else if (key == "bytes" || key == "size") {
            event.op.amount = number<std::uint64_t>().value_or(0);
        } else if (key == "registers per thread") {
            event.registers = number<std::uint16_t>().value_or(0);
        } else if (key == "grid" || key == "block") {
            auto& sizes = key == "grid" ? event.op.grid : event.op.block;
            std::size_t count = 0;
            json_.for_each_item([&] {
                const auto size = number<std::uint32_t>();
                if (count < sizes.size()) sizes.at(count++) = size.value_or(0);
            });
        } else {
            json_.scalar();
        }
    }

    int define(gpu_op_definition definition) {
        definition.id = static_cast<int>(trace_.definitions.size());
        return trace_.definitions.emplace_back(std::move(definition)).id;
    }

    // For the few ops that are not told apart by a name from the file.
    int common_op(const gpu_op_definition& op) {
        const auto [entry, is_new] = common_ops_.try_emplace({op.name, op.host_memory});
        if (is_new) entry->second = define(op);
        return entry->second;
    }

    int op_of(const kineto_event& event) {
        if (event.category == kineto_category::copy) return common_op(copy_named(name_));
        if (event.category == kineto_category::fill)
            return common_op({.type = gpu_op_type::fill, .name = "fill"});
        const auto number = kernel_names_.number_of(name_);
        if (!number) return common_op({.type = gpu_op_type::kernel, .name = further_kernels});
        if (*number == std::ssize(kernel_ops_)) {
            gpu_op_definition kernel{.type = gpu_op_type::kernel, .name = unescaped(name_)};
            if (event.registers > 0) kernel.registers = event.registers;
            kernel_ops_.push_back(define(std::move(kernel)));
        }
        return kernel_ops_[static_cast<std::size_t>(*number)];
    }

    void add_op(const kineto_event& event, std::uint64_t offset) {
        gpu_op_event op = event.op;
        op.gpu = event.device.value_or(event.pid);
        if (op.gpu < 0 || op.gpu >= max_traced_gpus) return count_damage(event, offset);
        op.begin = *event.begin;
        op.duration = *event.duration;
        op.op = op_of(event);
        trace_.ops.add(op);
        ++trace_.op_count;
        trace_.used_gpus.insert(op.gpu);
        trace_.last_op_end = std::max(trace_.last_op_end, op.end());
    }

    // Returns false if the span is of no use.
    bool describe(host_span& span, const kineto_event& event) {
        if (event.category == kineto_category::cuda_call) {
            const auto call = call_type_named(name_);
            if (!call) return false;
            span.kind = host_span::type::cuda_call;
            span.call = *call;
            span.correlation = event.op.correlation;
            span.bytes = event.op.amount;
            if (trace_.calling_threads.size() < max_calling_threads)
                trace_.calling_threads.insert(span.thread);
            return true;
        }
        if (event.category == kineto_category::cpu_op) return false;
        const bool is_python = event.category == kineto_category::python;
        std::string_view name = std::string_view(name_).substr(0, max_span_name_bytes);
        // A method's name ends in its object's address, and a module's in its instance's number.
        if (is_python) name = name.substr(0, name.find(" at 0x"));
        if (is_python && name.starts_with("nn.Module: ")) name = "nn.Module";
        const auto number = trace_.names.number_of(name);
        span.kind = is_python ? host_span::type::python : host_span::type::annotation;
        span.name = number.value_or(0);
        trace_.has_stacks = trace_.has_stacks || is_python;
        return number.has_value();
    }

    void add_span(const kineto_event& event) {
        host_span span{*event.begin, *event.begin + *event.duration, event.thread};
        if (name_.starts_with(step_prefix)) {
            if (trace_.steps.size() < max_marked_steps)
                trace_.steps.push_back({span.begin, span.end});
        } else if (describe(span, event)) {
            trace_.spans.add(span);
        } else {
            return;
        }
        if (!trace_.host_time) trace_.pid = event.pid;
        const time_interval before = trace_.host_time.value_or(time_interval{span.begin, span.end});
        trace_.host_time = {std::min(before.begin, span.begin), std::max(before.end, span.end)};
    }

    json_scanner json_;
    kineto_trace& trace_;
    bool has_all_events_ = false;
    std::string name_;  // the current event's
    name_table kernel_names_{max_distinct_ops};
    std::vector<int> kernel_ops_;  // their ids, by the name's number
    std::map<std::pair<std::string, std::optional<std::string>>, int> common_ops_;
};

}  // namespace

std::optional<int> name_table::number_of(std::string_view name) {
    if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
    if (!budget_.take(name)) return std::nullopt;
    const auto number = static_cast<int>(names_.size());
    numbers_.emplace(names_.emplace_back(name), number);
    return number;
}

void read_kineto_trace(text_input input, kineto_trace& into) {
    kineto_reader(std::move(input), into).read();
}

}  // namespace gpumon
