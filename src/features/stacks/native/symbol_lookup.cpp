#include "features/stacks/native/symbol_lookup.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text/format.hpp"
#include "base/text/strings.hpp"
#include "features/crashes/elf_image.hpp"
#include "features/stacks/native/function_names.hpp"

namespace gpumon {
namespace {

constexpr std::size_t max_source_path_bytes = 4096;
constexpr std::size_t max_inlined_calls = 32;
// A sound file has a few symbols for an address. In a damaged one, each may cover every address.
constexpr std::size_t max_symbols_per_address = 64;

// By the address that the linker gave the code, which is what symbols and debug information use.
template <typename Value>
using by_link_address = std::map<std::uint64_t, Value>;

std::optional<std::uint64_t> link_address_of(const elf_image& image, std::uint64_t offset) {
    for (const Elf64_Shdr& section : image.sections()) {
        if ((section.sh_flags & SHF_EXECINSTR) != 0 && offset - section.sh_offset < section.sh_size)
            return section.sh_addr + (offset - section.sh_offset);
    }
    return std::nullopt;
}

// Of a function's aliases, users know "read" and not "__read", and "MPI_Wait" and not "PMPI_Wait".
bool is_better_alias(std::string_view name, std::string_view other) {
    const auto rank = [](std::string_view each) {
        return std::pair(each.find_first_not_of('_'), each.size());
    };
    return other.empty() || rank(name) < rank(other);
}

// A symbol names only the bytes that its size covers. In a stripped library, the nearest symbol
// before an address is usually some unrelated function that happens to be exported.
void find_covering_symbols(const elf_image& image, const Elf64_Shdr& table,
                           by_link_address<std::string_view>& names) {
    const std::string_view symbols = image.content(table);
    std::size_t matches_left = max_symbols_per_address * names.size();
    for (std::size_t at = 0; const auto symbol = plain_at<Elf64_Sym>(symbols, at);
         at += sizeof(Elf64_Sym)) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF) continue;
        for (auto place = names.lower_bound(symbol->st_value);
             place != names.end() && place->first - symbol->st_value < symbol->st_size; ++place) {
            if (matches_left-- == 0) return;
            const std::string_view name = image.text(table.sh_link, symbol->st_name);
            if (is_better_alias(name, place->second)) place->second = name;
        }
    }
}

// For each address, addr2line prints "0x…", and then a function and a "file:line" for each inlined
// call. Where it knows no line, its function is only the nearest symbol, and is not used.
by_link_address<inlined_calls> parse_addr2line(std::string_view output) {
    by_link_address<inlined_calls> found;
    inlined_calls* calls = nullptr;
    const auto lines = split(output, '\n');
    for (std::size_t i = 0; i + 1 < lines.size(); ++i) {
        if (lines[i].starts_with("0x")) {
            calls = &found[parse_hex(lines[i]).value_or(0)];
            calls->clear();
            continue;
        }
        const std::string_view function = lines[i++];
        const std::string_view place = lines[i].substr(0, lines[i].rfind(" (discriminator "));
        const std::size_t colon = place.rfind(':');
        const int line = parse_number<int>(place.substr(colon + 1)).value_or(0);
        if (calls == nullptr || line <= 0 || colon > max_source_path_bytes ||
            calls->size() == max_inlined_calls)
            continue;
        calls->push_back({function == "??" ? "" : function_name_of(function),
                          std::string(place.substr(0, colon)), line});
    }
    return found;
}

}  // namespace

std::vector<inlined_calls> look_up_code(std::string_view file,
                                        const std::vector<std::uint64_t>& offsets,
                                        const addr2line_runner& run_addr2line) {
    const elf_image image(file);
    const std::vector<Elf64_Shdr>& sections = image.sections();
    by_link_address<std::string_view> names;
    for (const std::uint64_t offset : offsets) {
        if (const auto address = link_address_of(image, offset)) names.try_emplace(*address);
    }
    for (const Elf64_Word type : std::array<Elf64_Word, 2>{SHT_SYMTAB, SHT_DYNSYM}) {
        const auto table = std::ranges::find(sections, type, &Elf64_Shdr::sh_type);
        if (table != sections.end()) find_covering_symbols(image, *table, names);
    }
    by_link_address<inlined_calls> lines;
    const auto has_lines = [&](const Elf64_Shdr& each) {
        return image.name(each) == ".debug_line";
    };
    if (run_addr2line && std::ranges::any_of(sections, has_lines)) {
        std::string addresses;
        // A static function or a lambda has no linkage name. Where it is inlined, GNU addr2line
        // first answers with the symbol around it, and gives its own name only when asked again.
        for (const auto& place : names) addresses += formatted("{0:x}\n{0:x}\n", place.first);
        lines = parse_addr2line(run_addr2line(addresses));
    }

    std::vector<inlined_calls> found;
    for (const std::uint64_t offset : offsets) {
        const auto address = link_address_of(image, offset);
        inlined_calls& calls = found.emplace_back(address ? lines[*address] : inlined_calls{});
        if (calls.empty()) calls.emplace_back();
        if (address && !names[*address].empty())
            calls.back().function = function_name_of(names[*address]);
    }
    return found;
}

}  // namespace gpumon
