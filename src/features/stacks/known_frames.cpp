#include "features/stacks/known_frames.hpp"

#include <algorithm>

#include "base/text/strings.hpp"

namespace gpumon {
namespace {

// Only frames that are on the stack while the thing itself happens belong here. torch.compile's and
// jax.jit's wrappers, for example, are also there whenever the compiled code runs.
constexpr auto known_frames = std::to_array<known_frame>({
    {"torch/_dynamo/convert_frame.py", "", cause::compiling, "torch.compile"},
    {"torch/_inductor/compile_fx.py", "compile_fx*", cause::compiling, "torch.compile"},
    {"torch/_inductor/compile_fx.py", "_compile_fx*", cause::compiling, "torch.compile"},
    {"torch/_inductor/runtime/triton_heuristics.py", "precompile", cause::compiling,
     "torch.compile"},
    {"torch/_inductor/runtime/triton_heuristics.py", "autotune*", cause::compiling,
     "torch.compile"},
    {"torch/_inductor/runtime/triton_heuristics.py", "coordinate_descent_tuning", cause::compiling,
     "torch.compile"},
    {"torch/_inductor/compile_worker/", "", cause::compiling, "torch.compile"},
    {"torch/utils/cpp_extension.py", "", cause::compiling, "torch.utils.cpp_extension"},
    {"triton/compiler/compiler.py", "compile", cause::compiling, "triton.jit"},
    {"triton/runtime/autotuner.py", "_bench", cause::compiling, "triton.autotune"},
    {"triton/runtime/build.py", "", cause::compiling, "triton.jit"},
    {"jax/_src/compiler.py", "", cause::compiling, "jax.jit"},
    // Not trace_to_jaxpr_nounits, which differentiates and transposes without compiling.
    {"jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr", cause::compiling, "jax.jit"},
    {"jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_dynamic*", cause::compiling,
     "jax.jit"},
    {"jax/_src/interpreters/partial_eval.py", "trace_to_jaxpr_nocache", cause::compiling,
     "jax.jit"},
    {"jax/_src/interpreters/pxla.py", "compile", cause::compiling, "jax.jit"},
    {"jax/_src/interpreters/pxla.py", "lower_*", cause::compiling, "jax.jit"},
    {"jax/_src/interpreters/mlir.py", "", cause::compiling, "jax.jit"},
    {"cupy/cuda/compiler.py", "", cause::compiling, "CuPy"},
    {"numba/core/dispatcher.py", "compile", cause::compiling, "numba.jit"},
    {"numba/cuda/dispatcher.py", "compile", cause::compiling, "numba.cuda.jit"},
    {"numba_cuda/numba/cuda/dispatcher.py", "compile", cause::compiling, "numba.cuda.jit"},

    {"<frozen importlib._bootstrap", "", cause::importing, "import"},
    {"importlib/_bootstrap", "", cause::importing, "import"},

    {"torch/utils/data/dataloader.py", "", cause::loading, known_via::data_loader},
    {"torch/utils/data/_utils/", "", cause::loading, known_via::data_loader},

    {"transformers/trainer.py", "_save_checkpoint", cause::writing, "Trainer._save_checkpoint"},
    {"transformers/trainer.py", "save_model", cause::writing, "Trainer.save_model"},
    {"transformers/", "save_pretrained", cause::writing, "save_pretrained"},
    {"lightning/", "save_checkpoint", cause::writing, "Trainer.save_checkpoint"},
    {"pytorch_lightning/", "save_checkpoint", cause::writing, "Trainer.save_checkpoint"},
    {"accelerate/accelerator.py", "save_*", cause::writing, ""},
    {"deepspeed/runtime/engine.py", "save_checkpoint", cause::writing, "save_checkpoint"},
    {"orbax/checkpoint/", "save", cause::writing, "orbax.save"},
    {"flax/training/checkpoints.py", "save_checkpoint*", cause::writing, ""},
    {"torch/distributed/checkpoint/state_dict_saver.py", "", cause::writing,
     "torch.distributed.checkpoint.save"},
    {"torch/serialization.py", "save", cause::writing, "torch.save"},
    {"safetensors/", "save*", cause::writing, ""},
    {"numpy/lib/", "save*", cause::writing, ""},
    {"cupy/_io/", "save*", cause::writing, ""},
    {"pandas/", "to_csv", cause::writing, "DataFrame.to_csv"},
    {"pandas/", "to_parquet", cause::writing, "DataFrame.to_parquet"},
    {"joblib/numpy_pickle.py", "dump", cause::writing, "joblib.dump"},
    {"json/__init__.py", "dump", cause::writing, "json.dump"},
    {"h5py/_hl/", "create_dataset", cause::writing, "h5py.Group.create_dataset"},
    {"h5py/_hl/dataset.py", "__setitem__", cause::writing, "writing an h5py dataset"},
    {"PIL/Image.py", "save", cause::writing, "Image.save"},
    {"shutil.py", "copy*", cause::writing, ""},

    {"transformers/", "from_pretrained", cause::reading, "from_pretrained"},
    {"torch/distributed/checkpoint/state_dict_loader.py", "", cause::reading,
     "torch.distributed.checkpoint.load"},
    {"torch/serialization.py", "load", cause::reading, "torch.load"},
    {"safetensors/", "load*", cause::reading, ""},
    {"numpy/lib/", "load*", cause::reading, ""},
    {"numpy/lib/", "genfromtxt", cause::reading, ""},
    {"numpy/lib/", "read_array", cause::reading, "numpy.load"},
    {"cupy/_io/", "load*", cause::reading, ""},
    {"pandas/io/", "read_*", cause::reading, ""},
    {"joblib/numpy_pickle.py", "load", cause::reading, "joblib.load"},
    {"json/__init__.py", "load", cause::reading, "json.load"},
    {"h5py/_hl/dataset.py", "__getitem__", cause::reading, "reading an h5py dataset"},
    {"gzip.py", "read*", cause::reading, "reading a gzip file"},

    {"torch/cuda/", "synchronize", cause::synchronising, "torch.cuda.synchronize"},
    {"torch/accelerator/", "synchronize", cause::synchronising, "torch.accelerator.synchronize"},
    {"torch/_tensor_str.py", "", cause::synchronising, "printing a tensor"},
    {"torch/_tensor.py", "__format__", cause::synchronising, "printing a tensor"},
    {"jax/_src/api.py", "block_until_ready", cause::synchronising, "jax.block_until_ready"},
    {"jax/_src/api.py", "device_get", cause::synchronising, "jax.device_get"},
    {"jax/_src/array.py", "_value", cause::synchronising, "reading a JAX array"},
    {"cupy/__init__.py", "asnumpy", cause::synchronising, "cupy.asnumpy"},

    {"queue.py", "get", cause::waiting, known_via::queue},
    {"multiprocessing/queues.py", "get", cause::waiting, known_via::queue},
    {"concurrent/futures/_base.py", "result*", cause::waiting, known_via::future},
    {"multiprocessing/pool.py", "", cause::waiting, known_via::pool},
    {"threading.py", "join", cause::waiting, known_via::join},
    {"multiprocessing/process.py", "join", cause::waiting, known_via::join},
    {"torch/_inductor/async_compile.py", "shutdown_compile_workers", cause::waiting,
     "the compiler's workers"},
    {"subprocess.py", "", cause::waiting, known_via::subprocess},
    {"requests/", "", cause::waiting, "requests"},
    {"urllib/request.py", "urlopen", cause::waiting, "urlopen"},
    {"http/client.py", "", cause::waiting, "http.client"},
    {"torch/distributed/distributed_c10d.py", "barrier", cause::waiting,
     "torch.distributed.barrier"},
});

bool file_begins_with_any(const code_place& frame, std::initializer_list<std::string_view> starts) {
    return frame.origin != code_origin::user && starts_with_any(frame.file, starts);
}

}  // namespace

std::optional<known_frame> match_frame(const code_place& frame) {
    if (frame.origin == code_origin::user) return std::nullopt;
    for (const known_frame& known : known_frames) {
        const std::string_view name = known.function;
        const bool is_named = name.ends_with('*')
                                  ? frame.function.starts_with(name.substr(0, name.size() - 1))
                                  : name.empty() || frame.function == name;
        if (is_named && frame.file.starts_with(known.file)) return known;
    }
    return std::nullopt;
}

bool is_model_call(const code_place& frame) {
    return file_begins_with_any(frame,
                                {"torch/autograd/", "flax/linen/module.py", "keras/src/layers/"}) ||
           (frame.function == "_call_impl" && file_begins_with_any(frame, {"torch/nn/modules/"}));
}

bool is_gpu_library(const code_place& frame) {
    return file_begins_with_any(
        frame, {"torch/", "triton/", "jax/", "jaxlib/", "flax/", "optax/", "cupy/", "cupyx/",
                "numba/cuda/", "numba_cuda/", "pycuda/", "warp/", "tensorflow/", "keras/", "cudf/",
                "transformers/models/", "transformers/generation/"});
}

bool is_host_library(const code_place& frame) {
    return file_begins_with_any(
               frame, {"numpy/", "scipy/", "sklearn/", "skimage/", "pandas/", "PIL/", "cv2/",
                       "matplotlib/", "tokenizers/", "librosa/", "transformers/tokenization_"}) ||
           (frame.origin == code_origin::standard && !is_pass_through(frame));
}

bool is_pass_through(const code_place& frame) {
    const std::string& name = frame.function;
    return name.find("wrap") != std::string::npos || name.starts_with("decorate") ||
           name.starts_with("inner") || name == "_use_grad" || name.starts_with('<') ||
           file_begins_with_any(frame, {"contextlib.py", "functools.py", "transformers/trainer",
                                        "lightning/pytorch/trainer/", "lightning/pytorch/loops/",
                                        "pytorch_lightning/trainer/", "pytorch_lightning/loops/"});
}

std::string public_name(const code_place& frame) {
    // A frame does not name its class, but these files' methods are the commonest of all.
    if (frame.file == "torch/_tensor.py") return "Tensor." + frame.function;
    if (frame.file == "torch/nn/modules/module.py")
        return "Module." + (frame.function == "_call_impl" ? "__call__" : frame.function);
    for (const std::string part : {"random", "numpy", "lax", "nn"}) {
        if (frame.file.starts_with("jax/_src/" + part)) return "jax." + part + '.' + frame.function;
    }
    std::string_view path = frame.file;
    if (!path.ends_with(".py"))
        return frame.function.substr(0, frame.function.find('<', 1));  // native, or generated
    path.remove_suffix(3);
    std::vector<std::string> parts;
    for (const std::string_view part : split(path, '/')) {
        // Packages export what their private parts define. NumPy and pandas do so for all parts.
        const bool is_flat = !parts.empty() && (parts[0] == "pandas" || part == "lib");
        if (!parts.empty() && (part.starts_with('_') || is_flat)) break;
        parts.emplace_back(part);
    }
    parts.push_back(frame.function);
    return join(parts, ".");
}

}  // namespace gpumon
