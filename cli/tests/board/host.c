/* Tries the generated driver on the computer of the manual's chapter, with its filter.
 * CYCLES is the simulator's count for samples of zero, and other_image is the filter for another core. */
#include "soc.h"
#include "tram_driver.h"

#define CHECK(condition) \
    if (!(condition)) return print("failed: " #condition "\n"), 1

extern const unsigned char other_image[];

/* One byte longer, to hold an image at an odd address. */
static unsigned char copy[TRAM_IMAGE_BYTES + 1];

static int is_interrupted(void) {
    unsigned pending;
    /* VexRiscv's mask of its external interrupts, and those that are pending. */
    __asm__ volatile("csrw 0xBC0, %1\n nop\n nop\n nop\n csrr %0, 0xFC0" : "=r"(pending) : "r"(1));
    return pending & 1;
}

static int run(void) {
    tram_start(ACCELERATOR);
    return tram_wait(ACCELERATOR) ? tram_exit_code(ACCELERATOR) : -1;
}

int main(void) {
    unsigned char *image = copy + 1, bytes[9];
    for (unsigned i = 0; i < TRAM_IMAGE_BYTES; i++) image[i] = tram_image[i];
    CHECK(!tram_wait(ACCELERATOR));
    CHECK(tram_load(ACCELERATOR, image, TRAM_IMAGE_BYTES) == TRAM_OK);
    CHECK(run() == 0 && tram_cycles(ACCELERATOR) == CYCLES);

    /* Bytes at any alignment, which leave their neighbours alone. */
    tram_write(ACCELERATOR, TRAM_VARIABLE_samples, "........", 8);
    tram_write(ACCELERATOR, TRAM_VARIABLE_samples + 3, "abcdefg", 7);
    tram_read(ACCELERATOR, TRAM_VARIABLE_samples + 2, bytes, 9);
    for (int i = 0; i < 9; i++) CHECK(bytes[i] == ".abcdefg"[i]);
    const int peak = run();
    CHECK(peak > 'a');

    /* A refused image changes nothing. */
    CHECK(tram_load(ACCELERATOR, other_image, SIZE_MAX) == TRAM_OTHER_CORE);
    CHECK(tram_load(ACCELERATOR, image, TRAM_IMAGE_BYTES - 1) == TRAM_DAMAGED_IMAGE);
    CHECK(tram_load(ACCELERATOR, image, 0) == TRAM_DAMAGED_IMAGE);
    const unsigned places[] = {0, 4, 8, 12, 15, 20, 23, TRAM_IMAGE_BYTES / 2, TRAM_IMAGE_BYTES - 1};
    for (unsigned i = 0; i < sizeof places / sizeof *places; i++) {
        image[places[i]] ^= 0x80;
        CHECK(tram_load(ACCELERATOR, image, TRAM_IMAGE_BYTES) == TRAM_DAMAGED_IMAGE);
        image[places[i]] ^= 0x80;
    }
    CHECK(tram_status(ACCELERATOR) == TRAM_STATUS_DONE && run() == peak);

    /* A write for the run at hand reaches no later one, however close to the end it comes. */
    unsigned delay = 0;
    for (int is_written = 1; is_written; delay++) {
        tram_start(ACCELERATOR);
        while (tram_cycles(ACCELERATOR) < CYCLES / 2) continue;
        for (volatile unsigned left = delay; left > 0; left--) continue;
        is_written = tram_write_running(ACCELERATOR, TRAM_VARIABLE_samples + 20, "\377\377\377", 3);
        CHECK(tram_wait(ACCELERATOR));
        tram_read(ACCELERATOR, TRAM_VARIABLE_samples + 20, bytes, 3);
        CHECK(bytes[0] == (is_written ? 255 : 0) && bytes[2] == bytes[0] && run() == peak);
    }
    CHECK(delay > 1);

    CHECK(!is_interrupted());
    tram_enable_interrupts(ACCELERATOR, TRAM_IRQ_PENDING_END);
    tram_start(ACCELERATOR);
    while (!is_interrupted()) continue;
    CHECK(tram_status(ACCELERATOR) == TRAM_STATUS_DONE);
    CHECK(tram_take_interrupts(ACCELERATOR) == TRAM_IRQ_PENDING_END && !is_interrupted());

    tram_start(ACCELERATOR);
    while (tram_cycles(ACCELERATOR) == 0) continue;
    tram_pause(ACCELERATOR);
    const uint64_t paused = tram_cycles(ACCELERATOR);
    CHECK(!tram_wait(ACCELERATOR) && tram_pc(ACCELERATOR) != 0);
    CHECK(tram_write_running(ACCELERATOR, TRAM_VARIABLE_samples, ".", 1) && tram_cycles(ACCELERATOR) == paused);
    tram_step(ACCELERATOR);
    CHECK(tram_cycles(ACCELERATOR) == paused + 1);
    tram_resume(ACCELERATOR);
    CHECK(tram_wait(ACCELERATOR) && tram_exit_code(ACCELERATOR) == peak);

    tram_start(ACCELERATOR);
    tram_stop(ACCELERATOR);
    CHECK(!tram_wait(ACCELERATOR));

    /* Loading stops a running core, and forgets what the host has written. */
    tram_start(ACCELERATOR);
    CHECK(tram_load(ACCELERATOR, tram_image, TRAM_IMAGE_BYTES) == TRAM_OK && run() == 0);
    print("all is well\n");
    return 0;
}
