#include "recording/layout.hpp"

#include <gtest/gtest.h>

namespace gpumon {
namespace {

TEST(table_of, is_the_inverse_of_folder_of) {
    for (const char* table : {"gpu.csv", "runs/gpu", "/a.d/b.d", "./.hidden"})
        EXPECT_EQ(table_of(folder_of(table)), table);
}

TEST(table_of, ignores_trailing_slashes) {
    EXPECT_EQ(table_of("runs/gpu.csv.d/"), "runs/gpu.csv");
    EXPECT_EQ(table_of("gpu.csv.d//"), "gpu.csv");
}

TEST(table_of, leaves_another_folders_name_alone) { EXPECT_EQ(table_of("runs.1/"), "runs.1"); }

}  // namespace
}  // namespace gpumon
