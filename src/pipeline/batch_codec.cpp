#include "pipeline/batch_codec.hpp"

#include <cstring>

#include "base/text/json.hpp"

namespace gpumon {
namespace {

template <typename Plain>
void put(std::string& out, const Plain* values, std::size_t count = 1) {
    static_assert(std::is_trivially_copyable_v<Plain>);
    out.append(reinterpret_cast<const char*>(values), count * sizeof(Plain));
}

template <typename Plain>
void put_list(std::string& out, const std::vector<Plain>& values) {
    const std::size_t count = values.size();
    put(out, &count);
    put(out, values.data(), count);
}

std::size_t check_room(std::string_view in, std::size_t count, std::size_t each) {
    if (count > in.size() / each) throw std::runtime_error("a batch of samples is damaged");
    return count;
}

template <typename Plain>
Plain take(std::string_view& in) {
    Plain value;
    check_room(in, 1, sizeof value);
    std::memcpy(&value, in.data(), sizeof value);
    in.remove_prefix(sizeof value);
    return value;
}

template <typename Plain>
std::vector<Plain> take_list(std::string_view& in) {
    const auto count = take<std::size_t>(in);
    std::vector<Plain> values(check_room(in, count, sizeof(Plain)));
    for (Plain& value : values) value = take<Plain>(in);
    return values;
}

}  // namespace

std::string encode_batch(const batch& gathered) {
    std::string out;
    const std::size_t rows = gathered.rows.size();
    put(out, &gathered.until);
    put(out, &rows);
    for (const row& sample : gathered.rows) {
        put(out, &sample.t);
        put(out, &sample.date);
        put(out, &sample.host);
        put_list(out, sample.gpus);
    }
    put_list(out, gathered.power_w);
    put_list(out, gathered.energy_j);
    put_list(out, gathered.counters);
    put_list(out, gathered.users);
    if (!gathered.events.empty()) out += json_line(gathered.events);
    return out;
}

batch decode_batch(std::string_view bytes) {
    batch gathered;
    gathered.until = take<micros>(bytes);
    const auto rows = take<std::size_t>(bytes);
    gathered.rows.resize(check_room(bytes, rows, sizeof(readings)));
    for (row& sample : gathered.rows) {
        sample.t = take<micros>(bytes);
        sample.date = take<std::int64_t>(bytes);
        sample.host = take<readings>(bytes);
        sample.gpus = take_list<readings>(bytes);
    }
    gathered.power_w = take_list<timed_value>(bytes);
    gathered.energy_j = take_list<timed_value>(bytes);
    gathered.counters = take_list<counter_sample>(bytes);
    gathered.users = take_list<gpu_user>(bytes);
    if (!bytes.empty()) gathered.events = from_json_text<std::vector<event>>(bytes);
    return gathered;
}

}  // namespace gpumon
