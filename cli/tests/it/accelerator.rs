//! The chapter from a filter to an accelerator and a bitstream, with VexRiscv as the host.

use crate::harness::{Sandbox, assert_says, repository};
use crate::manual::{QUICKLY, follow, shell};
use crate::simulated_board::{SimulatedBoard, lint};

/// The LEDs of a machine that has no operation for them.
const DONE_AND_LOADED: u8 = 0b0110;

#[test]
fn the_chapter_works_and_the_driver_does_all_that_it_says() {
    let (sandbox, mut board) = (Sandbox::without_space(), None);
    for file in repository("docs/accelerator").read_dir().unwrap().map(Result::unwrap) {
        sandbox.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    let mut compiler = String::new();
    follow("docs/accelerator.md", &sandbox, |command| match command.split_once(' ').unwrap() {
        // The Verilog that the bitstream was made of stands in for the board.
        ("iceprog", bitstream) => {
            assert_eq!(sandbox.path(bitstream).metadata().unwrap().len() / 1000, 104, "the size of an UP5K's");
            board = Some(SimulatedBoard::start(&sandbox, "fitted", 115_200));
            String::new()
        }
        (program, _) => {
            if program == "clang-22" {
                compiler = command.into();
            }
            let port = board.as_ref().map(SimulatedBoard::port).unwrap_or_default();
            shell(&sandbox, &format!("{QUICKLY}; {}", command.replace("/dev/ttyUSB1", &port)))
        }
    });
    let board = board.unwrap();
    assert_eq!(board.state().leds, DONE_AND_LOADED);
    drop(board);
    lint(&sandbox, "soc.cpp rtl/tram_driver.c", "obj_dir");

    let printed = shell(&sandbox, "tram sim -a small.adf filter.tceasm");
    let cycles = printed.split_once(" cycles").unwrap().0.replace(',', "");
    shell(&sandbox, "tram hdl -a small.adf --dictionary 256 --system --program filter.tceasm -o other");
    shell(
        &sandbox,
        "clang-22 --target=riscv32 -march=rv32im -c -Dtram_image=other_image other/tram_image.c -o other.o",
    );
    sandbox.write("host.c", std::fs::read(repository("cli/tests/board/host.c")).unwrap());
    let strictly = "-std=c99 -Wall -Wextra -Wpedantic -Werror";
    shell(&sandbox, &format!("{compiler} {strictly} -DCYCLES={cycles} other.o"));
    assert_says(&shell(&sandbox, "obj_dir/Vsoc host.bin"), &["all is well"]);

    // The array is the binary, and the driver is C++ too.
    let writer = "#include <stdio.h>\n#include \"rtl/tram_driver.c\"\n#include \"rtl/tram_image.c\"\n\
                  int main() { fwrite(tram_image, 1, TRAM_IMAGE_BYTES, stdout); }";
    sandbox.write("writer.cpp", writer);
    shell(
        &sandbox,
        "c++ -DVERSION=1 -Wall -Wextra -Wconversion -Werror writer.cpp -o writer && ./writer | cmp - rtl/tram_image.bin",
    );
}

#[test]
fn fusesoc_runs_the_testbench_in_both_languages() {
    let sandbox = Sandbox::without_space();
    sandbox.write("hello.c", "#include <stdio.h>\nint main(void) { puts(\"hello\"); }");
    shell(&sandbox, "tram adf new small.adf --from minimal --memory data=1K --memory instructions=512");
    shell(&sandbox, "tram cc -a small.adf hello.c -o hello.tceasm");
    for language in ["vhdl", "verilog"] {
        shell(&sandbox, &format!("tram hdl -a small.adf --lang {language} --system --program hello.tceasm -o rtl"));
        let run = format!("fusesoc --cores-root rtl run --work-root {language} --target sim tram_system");
        shell(&sandbox, &format!("XDG_CACHE_HOME=$PWD XDG_DATA_HOME=$PWD {run}"));
        assert_eq!(sandbox.read(&format!("{language}/stdout.bin")), "hello\n");
    }
}
