#include "inject/regions/nvtx_schemas.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <optional>
#include <span>

namespace gpumon::inject::nvtx {
namespace {

enum class storage : std::uint8_t { embedded, pointer, handle };

struct message_field {
    storage kind;
    std::size_t offset;
    std::size_t max_length;
};

// Returns how an entry holds its string, or nothing if the entry is not a narrow string.
std::optional<storage> storage_of(const schema_entry& entry) {
    const std::uint64_t flags = entry.flags & ~(entry_is_message | entry_is_hidden);
    if (entry.type == registered_string && flags == 0) return storage::handle;
    if (entry.type != c_string && entry.type != utf8_string) return std::nullopt;
    const std::uint64_t array = flags & ~(entry_is_pointer | entry_is_deep_copied);
    if (array != 0 && array != entry_is_fixed_array && array != entry_is_zero_terminated)
        return std::nullopt;
    if ((flags & entry_is_pointer) != 0 || (array == 0 && entry.length == 0))
        return storage::pointer;
    return flags == array ? std::optional(storage::embedded) : std::nullopt;
}

// Returns the size of a number or a pointer, which is also its alignment, or 0 for anything else.
std::size_t scalar_size(const schema_entry& entry) {
    // NVTX's types 1 to 23 are C's integers, those of <stdint.h>, floats, size_t and an address.
    constexpr std::array<std::uint8_t, 24> sizes = {0, 1, 1, 2, 2, 4, 4, 8, 8, 8,  8, 1,
                                                    1, 2, 2, 4, 4, 8, 8, 4, 8, 16, 8, 8};
    if (const auto kind = storage_of(entry)) return kind == storage::embedded ? 0 : sizeof(void*);
    return (entry.flags & ~entry_is_hidden) == 0 && entry.type < sizes.size() ? sizes[entry.type]
                                                                              : 0;
}

// Lays the entries out as a C compiler would. After an entry whose size we do not know, only an
// explicit offset can locate the message.
std::optional<message_field> find_message(const schema& described) {
    if (described.type != static_schema && described.type != dynamic_schema) return std::nullopt;
    const bool is_packed = (described.fields & has_alignment) != 0 && described.max_alignment != 0;
    const std::size_t max_alignment = is_packed ? described.max_alignment : SIZE_MAX;
    std::optional<message_field> found;
    std::size_t offset = 0;
    bool is_located = true;
    for (const schema_entry& entry : std::span(described.entries, described.entry_count)) {
        const std::size_t size = scalar_size(entry);
        const std::size_t alignment = std::clamp<std::size_t>(size, 1, max_alignment);
        offset =
            entry.offset != 0 ? entry.offset : (offset + alignment - 1) / alignment * alignment;
        is_located = is_located || entry.offset != 0;
        const auto kind = storage_of(entry);
        if (is_located && kind && (entry.flags & entry_is_message) != 0)
            found = {*kind, offset, entry.length != 0 ? entry.length : SIZE_MAX};
        offset += size;
        is_located = is_located && size != 0;
    }
    return found;
}

// Schemas are never freed. Their table has no lock, because a fork could leave a lock held.
struct known_schema {
    const void* domain;
    std::uint64_t id;
    message_field message;
    const known_schema* next;
};

std::atomic<const known_schema*>& bucket_of(std::uint64_t id) {
    static std::array<std::atomic<const known_schema*>, 256> buckets;
    return buckets[id % buckets.size()];
}

payload_message read_message(const message_field& field, const payload& data) {
    if (data.bytes == nullptr || field.offset >= data.size) return {};
    const char* place = static_cast<const char*>(data.bytes) + field.offset;
    const std::size_t room = data.size - field.offset;
    if (field.kind == storage::embedded)
        return {.text = {place, strnlen(place, std::min(room, field.max_length))}};
    const char* target = nullptr;
    if (room >= sizeof target) std::memcpy(static_cast<void*>(&target), place, sizeof target);
    if (target == nullptr) return {};
    if (field.kind == storage::handle) return {.registered = target};
    return {.text = {target, strnlen(target, field.max_length)}};
}

}  // namespace

std::uint64_t add_schema(const void* domain, const schema* described) {
    static std::atomic<std::uint64_t> next_id = first_generated_schema_id;
    if (described == nullptr || described->entries == nullptr) return 0;
    const bool brings_id = (described->fields & has_id) != 0 && described->id != 0;
    const std::uint64_t id = brings_id ? described->id : next_id++;
    if (const auto message = find_message(*described)) {
        auto* made = new known_schema{domain, id, *message, nullptr};
        while (!bucket_of(id).compare_exchange_weak(made->next, made)) {
        }
    }
    return id;
}

payload_message message_in(const void* domain, const payload& data) {
    for (const known_schema* each = bucket_of(data.schema_id); each != nullptr; each = each->next) {
        if (each->domain == domain && each->id == data.schema_id)
            return read_message(each->message, data);
    }
    return {};
}

}  // namespace gpumon::inject::nvtx
