// A computer under Verilator: VexRiscv with 64 KiB of RAM, a console, and tram_system on its data bus.
// It runs the binary that its argument names, and exits with that program's status.

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <vector>

#include "Vsoc.h"

namespace {

// The host's addresses. Its RAM starts at 0.
constexpr uint32_t kRamBytes = 64 << 10;
constexpr uint32_t kTram = 0x80000000;
constexpr uint32_t kPrint = 0xF0000000;
constexpr uint32_t kExit = 0xF0000004;

constexpr int kResetCycles = 4;
constexpr int kMostCycles = 20'000'000;

// Verilator makes one model of the two top modules, and tells their clocks apart by these names.
void set_clock(Vsoc &soc, bool level) {
    soc.VexRiscv__02Eclk = soc.tram_system__02Eclk = level;
    soc.eval();
}

uint32_t merged(uint32_t old, uint32_t written, unsigned select) {
    uint32_t mask = 0;
    for (int byte = 0; byte < 4; byte++) {
        mask |= (select >> byte & 1) * 0xFFu << 8 * byte;
    }
    return (old & ~mask) | (written & mask);
}

int fail(const char *what, uint32_t address) {
    std::fprintf(stderr, "soc: %s 0x%08x\n", what, address);
    return 125;
}

}  // namespace

int main(int count, char **arguments) {
    std::vector<uint32_t> ram(kRamBytes / 4);
    std::ifstream binary(count == 2 ? arguments[1] : "", std::ios::binary);
    if (!binary) {
        std::fputs("usage: soc HOST.bin\n", stderr);
        return 2;
    }
    binary.read(reinterpret_cast<char *>(ram.data()), kRamBytes);

    Vsoc soc;
    // The core's unit IO shares the console. A core whose output nobody takes would wait for ever.
    soc.IO_stdout_tready = 1;
    for (int cycle = 0; cycle < kMostCycles; cycle++) {
        if (soc.IO_stdout_tvalid && cycle >= kResetCycles) {
            std::putchar(soc.IO_stdout_tdata);
        }
        soc.reset = soc.rst = cycle < kResetCycles;
        soc.externalInterruptArray = soc.irq;
        soc.iBusWishbone_ACK = soc.iBusWishbone_CYC && soc.iBusWishbone_STB;
        soc.iBusWishbone_DAT_MISO = ram[soc.iBusWishbone_ADR % ram.size()];

        const bool asks = soc.dBusWishbone_CYC && soc.dBusWishbone_STB && !soc.reset;
        const uint32_t address = soc.dBusWishbone_ADR * 4, data = soc.dBusWishbone_DAT_MOSI;
        soc.wb_cyc = soc.wb_stb = asks && address >= kTram && address < kPrint;
        soc.dBusWishbone_ACK = asks;
        if (soc.wb_cyc) {
            soc.wb_we = soc.dBusWishbone_WE;
            soc.wb_adr = (address - kTram) / 4;
            soc.wb_sel = soc.dBusWishbone_SEL;
            soc.wb_dat_w = data;
            soc.eval();
            soc.dBusWishbone_ACK = soc.wb_ack;
            soc.dBusWishbone_DAT_MISO = soc.wb_dat_r;
            if (soc.wb_err) {
                return fail("tram_system refuses the access to", address);
            }
        } else if (asks && address < kRamBytes) {
            uint32_t &word = ram[address / 4];
            soc.dBusWishbone_DAT_MISO = word = merged(word, data, soc.dBusWishbone_WE ? soc.dBusWishbone_SEL : 0);
        } else if (asks && address == kPrint) {
            std::putchar(static_cast<uint8_t>(data));
        } else if (asks && address == kExit) {
            return static_cast<uint8_t>(data);
        } else if (asks) {
            return fail("there is nothing at", address);
        }
        set_clock(soc, false);
        set_clock(soc, true);
    }
    return fail("the host does not end, and is near", soc.iBusWishbone_ADR * 4);
}
