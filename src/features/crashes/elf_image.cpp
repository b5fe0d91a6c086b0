#include "features/crashes/elf_image.hpp"

namespace gpumon {

elf_image::elf_image(std::string_view bytes) : bytes_(bytes) {
    const auto header = plain_at<Elf64_Ehdr>(bytes, 0);
    if (!header || !bytes.starts_with(ELFMAG) || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_shentsize != sizeof(Elf64_Shdr))
        return;
    const auto first = plain_at<Elf64_Shdr>(bytes, header->e_shoff);
    if (!first) return;
    // A dump of a full GPU has more sections than the header can count.
    const std::uint64_t count = header->e_shnum != 0 ? header->e_shnum : first->sh_size;
    names_ = header->e_shstrndx != SHN_XINDEX ? header->e_shstrndx : first->sh_link;
    while (sections_.size() < count) {
        const auto next =
            plain_at<Elf64_Shdr>(bytes, header->e_shoff + sections_.size() * sizeof(Elf64_Shdr));
        if (!next) return;
        sections_.push_back(*next);
    }
}

std::string_view elf_image::content(const Elf64_Shdr& section) const {
    return section.sh_offset > bytes_.size() ? std::string_view{}
                                             : bytes_.substr(section.sh_offset, section.sh_size);
}

std::string_view elf_image::text(std::size_t string_section, std::uint64_t offset) const {
    const std::string_view all =
        string_section < sections_.size() ? content(sections_[string_section]) : "";
    const std::string_view rest = offset < all.size() ? all.substr(offset, 16384) : "";
    return rest.substr(0, rest.find('\0'));
}

}  // namespace gpumon
