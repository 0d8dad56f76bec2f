//! Devices on ranges of addresses, in `run`, `sim`, `debug` and `cosim`.

use rayon::prelude::*;

use crate::harness::{Outcome, Sandbox, assert_says};

/// It waits for a UART, sends it what it finds in an outside memory, and changes that memory.
const DRIVER: &str = r#"
    #define UART ((volatile unsigned *)0x40000000)
    #define RAM ((volatile unsigned char *)0x50000000)
    int main(void) {
        for (int i = 0; i < 3; i++) {
            while (!UART[1]) {}
            UART[0] = RAM[i];
            RAM[i + 1] += 1;
        }
        return *(volatile unsigned short *)(RAM + 2);
    }"#;

const SCRIPT: &str = "# A UART\r\nwrite 0 0x61 99\r\nWRITE 0x0 any\r\nwait 2\r\nread 4 0*3 1*  # status\r\n";

const DEVICES: [&str; 4] =
    ["--device", "0x40000000,8=script:uart.txt", "--device", "0x50000000,1K=file:ram.bin,wait=5"];

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("main.c", DRIVER);
    sandbox.write("uart.txt", SCRIPT);
    sandbox.write("ram.bin", "abc");
    sandbox.tram(&["cc", "-a", "quad", "main.c", "-o", "p.tceasm"]).success();
    sandbox
}

fn tram(sandbox: &Sandbox, command: &str, options: &[&str]) -> Outcome {
    sandbox.tram(&[&[command, "-a", "quad", "p.tceasm"], options].concat())
}

#[test]
fn wait_states_are_cycles_and_a_file_changes_only_when_saved() {
    let sandbox = sandbox();
    let run = |uart: &str, ram: &str| {
        let devices = [format!("0x40000000,8=script:{uart}"), format!("data:0x50000000,4=file:ram.bin{ram}")];
        tram(&sandbox, "sim", &["--device", &devices[0], "--device", &devices[1], "--stats", "s"]).expect_status(100);
        let statistics: serde_json::Value = serde_json::from_str(&sandbox.read("s")).unwrap();
        ["cycles", "wait_cycles"].map(|field| statistics[field].as_u64().unwrap())
    };
    sandbox.write("quick.txt", SCRIPT.replace("wait 2", ""));
    let [cycles, _] = run("quick.txt", "");
    // Six loads of the status, and ten accesses to the memory.
    assert_eq!(run("uart.txt,log=log.csv", ",wait=5,save=saved.bin"), [cycles + 62, 62]);
    assert_eq!([sandbox.read("ram.bin"), sandbox.read("saved.bin")], ["abc", "acd\x01"]);
    assert_says(
        &sandbox.read("log.csv"),
        &["cycle,access,", ",read,0x40000004,4,0x1,2\n", ",write,0x40000000,4,0x64,0\n"],
    );
    run("uart.txt", ",save=./ram.bin");
    assert_eq!(sandbox.read("ram.bin"), "acd\x01");
}

#[test]
fn stray_accesses_and_faulty_devices_are_errors() {
    let sandbox = sandbox();
    let [uart, ram] = [DEVICES[1], DEVICES[3]];
    for (script, devices, words) in [
        (SCRIPT, &[uart][..], "out of range"),
        (SCRIPT, &["0x40000000,6=script:uart.txt", ram], "only partly"),
        (SCRIPT, &[uart, "0x50000000,4=file:ram.bin,readonly"], "read-only"),
        (SCRIPT, &[uart, "0x50000000,2=file:ram.bin"], "do not fit"),
        (SCRIPT, &[uart, "0x50000000,4=input:ram.bin"], "it is an input"),
        (SCRIPT, &[uart, "0x50000000,4=output:uart.txt"], "also an input"),
        (SCRIPT, &[uart, "0x50000000,4=file:ram.bin,log=ram.bin"], "also an input"),
        (SCRIPT, &[uart, "0x40000007,4=file:ram.bin"], "overlaps"),
        (SCRIPT, &["0x40000000=script:uart.txt"], "no size"),
        (SCRIPT, &["dta:0,4=script:uart.txt"], "`data`"),
        (SCRIPT, &["0xffffffff,4=script:uart.txt"], "beyond the addresses"),
        (SCRIPT, &["8,4=scrpt:uart.txt"], "`script`"),
        (SCRIPT, &["8,4=script:uart.txt,wait=x"], "wait states"),
        ("read 4 1*\nwrite 0 97 98", &[uart, ram], "is 0x63, but uart.txt:2 expects 0x62"),
        ("read 4 1*\nwrite 0 any*4", &[uart, ram], "without a store"),
        ("read 4 1\nwrite 0 any*", &[uart, ram], "run out"),
        ("read 4 1*", &[uart, ram], "no `write 0x0`"),
        ("read 4 0x100000000", &[uart, ram], "does not fit"),
        ("\nread 4 1* 2", &[uart], "uart.txt:2"),
        ("read 8 1", &[uart], "no offset"),
        ("read 4 1,000", &[uart], "not a value"),
    ] {
        sandbox.write("uart.txt", script);
        let options: Vec<_> = devices.iter().flat_map(|device| ["--device", device]).collect();
        assert_says(&tram(&sandbox, "sim", &options).expect_status(125).stderr, &[words]);
        assert_eq!([sandbox.read("uart.txt"), sandbox.read("ram.bin")], [script, "abc"]);
    }
}

#[test]
fn a_device_may_lie_in_the_space_but_not_on_the_programs_memory() {
    let sandbox = Sandbox::new();
    let text = r#"#include <stdlib.h>
        int main(void) {
            volatile short *port = (short *)0xff000, *copy = malloc(2);
            while ((*copy = port[0]) != 0x0a21) port[1] = *copy;
        }"#;
    sandbox.write("in", "abcd!\n");
    let devices = ["--device", "0xff000,2=input:in", "--device", "0xff002,2=output:out"];
    sandbox.run_c(&[&devices[..], &["--init-sp", "0xf0000"]].concat(), text).success();
    assert_eq!(sandbox.read("out"), "abcd");
    let text = text.replace("volatile short *port", "volatile short *volatile port");
    assert_says(&sandbox.run_c(&devices, &text).expect_status(125).stderr, &["heap and stack", "--init-sp"]);
}

#[test]
fn plugins_in_both_languages_are_called_once_for_each_access() {
    let sandbox = Sandbox::new();
    let text = r#"int main(void) {
        volatile int *adder = (int *)0x40000000;
        for (int i = 1; i < 5; i++) adder[0] = i;
        int before = adder[1], sum = adder[0];
        return adder[1] - before > 3 ? sum : adder[2];
    }"#;
    sandbox.write("main.c", text);
    sandbox.tram(&["cc", "-a", "quad", "main.c", "-o", "p.tceasm"]).success();
    for source in ["c/adder.c", "rust/adder.rs"] {
        let (folder, _) = source.split_once('/').unwrap();
        std::fs::create_dir(sandbox.path(folder)).unwrap();
        ["new", "build"].iter().for_each(|action| drop(sandbox.tram(&["device", action, source]).success()));
        let device = format!("0x40000000,16=plugin:{folder}/adder.so,wait=1,arg=30");
        tram(&sandbox, "sim", &["--device", &device]).expect_status(40);
        let commands = ["--device", &device, "--batch", "-e", "continue", "-e", "goto 3", "-e", "continue"];
        assert_eq!(tram(&sandbox, "debug", &commands).success().stdout.matches("status 40").count(), 2);
        let shifted = device.replace("0x40000000", "0x3ffffffc");
        assert_says(&tram(&sandbox, "sim", &["--device", &shifted]).expect_status(125).stderr, &["only the sum"]);
    }
}

#[test]
fn the_debugger_changes_a_memory_and_the_profile_has_the_wait_states() {
    let sandbox = sandbox();
    let ram = "0x50000000,4=file:ram.bin,wait=1000,save=saved.bin";
    let commands = ["continue", "goto 0", "set *(char *)0x50000002 = 'x'", "continue"].map(|command| ["-e", command]);
    let options = [&["--batch", "--device", DEVICES[1], "--device", ram], &commands.concat()[..]].concat();
    assert_says(&tram(&sandbox, "debug", &options).success().stdout, &["status 356", "status 377"]);
    assert_eq!([sandbox.read("ram.bin"), sandbox.read("saved.bin")], ["abc", "acy\x01"]);
    let profile = tram(&sandbox, "sim", &["--profile", "--device", DEVICES[1], "--device", ram]).stderr;
    assert!(profile.lines().any(|line| line.contains("main ") && line.contains("10,0")), "{profile}");
}

#[test]
fn the_hardware_shares_the_models() {
    let sandbox = sandbox();
    tram(&sandbox, "sim", &[&DEVICES[..], &["--stats", "s"]].concat()).expect_status(100);
    let cycles = serde_json::from_str::<serde_json::Value>(&sandbox.read("s")).unwrap()["cycles"].to_string();
    ["ghdl", "icarus"].par_iter().for_each(|simulator| {
        let options = [&DEVICES[..], &["--simulator", simulator, "--stalls", "30", "-o", simulator]].concat();
        assert_says(&tram(&sandbox, "cosim", &options).success().stdout, &[&format!("all {cycles} cycles")]);
    });

    // No bus shows what a unit stores.
    let bench = sandbox.read("icarus/tram_tb.sv");
    sandbox.write("icarus/tram_tb.sv", bench.replace(", LSU_mem_write_data)", ", ~LSU_mem_write_data)"));
    let edited = [&DEVICES[..], &["--simulator", "icarus", "--rtl", "icarus"]].concat();
    assert_says(&tram(&sandbox, "cosim", &edited).expect_status(1).stderr, &["stored to 0x40000000 is 0x9e"]);
}

#[test]
fn a_table_keeps_its_stack_and_its_heap_away_from_devices() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "p.c",
        r#"#include <stdio.h>
        #include <stdlib.h>
        int zeros[100];
        int main(int count, char **words) {
            volatile char frame[60000];
            for (int i = 0; i < 60000; i++) frame[i] = 'x';
            void *volatile block = malloc(200 << 20);
            printf("%p %p %d\n", frame, zeros, !!block);
            *(volatile char *)0x40000000 = 'A';
        }"#,
    );
    sandbox.tram(&["cc", "--isa=rv32im", "p.c", "-o", "p"]).success();
    let run = |devices: &[&str]| {
        let devices = Vec::from_iter(devices.iter().map(|at| format!("--device={at},4=output:o.bin")));
        sandbox.tram(&[vec!["sim", "--isa=rv32im", "p"], devices.iter().map(String::as_str).collect()].concat())
    };
    assert_says(&run(&[]).expect_status(125).stderr, &["address 0x40000000", "--device"]);
    let printed = run(&["0x40000000", "0x20000000"]).success().stdout;
    let [frame, zeros, has_block] = Vec::from_iter(printed.split_whitespace())[..] else { panic!("{printed}") };
    assert_eq!((sandbox.read("o.bin").as_str(), has_block), ("A", "1"));
    let straddling = format!("{:#x}", u32::from_str_radix(&zeros[2..], 16).unwrap() - 2);
    for (at, part) in [(frame, "stack"), (&straddling, "data"), ("0x8000000", "data"), ("0x10200", "code")] {
        assert_says(&run(&[at]).expect_status(125).stderr, &[&format!("would hide part of the program's {part}")]);
    }
}
