// The sections of a 64-bit ELF file that is in memory, and may be damaged.
#pragma once

#include <elf.h>
#include <cstdint>

#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace gpumon {

// Reads a value at `offset`, or returns nothing unless the whole value lies within `bytes`.
template <typename Plain>
std::optional<Plain> plain_at(std::string_view bytes, std::uint64_t offset) {
    if (offset > bytes.size() || bytes.size() - offset < sizeof(Plain)) return std::nullopt;
    Plain value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

class elf_image {
public:
    // The image has no sections if `bytes` are not a 64-bit ELF file.
    explicit elf_image(std::string_view bytes);

    const std::vector<Elf64_Shdr>& sections() const { return sections_; }
    // Returns as much of the section as the file holds.
    std::string_view content(const Elf64_Shdr& section) const;
    std::string_view name(const Elf64_Shdr& section) const { return text(names_, section.sh_name); }
    std::string_view text(std::size_t string_section, std::uint64_t offset) const;

private:
    std::string_view bytes_;
    std::vector<Elf64_Shdr> sections_;
    std::size_t names_ = 0;
};

}  // namespace gpumon
