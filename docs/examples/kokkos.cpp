// An ordinary Kokkos program. Under the preload its labels become regions.
#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ProfileSection.hpp>
#include <cstdio>

int main(int argc, char **argv) {
    Kokkos::ScopeGuard guard(argc, argv);
    Kokkos::View<double *> x("x", 1000), y("y", 1000);
    Kokkos::Profiling::ProfilingSection section("solver");
    double sum = 0;

    Kokkos::Profiling::pushRegion("steps");
    for (int step = 0; step < 3; step++) {
        section.start();
        Kokkos::parallel_for(
            "fill", 1000, KOKKOS_LAMBDA(int i) { x(i) = i; });
        Kokkos::parallel_reduce(
            "sum", 1000, KOKKOS_LAMBDA(int i, double &s) { s += x(i); }, sum);
        section.stop();
    }
    Kokkos::parallel_scan(
        "prefix", 1000, KOKKOS_LAMBDA(int i, double &s, bool) { s += x(i); });
    Kokkos::deep_copy(y, x);
    Kokkos::Profiling::popRegion();
    std::printf("%g\n", sum);
}
