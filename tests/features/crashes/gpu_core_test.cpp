#include "features/crashes/gpu_core.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/os/fd.hpp"
#include "base/text/symbols.hpp"
#include "features/crashes/elf_image.hpp"

namespace gpumon {
namespace {

const std::string& real_dump() {
    static const std::string bytes = read_file(FIXTURES "/gpu_core/bad_pointer").value();
    return bytes;
}

// Before driver 555 an SM's entry is 8 bytes, and only the warps tell.
TEST(gpu_core, an_old_drivers_dump_is_read_from_its_warps) {
    std::string dump = real_dump();
    const std::uint64_t address = *read_gpu_core(dump).address;
    auto sections = elf_image(dump).sections();
    const auto table = std::find_if(sections.begin(), sections.end(), [](const auto& each) {
        return each.sh_type == SHT_LOUSER + 11;
    });
    const std::array<std::uint64_t, 4> warp = {address, 0, 0, 1};
    std::memcpy(&dump[table->sh_offset], warp.data(), sizeof warp);
    const auto read_as = [&](std::uint32_t type, std::uint64_t entry_size) {
        table->sh_type = type;
        table->sh_size = sizeof warp;
        table->sh_entsize = entry_size;
        std::memcpy(&dump[plain_at<Elf64_Ehdr>(dump, 0)->e_shoff], sections.data(),
                    sections.size() * sizeof(Elf64_Shdr));
        return read_gpu_core(dump);
    };
    EXPECT_THROW(read_as(SHT_LOUSER + 11, 8), std::runtime_error);
    EXPECT_EQ(read_as(SHT_LOUSER + 14, sizeof warp).symbol, "_Z5stageILi3EEvPf");
}

std::string exception_named(std::uint32_t code) {
    std::string dump = real_dump();
    const elf_image image(real_dump());
    for (const Elf64_Shdr& section : image.sections()) {
        if (section.sh_type == SHT_LOUSER + 11)
            std::memcpy(&dump[section.sh_offset + 8], &code, sizeof code);
    }
    return read_gpu_core(dump).exception;
}

TEST(gpu_core, the_exceptions_of_recent_chips_have_names) {
    for (std::uint32_t code = 17; code <= 36; ++code)
        EXPECT_FALSE(exception_named(code).starts_with("exception")) << code;
    EXPECT_EQ(exception_named(21), "a leak of tensor memory");
    EXPECT_EQ(exception_named(99), "exception 99");
}

TEST(gpu_core, damage_gives_an_answer_or_an_error) {
    std::mt19937 random(1);
    int named = 0;
    int refused = 0;
    for (int trial = 0; trial < 500; ++trial) {
        std::string dump = real_dump();
        for (int i = 0; i < 30; ++i)
            dump[i % 8 == 0 ? random() % 1000 : dump.size() - 1 - random() % 1000] =
                static_cast<char>(random());
        try {
            named += read_gpu_core(dump).symbol ? 1 : 0;
        } catch (const std::runtime_error&) {
            ++refused;
        }
    }
    EXPECT_GT(named, 0);
    EXPECT_GT(refused, 0);
}

TEST(gpu_core, the_line_is_the_last_one_before_the_instruction) {
    const char* listing =
        "//## File \"a.cu\", line 19\n/*7f00*/ S2R\n//## File \"b.cuh\", line 20 inlined at "
        "\"a.cu\", line 3\n/*7f10*/ STG\n";
    EXPECT_EQ(source_line_in(listing, 0x7f10), "b.cuh:20");
    EXPECT_EQ(source_line_in(listing, 0x7f00), "a.cu:19");
    EXPECT_EQ(source_line_in("/*7f00*/ S2R", 0x7f00), std::nullopt);
}

TEST(symbols, a_long_name_loses_its_namespaces_and_keeps_what_tells_it_apart) {
    EXPECT_EQ(
        brief_name("void at::native::(anonymous namespace)::fill<4, c10::Half>(int, void (*)(int))",
                   20),
        "fill<4, Half>");
    EXPECT_EQ(brief_name("Grid<int>::step(float*)", 5), "Grid<int>::step");
    EXPECT_EQ(demangled("f"), "f");
}

}  // namespace
}  // namespace gpumon
