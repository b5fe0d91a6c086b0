// A JSON value, and its conversion to and from structs that list their fields.
// nlohmann-json does the parsing and printing, in json.cpp alone.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/text/units.hpp"

namespace gpumon {

// A JSON object that keeps its order.
template <typename Value>
using named = std::vector<std::pair<std::string, Value>>;

struct json_member;

struct json {
    using array = std::vector<json>;
    using object = std::vector<json_member>;
    // The unsigned alternative is only for numbers that the signed one cannot hold.
    std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string, array,
                 object>
        value;

    template <typename Kind>
    const Kind& as() const {
        if (const auto* held = std::get_if<Kind>(&value)) return *held;
        throw std::runtime_error("a JSON value is of the wrong type");
    }
    double as_number() const;
    template <typename Integer>
    Integer as_integer() const {
        const auto fit = [](auto whole) {
            if (!std::in_range<Integer>(whole))
                throw std::runtime_error("a number is out of range");
            return static_cast<Integer>(whole);
        };
        const auto* large = std::get_if<std::uint64_t>(&value);
        return large != nullptr ? fit(*large) : fit(as<std::int64_t>());
    }
    const json* find(std::string_view key) const;
};

// Not a std::pair, which may not be named while `json` is incomplete.
struct json_member {
    std::string key;
    json value;
};

json parse_json(std::string_view text);
// One line, or indented. Strings are made valid UTF-8.
std::string json_text(const json& value, bool indented = false);

// A struct takes part through `static void fields(auto& self, auto visit)`, which calls
// visit(key, member) for each member. Times are written as seconds. On reading, a missing key
// leaves its member as it is and an unknown key is ignored, so that fields can be added.
namespace json_detail {
template <typename T>
inline constexpr bool is_optional = false;
template <typename T>
inline constexpr bool is_optional<std::optional<T>> = true;
template <typename T>
inline constexpr bool is_list = false;
template <typename T>
inline constexpr bool is_list<std::vector<T>> = true;
template <typename T>
inline constexpr bool is_named = false;
template <typename T>
inline constexpr bool is_named<named<T>> = true;
}  // namespace json_detail

template <typename T>
json to_json(const T& from) {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double> ||
                  std::is_same_v<T, std::string>) {
        return {from};
    } else if constexpr (std::is_integral_v<T>) {
        if (!std::in_range<std::int64_t>(from)) return {static_cast<std::uint64_t>(from)};
        return {static_cast<std::int64_t>(from)};
    } else if constexpr (std::is_same_v<T, micros>) {
        return {to_seconds(from)};
    } else if constexpr (json_detail::is_optional<T>) {
        return from ? to_json(*from) : json{};
    } else if constexpr (json_detail::is_named<T>) {
        json::object members;
        for (const auto& [key, member] : from) members.push_back({key, to_json(member)});
        return {std::move(members)};
    } else if constexpr (json_detail::is_list<T>) {
        json::array items;
        for (const auto& item : from) items.push_back(to_json(item));
        return {std::move(items)};
    } else {
        json::object members;
        T::fields(from, [&](const char* key, const auto& member) {
            members.push_back({key, to_json(member)});
        });
        return {std::move(members)};
    }
}

template <typename T>
void from_json(const json& from, T& to) {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
        to = from.as<T>();
    } else if constexpr (std::is_same_v<T, double>) {
        to = from.as_number();
    } else if constexpr (std::is_integral_v<T>) {
        to = from.as_integer<T>();
    } else if constexpr (std::is_same_v<T, micros>) {
        if (std::abs(from.as_number()) > 1e12) throw std::runtime_error("a time is out of range");
        to = from_seconds(from.as_number());
    } else if constexpr (json_detail::is_optional<T>) {
        to.reset();
        if (!std::holds_alternative<std::nullptr_t>(from.value)) from_json(from, to.emplace());
    } else if constexpr (json_detail::is_named<T>) {
        to.clear();
        for (const auto& [key, member] : from.as<json::object>()) {
            to.emplace_back().first = key;
            from_json(member, to.back().second);
        }
    } else if constexpr (json_detail::is_list<T>) {
        to.clear();
        for (const auto& item : from.as<json::array>()) from_json(item, to.emplace_back());
    } else {
        T::fields(to, [&](const char* key, auto& member) {
            if (const json* found = from.find(key)) from_json(*found, member);
        });
    }
}

template <typename T>
std::string json_line(const T& value) {
    return json_text(to_json(value)) + '\n';
}

template <typename T>
T from_json_text(std::string_view text) {
    T value{};
    from_json(parse_json(text), value);
    return value;
}

}  // namespace gpumon
