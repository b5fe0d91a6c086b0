#include "base/text/symbols.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace gpumon {
namespace {

std::string_view without_parameters(std::string_view name) {
    int depth = 0;
    for (std::size_t i = name.size(); name.ends_with(')') && i-- > 1;) {
        depth += name[i] == ')' ? 1 : name[i] == '(' ? -1 : 0;
        if (depth == 0) return name.substr(0, i);
    }
    return name;
}

}  // namespace

std::string demangled(const std::string& symbol) {
    if (!symbol.starts_with("_Z")) return symbol;  // "f" would be "float"
    const std::unique_ptr<char, void (*)(void*)> text(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
    return text ? text.get() : symbol;
}

std::string brief_name(std::string_view name, std::size_t max_length) {
    if (name.starts_with("void ")) name.remove_prefix(5);
    name = without_parameters(name);
    if (name.size() <= max_length) return std::string(name);
    constexpr std::string_view anonymous = "(anonymous namespace)";
    std::string out;
    for (std::size_t end = 0; (end = name.find("::")) != std::string_view::npos;
         name.remove_prefix(end + 2)) {
        const std::string_view part = name.substr(0, end);
        const std::size_t kept = part.ends_with(anonymous) ? part.size() - anonymous.size()
                                                           : part.find_last_of(" <>,(){}") + 1;
        out.append(part, 0, kept).append(kept == part.size() ? "::" : "");
    }
    return out.append(name);
}

}  // namespace gpumon
