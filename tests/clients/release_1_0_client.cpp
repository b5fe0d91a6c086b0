// A program as a user wrote it for release 1.0.0. It is built against that release's headers.
#include <gpu_monitor/gpu_monitor.hpp>
#include <iostream>
#include <thread>

int main() {
    namespace gm = mtk::gpu_monitor;
    gm::measurement measurement;
    measurement.start();
    gm::insert_message("from C++");
    gpu_monitor_insert_message("from C");
    {
        const gm::region outer("outer");
        const gpu_monitor_region inner = gpu_monitor_region_begin("inner");
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        gpu_monitor_region_end(inner);
    }
    std::cout << measurement.stop().json;
}
