/* An MPI program in which rank R works for R * 20 ms before each of five barriers. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 5; i++) {
        usleep((useconds_t)rank * 20000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
