#include <gtest/gtest.h>

#include <random>

#include "features/kernels/names/kernel_traits.hpp"

namespace gpumon {
namespace {

// A name, and then its short name, class and precision.
constexpr auto known_kernel_names = std::to_array<std::pair<const char*, const char*>>({
    // cuBLAS
    {"nvjet_sm90_tst_192x192_64x4_2x1_v_bz_coopB_bias_TNN",
     "nvjet_tst_192x192_bias_TNN matmul bf16"},
    {"nvjet_hsh_256x128_64x4_1x2_h_bz_coopA_NNT", "nvjet_hsh_256x128_NNT matmul fp16"},
    {"nvjet_qqtst_112x128_128x7_2x1_v_bz_coopA_algo2_TNN", "nvjet_qqtst_112x128_TNN matmul fp8"},
    {"nvjet_sm100_zzz_128x128_NNT", "nvjet_zzz_128x128_NNT matmul -"},
    {"sm80_xmma_gemm_f32f32_f32f32_f32_tt_n_tilesize128x32x8_stage3_warpsize2x2x1_ffma_aligna4_"
     "alignc4",
     "gemm_f32f32_f32f32_tt_128x32x8 matmul fp32"},
    {"sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n_tilesize64x64x32_warpgroupsize1x1x1_execute_segment_k_"
     "off_kernel__5x_cublas",
     "gemm_f32f32_tf32f32_nn_64x64x32 matmul tf32"},
    {"sm90_xmma_gemm_f64f64_f64f64_f64_nt_n_tilesize128x128x16_stage3",
     "gemm_f64f64_f64f64_f64_nt_128x128x16 matmul fp64"},
    {"void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm_128x128_32x5_nt_align4>(int)",
     "s1688gemm_128x128_nt matmul tf32"},
    {"void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>(int)",
     "simt_sgemm_256x128_nn matmul fp32"},
    {"ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nn matmul fp32"},
    {"ampere_bf16_s16816gemm_bf16_128x64_tn", "ampere_bf16_s16816gemm_bf16_128x64_tn matmul bf16"},
    {"std::enable_if<!(false), void>::type internal::gemvx::kernel<int, int, __half, float>(int)",
     "gemvx matmul fp16"},
    // cuDNN and attention
    {"sm86_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc_tilesize64x256x32_stage4",
     "fprop_gemm_bf16bf16_bf16f32_64x256x32 convolution bf16"},
    {"void cudnn::engines_precompiled::nchwToNhwcKernel<__half, __half, float, false>(int)",
     "nchwToNhwc cast_or_copy fp16"},
    {"void cudnn::bn_bw_1C11_kernel_new<float, float, float2, 512, true, 1>(float)",
     "bn_bw_1C11_kernel_new normalisation fp32"},
    {"cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_knob_7_64x128x64_4x1x1_kernel0_0",
     "sdpa_flash_fprop_f16_64x128x64 attention bf16_or_fp16"},
    {"void pytorch_flash::flash_fwd_kernel<Flash_fwd_kernel_traits<64, 128, 128, 4, false, false, "
     "cutlass::bfloat16_t>, true>(int)",
     "flash_fwd attention bf16"},
    // PyTorch
    {"void "
     "at::native::unrolled_elementwise_kernel<at::native::direct_copy_kernel_cuda(at::"
     "TensorIteratorBase&)::{lambda()#3}::operator()() const::{lambda(float)#1}, std::array<char*, "
     "2ul> >(int)",
     "direct_copy cast_or_copy fp32"},
    {"void at::native::vectorized_elementwise_kernel<4, at::native::AUnaryFunctor<double, double, "
     "double, at::native::binary_internal::MulFunctor<double> >, std::array<char*, 2ul> >(int)",
     "Mul elementwise fp64"},
    {"void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, "
     "at::native::MeanOps<float, float>, unsigned int, float, 4> >(int)",
     "MeanOps reduction fp32"},
    {"triton_poi_fused_add_convolution_relu_3", "triton_poi_add_convolution_relu_3 elementwise -"},
    {"triton_per_fused_native_layer_norm_0", "triton_per_native_layer_norm_0 normalisation -"},
    {"triton_tem_fused_addmm_2", "triton_tem_addmm_2 matmul -"},
    // XLA, CuPy, CUB, Thrust and NCCL
    {"loop_add_fusion_2", "loop_add_fusion_2 elementwise -"},
    {"input_reduce_fusion", "input_reduce_fusion reduction -"},
    {"wrapped_convert", "wrapped_convert cast_or_copy -"},
    {"gemm_fusion_dot_1", "gemm_fusion_dot_1 matmul -"},
    {"cupy_add__float64_float64_float64", "cupy_add elementwise fp64"},
    {"cupy_add__float_float64_float64", "cupy_add elementwise fp64"},
    {"void vector_fft<4096u, EPT<32u>, 1u, 3u, (padding_t)70, (twiddle_t)0, "
     "(loadstore_modifier_t)2, (layout_t)0, unsigned int, double, HostConfigPlaceholder>"
     "(kernel_arguments_t<unsigned int>)",
     "vector_fft fft fp64"},
    {"cupy_sum", "cupy_sum reduction -"},
    {"void cub::CUB_200700_NS::DeviceReduceKernel<cub::DeviceReducePolicy<double, int>::Policy600, "
     "double*>(int)",
     "DeviceReduce reduction fp64"},
    {"void cub::detail::for_each::static_kernel<cub::detail::for_each::policy_hub_t::policy_350_t, "
     "long, thrust::cuda_cub::for_each_f<thrust::device_ptr<float>, "
     "thrust::detail::wrapped_function<advect, void> > >(long)",
     "advect other -"},
    {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
     "nccl_AllReduce_Sum_bf16_RING_LL communication -"},
    // Users' own kernels, whose words prove nothing
    {"void "
     "Kokkos::Impl::cuda_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<heat::update(int)::"
     "{lambda(int)#1}, Kokkos::RangePolicy<Kokkos::Cuda>, Kokkos::Cuda> >(int)",
     "update other -"},
    {"copy_halo_120_gpu", "copy_halo_120_gpu other -"},
    {"residual_88_gpu__red", "residual_88_gpu__red reduction -"},
    {"nvkernel_add2s2_omp__F1L1959_25_", "nvkernel_add2s2_omp__F1L1959_25_ other -"},
    {"void solver::reduce_norm<double>(double*, int)", "solver::reduce_norm<double> other -"},
    {"void (anonymous namespace)::convolve(float*)", "(anonymous namespace)::convolve other -"},
    {"void my_sgemm<float>(float*)", "my_sgemm<float> matmul -"},
});

TEST(kernel_names, give_a_short_name_a_class_and_a_precision) {
    for (const auto& [name, expected] : known_kernel_names) {
        const kernel_traits traits = traits_of_kernel(name);
        EXPECT_EQ(traits.short_name + ' ' + std::string(name_of(traits.kind)) + ' ' +
                      std::string(traits.type ? name_of(*traits.type) : "-"),
                  expected);
    }
}

TEST(kernel_names, a_compilers_fusions_and_a_matrix_vector_product_have_no_role) {
    for (const char* name :
         {"triton_poi_fused_add_0", "loop_add_fusion", "void gemv2T_kernel_val<int, float>(int)"})
        EXPECT_EQ(traits_of_kernel(name).role, kernel_role::none) << name;
}

TEST(kernel_names, a_name_that_is_cut_anywhere_still_has_a_short_name) {
    std::mt19937 random(1);
    for (const auto& [whole, expected] : known_kernel_names) {
        const std::string_view name = whole;
        for (int round = 0; round < 10; ++round) {
            const std::string_view part = name.substr(0, 6 + random() % name.size());
            EXPECT_NE(traits_of_kernel(part).short_name, "") << part;
        }
    }
}

}  // namespace
}  // namespace gpumon
