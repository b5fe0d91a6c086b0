#include "base/text/json.hpp"

#include <nlohmann/json.hpp>

#include "base/text/escape.hpp"

namespace gpumon {
namespace {

using document = nlohmann::ordered_json;

// Far deeper than anything of ours, and shallow enough for the stack.
constexpr int deepest = 32;

json from_document(const document& from, int depth) {
    if (depth > deepest) throw std::runtime_error("the JSON is nested too deeply");
    if (from.is_boolean()) return {from.get<bool>()};
    if (from.is_number_unsigned()) return to_json(from.get<std::uint64_t>());
    if (from.is_number_integer()) return {from.get<std::int64_t>()};
    if (from.is_number()) return {from.get<double>()};
    if (from.is_string()) return {from.get<std::string>()};
    if (from.is_array()) {
        json::array items;
        for (const auto& item : from) items.push_back(from_document(item, depth + 1));
        return {std::move(items)};
    }
    if (!from.is_object()) return {};
    json::object members;
    for (const auto& member : from.items()) {
        members.push_back({member.key(), from_document(member.value(), depth + 1)});
    }
    return {std::move(members)};
}

struct to_document {
    document operator()(const std::string& text) const { return as_utf8(text); }
    document operator()(const json::array& items) const {
        document list = document::array();
        for (const auto& item : items) list.push_back(std::visit(*this, item.value));
        return list;
    }
    document operator()(const json::object& members) const {
        document map = document::object();
        for (const auto& [key, member] : members) {
            map[as_utf8(key)] = std::visit(*this, member.value);
        }
        return map;
    }
    template <typename Scalar>
    document operator()(Scalar scalar) const {
        return scalar;
    }
};

}  // namespace

double json::as_number() const {
    if (const auto* large = std::get_if<std::uint64_t>(&value)) return static_cast<double>(*large);
    const auto* whole = std::get_if<std::int64_t>(&value);
    return whole != nullptr ? static_cast<double>(*whole) : as<double>();
}

const json* json::find(std::string_view key) const {
    for (const auto& [name, member] : as<object>()) {
        if (name == key) return &member;
    }
    return nullptr;
}

json parse_json(std::string_view text) {
    const document parsed = document::parse(text, nullptr, /*allow_exceptions=*/false);
    if (parsed.is_discarded()) throw std::runtime_error("it is not valid JSON");
    return from_document(parsed, 0);
}

std::string json_text(const json& value, bool indented) {
    return std::visit(to_document{}, value.value).dump(indented ? 2 : -1);
}

}  // namespace gpumon
