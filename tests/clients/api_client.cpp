// Uses the C++ API in the way that its first argument names, and prints what came of it.
#include <dlfcn.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <gpu_monitor/gpu_monitor.hpp>
#include <iostream>
#include <map>
#include <thread>

namespace {

namespace gm = mtk::gpu_monitor;

void pause_ms(int ms) { std::this_thread::sleep_for(std::chrono::milliseconds(ms)); }

// See fake_nvml/scenario.hpp.
void give_cue(const std::string& name) {
    if (const char* folder = getenv("CUES")) std::ofstream(folder + ('/' + name)).close();
}

void threads() {
    const gm::region all("all");
    std::vector<std::thread> workers(8);
    for (auto& worker : workers) {
        worker = std::thread([] {
            const gm::region shared("shared");
            for (int i = 0; i < 5000; ++i) gm::region("tiny").end();
            pause_ms(300);
        });
    }
    for (auto& worker : workers) worker.join();
}

void forks() {
    const gm::region parents("parent");
    if (fork() == 0) return gm::insert_message("child");  // and unwinds its copy of the region
    wait(nullptr);
    if (fork() == 0) {
        const gm::region doomed("doomed");
        raise(SIGKILL);
    }
    wait(nullptr);
    pause_ms(2000);
}

void killed() {
    const gm::region open("open");
    pause_ms(200);
    gm::insert_message("last words");
    raise(SIGKILL);
}

void flood() {
    std::cout << "ready" << std::endl;
    std::cin.get();
    for (int i = 0; i < 5000; ++i) gm::insert_message(std::string(4000, 'x'));
    std::cout << "sent" << std::endl;
    std::cin.get();
}

void original() {
    if (const char* device = getenv("CURRENT_DEVICE")) {
        void* cuda = dlopen("libcuda.so.1", RTLD_NOW);
        reinterpret_cast<void (*)(int)>(dlsym(cuda, "set_current_device"))(std::stoi(device));
    }
    const auto caller = std::this_thread::get_id();
    bool on_caller = false;
    std::chrono::duration<double> took{};
    const auto list = gm::measure_power_consumption(
        [&] {
            on_caller = std::this_thread::get_id() == caller;
            const auto began = std::chrono::steady_clock::now();
            pause_ms(500);
            give_cue("burst");
            pause_ms(500);
            took = std::chrono::steady_clock::now() - began;
        },
        400);
    std::cout << on_caller << ' ' << list.size() << ' ' << list.back().temperature << ' '
              << list.back().memory << ' ' << gm::get_elapsed_time(list) << ' '
              << gm::get_integrated_power_consumption(list) << ' ' << took.count();
}

void throws() {
    try {
        gm::measure_power_consumption([] { throw std::out_of_range("mine"); }, 10);
    } catch (const std::out_of_range& error) {
        std::cout << error.what();
    }
}

void nested() {
    gm::options wanted;
    wanted.output = "outer.csv";
    gm::measurement outer(wanted);
    wanted.gpus = "1";
    wanted.output = "";
    gm::measurement inner(wanted);
    outer.start();
    gm::insert_message("before");
    inner.start();
    {
        const gm::region pass("both");
        pause_ms(200);
    }
    const std::string inside = inner.stop().json;
    std::cout << '[' << inside << ',' << outer.stop().json << ']';
}

void guest() {
    const auto signal_state = [] {
        std::ifstream status("/proc/thread-self/status");
        std::string state;
        for (std::string line; std::getline(status, line);) {
            if (line.find("SigBlk") == 0 || line.find("SigIgn") == 0) state += line;
        }
        for (int signal = 1; signal < 32; ++signal) {
            struct sigaction action = {};
            sigaction(signal, nullptr, &action);
            state += action.sa_handler == SIG_DFL ? '.' : 'h';
        }
        return state;
    };
    const std::string before = signal_state();
    gm::options wanted;
    wanted.output = "gpu.csv";
    static gm::measurement left_running(wanted);
    left_running.start();
    std::cout << (signal_state() == before ? "untouched" : "changed") << std::flush;
    if (getenv("FORKS") != nullptr && fork() == 0) {
        gm::insert_message("from a fork");
        try {
            left_running.stop();
        } catch (const gm::error&) {
            std::cout << ", refused" << std::flush;
        }
        _exit(0);
    }
    wait(nullptr);
    exit(5);
}

}  // namespace

int main(int /*argc*/, char** argv) try {
    const std::map<std::string, void (*)()> uses = {
        {"threads", threads},   {"forks", forks},   {"killed", killed}, {"flood", flood},
        {"original", original}, {"throws", throws}, {"nested", nested}, {"guest", guest}};
    uses.at(argv[1])();
} catch (const gm::error& error) {
    std::cerr << error.what();
    return 10 + error.status;
}
