// The memory and the console of soc.v, under Verilator. It loads the monitor and a program, both static ELF files,
// prints the cycles that the program takes, and exits with its status.

#include <elf.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>

#include "Vsoc.h"

namespace {

// RAM starts at 0. The other addresses are those of monitor.c.
constexpr uint32_t kRamBytes = 512 << 20;
constexpr uint32_t kPrint = 0xF0000000;
constexpr uint32_t kExit = 0xF0000004;
constexpr uint32_t kEntry = 0xF0000008;

constexpr unsigned long kResetCycles = 4;
constexpr unsigned long kMostCycles = 1'000'000'000;

// Gives whether the file is a program that fits, and where it starts.
bool load(const char *path, uint8_t *ram, uint32_t &entry) {
    std::ifstream file(path, std::ios::binary);
    Elf32_Ehdr header{};
    file.read(reinterpret_cast<char *>(&header), sizeof header);
    for (unsigned index = 0; file && index < header.e_phnum; index++) {
        Elf32_Phdr segment{};
        file.seekg(header.e_phoff + index * sizeof segment).read(reinterpret_cast<char *>(&segment), sizeof segment);
        if (segment.p_type == PT_LOAD) {
            if (uint64_t{segment.p_vaddr} + segment.p_filesz > kRamBytes) {
                return false;
            }
            file.seekg(segment.p_offset).read(reinterpret_cast<char *>(ram + segment.p_vaddr), segment.p_filesz);
        }
    }
    entry = header.e_entry;
    return file && header.e_machine == EM_RISCV;
}

}  // namespace

int main(int count, char **arguments) {
    // Only the pages that are used take memory.
    const std::unique_ptr<uint32_t[], void (*)(void *)> words(static_cast<uint32_t *>(std::calloc(kRamBytes, 1)), free);
    auto *const bytes = reinterpret_cast<uint8_t *>(words.get());
    uint32_t entry = 0;
    if (count != 3 || !words || !load(arguments[1], bytes, entry) || !load(arguments[2], bytes, entry)) {
        std::fputs("usage: Vsoc MONITOR PROGRAM\n", stderr);
        return 2;
    }

    Vsoc soc;
    for (unsigned long cycle = 0; cycle < kMostCycles; cycle++) {
        soc.reset = cycle < kResetCycles;
        soc.code = words[soc.code_address % (kRamBytes / 4)];
        const uint32_t address = soc.data_address * 4;
        if (soc.accesses && address < kRamBytes) {
            for (unsigned lane = 0; lane < 4; lane++) {
                if (soc.writes && (soc.lanes >> lane & 1)) {
                    bytes[address + lane] = soc.written >> 8 * lane;
                }
            }
            soc.data = words[address / 4];
        } else if (soc.accesses && address == kEntry) {
            soc.data = entry;
        } else if (soc.accesses && address == kPrint) {
            std::putchar(static_cast<uint8_t>(soc.written));
        } else if (soc.accesses && address == kExit) {
            std::fprintf(stderr, "%lu cycles\n", cycle - kResetCycles);
            return static_cast<uint8_t>(soc.written);
        } else if (soc.accesses) {
            std::fprintf(stderr, "soc: there is nothing at 0x%08x\n", address);
            return 125;
        }
        for (const bool level : {false, true}) {
            soc.clk = level;
            soc.eval();
        }
    }
    std::fputs("soc: the program does not end\n", stderr);
    return 125;
}
