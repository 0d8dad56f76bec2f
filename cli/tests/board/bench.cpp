// An iCEBreaker under Verilator. Its argument is the clock cycles of a bit on the serial line.
//
// Standard input and output carry pairs of bytes. In: 'd' and a byte for the serial line, 'b' and the buttons that are
// down, 'r' and whether the reset button is, 'w' and how many thousand cycles to wait. Out: 'd' and a byte from the
// line, 'l' and the LEDs that are now lit, 'w' after a wait. It ends with its input.

#include <poll.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <deque>

#include "Vtram_board.h"

namespace {

constexpr int kFrameBits = 10;

void report(char kind, unsigned value) {
    const char pair[] = {kind, static_cast<char>(value)};
    if (write(STDOUT_FILENO, pair, sizeof pair) < 0) {
        std::exit(0);
    }
}

void take_input(std::deque<uint8_t> &input, int milliseconds) {
    pollfd source = {STDIN_FILENO, POLLIN, 0};
    if (poll(&source, 1, milliseconds) > 0) {
        uint8_t bytes[4096];
        const ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
        if (count <= 0) {
            std::exit(0);
        }
        input.insert(input.end(), bytes, bytes + count);
    }
}

class Bench {
   public:
    explicit Bench(int period) : period_(period) { board_.rx = board_.reset = 1; }

    // Does one thing, in the time of one frame. So bytes follow one another without a gap.
    void act(uint8_t kind, unsigned value) {
        if (kind == 'w') {
            for (unsigned cycles = 0; cycles < 1000 * value; cycles += kFrameBits * period_) {
                act(0, 0);
            }
            report('w', 0);
        } else if (kind == 'r') {
            board_.reset = value == 0;
        } else if (kind == 'b') {
            board_.button_0 = value & 1;
            board_.button_1 = value >> 1 & 1;
            board_.button_2 = value >> 2 & 1;
        }
        const unsigned frame = kind == 'd' ? 1u << 9 | value << 1 : ~0u;
        for (int cycle = 0; cycle < kFrameBits * period_; cycle++) {
            board_.rx = frame >> cycle / period_ & 1;
            board_.clk = 0;
            board_.eval();
            board_.clk = 1;
            board_.eval();
            listen();
        }
        const unsigned leds = board_.led_0 | board_.led_1 << 1 | board_.led_2 << 2 | board_.led_3 << 3 |
                              board_.led_4 << 4 | (board_.led_5 ^ 1) << 5 | (board_.led_6 ^ 1) << 6;
        if (leds != leds_) {
            report('l', leds_ = leds);
        }
    }

   private:
    void listen() {
        if (heard_cycles_ == 0 && board_.tx) {
            return;
        }
        if (heard_cycles_++ % period_ == period_ / 2) {
            heard_ = heard_ >> 1 | board_.tx << 9;
            if (heard_cycles_ / period_ == kFrameBits - 1) {
                if ((heard_ & 0x201) != 0x200) {
                    std::abort();
                }
                report('d', heard_ >> 1);
                heard_cycles_ = 0;
            }
        }
    }

    Vtram_board board_;
    int period_;
    int heard_cycles_ = 0;
    unsigned heard_ = 0;
    unsigned leds_ = 0;
};

}  // namespace

int main(int, char **arguments) {
    Bench bench(std::atoi(arguments[1]));
    std::deque<uint8_t> input;
    for (;;) {
        // A board with nothing to do leaves the processor to the other tests for part of the time.
        take_input(input, 1);
        for (; input.size() >= 2; input.erase(input.begin(), input.begin() + 2)) {
            bench.act(input[0], input[1]);
        }
        for (int frame = 0; frame < 16; frame++) {
            bench.act(0, 0);
        }
    }
}
