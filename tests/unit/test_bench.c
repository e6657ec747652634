/* libptick-bench, through its public interface. */
#include <errno.h>
#include <math.h>
#include <ptick/bench.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

static int create(void **state) {
    *state = ptick_bench_create();
    return 0;
}

static int destroy(void **state) {
    ptick_bench_destroy(*state);
    return 0;
}

static void add(ptick_timer *timer, int times, uint64_t ticks) {
    while (times-- > 0)
        ptick_timer_add(timer, ticks);
}

static void count_call(void *calls) {
    ++*(int64_t *)calls;
}

static int64_t read_calls(void *calls) {
    return *(int64_t *)calls;
}

static int64_t measure(const ptick_timer *timer, const char *name) {
    int64_t total = -1;
    assert_int_equal(ptick_timer_measure(timer, name, &total), 0);
    return total;
}

static void keeps_exact_figures(void **state) {
    ptick_timer *timer = ptick_bench_timer(*state, "t");
    add(timer, 1, 3000);
    add(timer, 1, 1000);
    add(ptick_bench_timer(*state, "t"), 1, 2000);
    assert_int_equal(ptick_timer_count(timer), 3);
    assert_int_equal(ptick_timer_last(timer), 2000);
    assert_int_equal(ptick_timer_min(timer), 1000);
    assert_int_equal(ptick_timer_max(timer), 3000);
    assert_int_equal(ptick_timer_total(timer), 6000);
    assert_float_equal(ptick_timer_mean(timer, PTICK_TIMER_PLAIN), 2000, 0);
    assert_float_equal(ptick_timer_stddev(timer, PTICK_TIMER_PLAIN), 1000, 1e-3);
}

static void reset_leaves_zeros(void **state) {
    ptick_timer *timer = ptick_bench_timer(*state, "t");
    add(timer, 5, 70);
    ptick_timer_start(timer);
    ptick_timer_reset(timer);
    assert_int_equal(ptick_timer_stop(timer), 0);
    assert_int_equal(ptick_timer_count(timer) + ptick_timer_min(timer), 0);
    assert_true(ptick_timer_percentile(timer, 50) == 0);
    for (ptick_timer_rule rule = PTICK_TIMER_TRIMMED; rule <= PTICK_TIMER_LIBOIL; rule++)
        assert_true(ptick_timer_mean(timer, rule) + ptick_timer_stddev(timer, rule) == 0);
}

static void percentiles_are_by_nearest_rank(void **state) {
    ptick_timer *timer = ptick_bench_timer(*state, "t");
    add(timer, 500, 10);
    add(timer, 499, 1000000);
    add(timer, 1, 9000000);
    assert_true(ptick_timer_percentile(timer, 0) == 10);
    assert_true(ptick_timer_percentile(timer, 50) == 10);
    assert_float_equal(ptick_timer_percentile(timer, 50.1), 1000000, 4000);
    assert_float_equal(ptick_timer_percentile(timer, 99.9), 1000000, 4000);
    assert_true(ptick_timer_percentile(timer, 100) == 9000000);
    assert_true(ptick_timer_percentile(timer, 250) == 9000000);
}

static void trims_only_slow_outliers(void **state) {
    ptick_timer *timer = ptick_bench_timer(*state, "t");
    add(timer, 500, 100001);
    add(timer, 500, 110001);
    add(timer, 3, 900000000);
    assert_int_equal(ptick_timer_kept(timer, PTICK_TIMER_TRIMMED), 1000);
    assert_true(ptick_timer_mean(timer, PTICK_TIMER_TRIMMED) == 105001);
    assert_float_equal(ptick_timer_stddev(timer, PTICK_TIMER_TRIMMED), 5002.5, 0.01);
    assert_int_equal(ptick_timer_kept(timer, PTICK_TIMER_PLAIN), 1003);
    add(timer, 1, 1);
    assert_int_equal(ptick_timer_kept(timer, PTICK_TIMER_TRIMMED), 1001);
}

static void liboil_trims_harder_as_samples_add_up(void **state) {
    ptick_timer *timer = ptick_bench_timer(*state, "t");
    add(timer, 5, 100);
    add(timer, 5, 110);
    assert_true(ptick_timer_mean(timer, PTICK_TIMER_LIBOIL) == 105);
    assert_float_equal(ptick_timer_stddev(timer, PTICK_TIMER_LIBOIL), sqrt(250 + 100) / 9, 1e-6);
    add(timer, 495, 100);
    add(timer, 495, 110);
    assert_true(ptick_timer_mean(timer, PTICK_TIMER_LIBOIL) == 100);
    assert_true(ptick_timer_mean(timer, PTICK_TIMER_TRIMMED) == 105);
}

static void liboil_sees_the_first_ten_durations(void **state) {
    ptick_timer *timer = ptick_bench_timer(*state, "t");
    for (uint64_t ticks = 101; ticks <= 110; ticks++)
        add(timer, 1, ticks);
    add(timer, 50, 7);
    assert_true(ptick_timer_mean(timer, PTICK_TIMER_LIBOIL) == 105.5);
    assert_int_equal(ptick_timer_min(timer), 7);
}

static void spins_sample_each_call_and_batches_all(void **state) {
    int64_t calls = 0;
    uint64_t samples[3];
    assert_int_equal(ptick_bench_define(*state, "n", read_calls, NULL, &calls), 0);
    ptick_timer *spun = ptick_bench_timer(*state, "spun");
    ptick_timer_spin(spun, count_call, &calls, 3, samples);
    assert_int_equal(ptick_timer_count(spun), 3);
    assert_int_equal(ptick_timer_total(spun), samples[0] + samples[1] + samples[2]);

    ptick_timer *batched = ptick_bench_timer(*state, "batched");
    uint64_t ticks = ptick_timer_batch(batched, count_call, &calls, 40);
    assert_int_equal(ptick_timer_total(batched), ticks);
    assert_int_equal(ptick_timer_count(batched), 1);
    assert_int_equal(measure(spun, "n"), 3);
    assert_int_equal(measure(batched, "n"), 40);
}

static void *take_ten(void *calls) {
    *(int64_t *)calls -= 10;
    return calls;
}

static void times_the_preparing_apart(void **state) {
    int64_t calls = 0;
    ptick_bench_define(*state, "n", read_calls, NULL, &calls);
    ptick_timer *preparing = ptick_bench_timer(*state, "p");
    ptick_timer *calling = ptick_bench_timer(*state, "c");
    ptick_timer_tick_apart(preparing, calling, take_ten, count_call, &calls);
    ptick_timer_tick_apart(NULL, calling, take_ten, count_call, &calls);
    assert_int_equal(measure(preparing, "n"), -10);
    assert_int_equal(measure(calling, "n"), 2);
}

static void built_in_measures_see_sleep_work_and_faults(void **state) {
    enum { PAGES = 32, MS = 1000000 };
    const char *names[] = {"wall_ns", "cpu_ns", "user_ns", "idle_ns", "faults", "switches"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        assert_int_equal(ptick_bench_use(*state, names[i]), 0);
    size_t page = (size_t)getpagesize();
    char *pages =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ptick_timer *timer = ptick_bench_timer(*state, "t");

    ptick_timer_start(timer);
    nanosleep(&(struct timespec){.tv_nsec = 20L * MS}, NULL);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 25; clock() < end;)
        for (int i = 0; i < 100000; i++)
            PTICK_BENCH_HIDE(i);
    for (size_t i = 0; i < PAGES; i++)
        pages[i * page] = 1;
    double ns = ptick_bench_ns((double)ptick_timer_stop(timer));

    munmap(pages, PAGES * page);
    assert_in_range(ns, 59 * MS, (double)measure(timer, "wall_ns") * 1.01);
    assert_in_range(measure(timer, "cpu_ns"), 39 * MS, measure(timer, "wall_ns") - 19L * MS);
    assert_in_range(measure(timer, "user_ns"), 1, measure(timer, "wall_ns"));
    assert_in_range(measure(timer, "idle_ns"), 19 * MS, measure(timer, "wall_ns") - 39L * MS);
    assert_true(measure(timer, "faults") >= PAGES);
    assert_true(measure(timer, "switches") >= 1);
}

static int64_t seven_more(void *calls, int64_t before) {
    return read_calls(calls) - before + 7;
}

static void tells_what_measures_cost(void **state) {
    int64_t calls = 0, amount = 0;
    uint64_t ticks = 0;
    ptick_bench_define(*state, "n", read_calls, seven_more, &calls);
    assert_int_equal(ptick_bench_cost(*state, "n", NULL, &amount), 0);
    assert_int_equal(amount, 7);
    assert_int_equal(ptick_bench_cost(*state, "faults", &ticks, &amount), 0);
    assert_true(ticks > 0 && amount == 0);
    assert_int_equal(ptick_bench_cost(*state, NULL, &ticks, &amount), 0);
    assert_int_equal(ticks, amount);
    assert_true(ptick_bench_warm_up(10000) > 0);
}

static void refuses_bad_names_and_paths(void **state) {
    int64_t total;
    assert_int_equal(ptick_bench_use(*state, "cpu"), -ENOENT);
    assert_int_equal(ptick_bench_use(*state, "cpu_ns"), 0);
    assert_int_equal(ptick_bench_use(*state, "cpu_ns"), -EEXIST);
    assert_int_equal(ptick_bench_define(*state, "faults", read_calls, NULL, NULL), -EEXIST);
    assert_int_equal(ptick_bench_define(*state, "n", NULL, NULL, NULL), -EINVAL);
    assert_int_equal(ptick_bench_cost(*state, "n", NULL, NULL), -ENOENT);
    assert_int_equal(ptick_timer_measure(ptick_bench_timer(*state, "t"), "n", &total), -ENOENT);
    assert_int_equal(ptick_bench_save(*state, "no/such/folder/b.prof"), -ENOENT);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(keeps_exact_figures),
        TEST(reset_leaves_zeros),
        TEST(percentiles_are_by_nearest_rank),
        TEST(trims_only_slow_outliers),
        TEST(liboil_trims_harder_as_samples_add_up),
        TEST(liboil_sees_the_first_ten_durations),
        TEST(spins_sample_each_call_and_batches_all),
        TEST(times_the_preparing_apart),
        TEST(built_in_measures_see_sleep_work_and_faults),
        TEST(tells_what_measures_cost),
        TEST(refuses_bad_names_and_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
