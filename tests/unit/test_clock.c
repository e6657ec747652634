#include "core/base/clock.h"
#include "tests/unit/check.h"

/* A counter that moves by `step`, and whose reading takes `read_ticks`. */
static struct simulated {
    uint64_t step, read_ticks;
    bool never_repeats; /* as AMD's, which adds 1 instead */
    uint64_t now, shown, readings;
} counter;

static uint64_t read_counter(void) {
    bool is_interrupted = ++counter.readings % 10 == 3 && counter.read_ticks;
    counter.now += is_interrupted ? 50000 : counter.read_ticks;
    uint64_t stepped = counter.now / counter.step * counter.step;
    counter.shown = stepped > counter.shown ? stepped : counter.shown + counter.never_repeats;
    return counter.shown;
}

static uint64_t step_of(struct simulated simulated) {
    counter = simulated;
    return ptick_clock_step(read_counter);
}

TEST(a_fine_clock_steps_by_the_time_of_a_reading) {
    assert_int_equal(step_of((struct simulated){.step = 1, .read_ticks = 24}), 24);
}

TEST(a_coarse_clock_steps_by_its_own_step) {
    assert_int_equal(step_of((struct simulated){.step = 40, .read_ticks = 20}), 40);
}

TEST(rises_that_only_keep_readings_apart_are_no_step) {
    assert_in_range(step_of((struct simulated){26, 20, .never_repeats = true}), 25, 26);
}

TEST(a_clock_that_stands_still_has_no_step) {
    assert_int_equal(step_of((struct simulated){.step = 1}), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fine_clock_steps_by_the_time_of_a_reading),
        cmocka_unit_test(a_coarse_clock_steps_by_its_own_step),
        cmocka_unit_test(rises_that_only_keep_readings_apart_are_no_step),
        cmocka_unit_test(a_clock_that_stands_still_has_no_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
