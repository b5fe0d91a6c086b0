#include "features/stacks/native/symbol_lookup.hpp"

#include <gmock/gmock.h>

#include "fake_program.hpp"
#include "features/stacks/native/code_owner.hpp"
#include "features/stacks/native/function_names.hpp"

namespace gpumon {
namespace {

using testing::ElementsAre;

TEST(symbol_lookup, a_symbol_names_only_the_bytes_that_it_covers) {
    const auto found = look_up_code(fake_program().memory.bytes,
                                    {fake_program::outer + 5, fake_program::inner - 1, 1U << 30U});
    EXPECT_THAT(found, ElementsAre(inlined_calls{{"heat::outer"}}, inlined_calls{{""}},
                                   inlined_calls{{""}}));
}

TEST(symbol_lookup, inlined_calls_get_their_own_lines) {
    const auto found = look_up_code(
        fake_program().memory.bytes, {fake_program::inner, fake_program::outer},
        [](const std::string& addresses) {
            EXPECT_EQ(addresses, "540\n540\n580\n580\n");
            return "0x540\nnearest\n??:0\n0x580\n_Z4waitv\na.h:3 (discriminator 2)\n??\nb.f90:9\n";
        });
    EXPECT_THAT(found, ElementsAre(inlined_calls{{"wait", "a.h", 3}, {"solver::inner", "b.f90", 9}},
                                   inlined_calls{{"heat::outer"}}));
}

TEST(symbol_lookup, names_are_as_their_authors_wrote_them) {
    for (const auto& [symbol, name] : {std::pair{"_ZNK4grid4sizeEv.isra.0", "grid::size"},
                                       {"read@@GLIBC_2.2.5", "read"},
                                       {"__solver_MOD_step", "solver::step"},
                                       {"solver_mp_step_", "solver::step"},
                                       {"_QMsolverPstep", "solver::step"},
                                       {"a\xff", "a\\xff"}})
        EXPECT_EQ(function_name_of(symbol), name);
}

TEST(code_owner, a_binary_is_the_users_unless_it_is_installed_or_a_vendors) {
    const job_folders job{"/home/ann/heat", "/home/ann"};
    const auto is_users = [&](const char* path) {
        return is_users_binary(path, "/scratch/app/bin/solve", job);
    };
    for (const char* path : {"/scratch/app/bin/solve", "/scratch/app/lib/libmesh.so.2",
                             "/home/ann/heat/build/lib/libheat.so", "/home/ann/libcurrents.so"})
        EXPECT_TRUE(is_users(path)) << path;
    for (const char* path : {"/usr/lib/x86_64-linux-gnu/libc.so.6", "/opt/hdf5/lib/libhdf5.so",
                             "/scratch/app/lib/libcublas.so.13", "/home/ann/heat/libcupti.so.13",
                             "/home/ann/heat/.venv/lib/python3.12/site-packages/x.so", "[vdso]"})
        EXPECT_FALSE(is_users(path)) << path;
}

TEST(code_owner, other_peoples_code_in_the_users_program_is_a_librarys) {
    const auto origin_of = [](std::vector<line_in_source> stack) {
        std::vector<native_frame> frames;
        frames.reserve(stack.size());
        for (line_in_source& each : stack) frames.push_back({std::move(each), "/w/app", true});
        return recordable_places(frames, {"/w", "/home/ann"}).front().origin;
    };
    EXPECT_EQ(origin_of({{"step", "/w/a.cu", 3}}), code_origin::user);
    EXPECT_EQ(origin_of({{"std::vector<int> mesh::cells<int>", "/w/a.cu", 3}}), code_origin::user);
    EXPECT_EQ(origin_of({{"cudaMalloc<float>", "/c/targets/sbsa-linux/include/cuda_runtime.h", 9}}),
              code_origin::library);
    EXPECT_EQ(origin_of({{"void thrust::sort<int*>"}}), code_origin::library);
    EXPECT_EQ(origin_of({{""}, {"cudaMemcpy"}, {"main"}}), code_origin::library);
    EXPECT_EQ(origin_of({{""}, {"main"}}), code_origin::user);
    const line_in_source helper{"(anonymous namespace)::fence_internal"};
    EXPECT_EQ(origin_of({helper, {"Kokkos::fence"}, {"main", "/w/a.cu", 3}}), code_origin::library);
    EXPECT_EQ(origin_of({helper, {"Kokkos::fence"}, {"main"}}), code_origin::user);
}

}  // namespace
}  // namespace gpumon
