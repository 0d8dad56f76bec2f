//! A board's top level in simulation, `tram load`, and bitstreams.

use std::io::{Read, Write};
use std::time::Duration;

use serialport::SerialPort;

use crate::harness::{Outcome, Sandbox, assert_says, repository};
use crate::manual::shell;
use crate::simulated_board::{Damage, SimulatedBoard, State, lint};

/// The fastest line that an iCEBreaker's clock allows.
const BAUD: u32 = 1_500_000;

/// Shows whether it runs as new.
const GREETER: &str = r#"
    #include <stdio.h>
    volatile char first = 'a', zero;
    int main(void) { putchar(first++); putchar('0' + zero++); putchar('\n'); return 7; }"#;

const GREETING: &[u8] = b"a0\n";

/// Prints every byte, the one that starts the board's answers included.
const EVERY_BYTE: &str = r#"
    #include <stdio.h>
    volatile unsigned char text[70];
    int main(void) {
        for (int i = 0; i < 258; i++) putchar(i < 256 ? i : 0xFE);
        for (int i = 0; i < 70; i++) text[i] += i;
        return -3;
    }"#;

const LIGHTS: &str = "
    int main(void) {
        for (unsigned down;;) {
            _TCE_READ_BUTTON_STATE_ALL(0, down);
            _TCE_LEDS(down | 0x40);
        }
    }";

/// Has `small.adf`, which can reach the LEDs and the buttons, `quick.toml`, and `greeter.tceasm`.
fn workshop() -> Sandbox {
    let sandbox = Sandbox::without_space();
    shell(&sandbox, "tram adf new small.adf --from minimal --memory data=1K --memory instructions=512");
    shell(&sandbox, "tram adf edit small.adf add unit PANEL leds read_button_state_all");
    sandbox.write("quick.toml", format!("like = \"icebreaker\"\nbaud = {BAUD}\n"));
    compile(&sandbox, "greeter", GREETER);
    sandbox
}

fn compile(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write(&format!("{name}.c"), text);
    shell(sandbox, &format!("tram cc -a small.adf -Os {name}.c -o {name}.tceasm"));
}

fn load(sandbox: &Sandbox, board: &SimulatedBoard, arguments: &str) -> std::process::Command {
    let fixed = format!("load -a small.adf --baud {BAUD} --port {} {arguments}", board.port());
    sandbox.tram_command(&fixed.split(' ').collect::<Vec<_>>())
}

/// Nothing but the answers to `tram load`, each of which is six bytes.
fn has_no_output(heard: &[u8]) -> bool {
    heard.chunks(6).all(|answer| answer[0] == 0xFE)
}

#[test]
fn a_board_runs_its_own_program_and_sound_uploads_and_nothing_else() {
    let sandbox = workshop();
    shell(&sandbox, "tram hdl -a small.adf --lang verilog --board quick.toml --program greeter.tceasm -o rtl");
    let board = SimulatedBoard::start(&sandbox, "rtl", BAUD);
    assert_eq!(board.after(&[]), GREETING);
    assert_eq!(board.after_reset(), GREETING);

    // What is typed into a terminal, and a program for another core, leave the program where it is.
    let typed: Vec<u8> = "hello, Ω ∑\r".bytes().flat_map(|byte| [b'd', byte]).collect();
    assert!(has_no_output(&board.after(&typed)));
    let error = Outcome::of(&mut load(&sandbox, &board, "--dictionary 256 greeter.tceasm")).expect_status(125).stderr;
    assert_says(&error, &["board-other-core"]);
    assert!(has_no_output(&board.after(&[])));
    assert_eq!(board.after_reset(), GREETING);

    compile(&sandbox, "bytes", EVERY_BYTE);
    sandbox.write("in.bin", "abcde");
    let options = "bytes.tceasm --load text+3=in.bin --dump text+1";
    let expected = sandbox
        .command("bash")
        .args(["-c", "\"$0\" sim -a small.adf $1=sim.bin"])
        .arg(env!("CARGO_BIN_EXE_tram"))
        .arg(options)
        .output()
        .unwrap();
    let found = load(&sandbox, &board, &format!("{options}=board.bin")).output().unwrap();
    assert_eq!((found.status.code(), found.stdout.len()), (Some(253), 258), "{found:?}");
    assert_eq!(found.stdout, expected.stdout);
    assert_says(&String::from_utf8_lossy(&found.stderr), &["cycles on the board, exit status -3"]);
    assert_eq!(sandbox.read("board.bin"), sandbox.read("sim.bin"));

    // A program that never ends is replaced while it runs.
    compile(&sandbox, "lights", LIGHTS);
    Outcome::of(&mut load(&sandbox, &board, "lights.tceasm --detach")).success();
    for buttons in [0b101, 0b010] {
        board.after(&[b'b', buttons]);
        assert_eq!(board.state().leds, 0x40 | buttons);
    }

    let greets = || {
        *board.state() = State::default();
        let outcome = Outcome::of(&mut load(&sandbox, &board, "greeter.tceasm")).expect_status(7);
        assert_eq!(outcome.stdout.as_bytes(), GREETING);
        board.after(&[]);
    };
    greets();
    assert_eq!(board.after_reset(), GREETING);
    // The upload ends with the command Start.
    let length = 1 + board.state().upload.iter().position(|byte| byte >> 4 == 0xD).unwrap();
    let refuses = |damage: (usize, Damage)| {
        *board.state() = State { damage: Some(damage), ..State::default() };
        // Only an upload without an end gets no answer.
        let arguments = format!("greeter.tceasm --timeout {}", if matches!(damage.1, Damage::Cut) { 4 } else { 30 });
        let outcome = Outcome::of(&mut load(&sandbox, &board, &arguments)).expect_status(125);
        assert_says(&outcome.stderr, &["board-upload", "started nothing"]);
        assert!(outcome.stdout.is_empty() && has_no_output(&board.after(&[])), "{damage:?}");
    };
    // An upload whose beginning is not recognised has touched nothing.
    refuses((1, Damage::Flip(0)));
    assert_eq!(board.after_reset(), GREETING);
    let in_the_middle = [Damage::Drop, Damage::Repeat, Damage::Cut].map(|damage| (length / 2, damage));
    let everywhere = (1..32).map(|step| (length * step / 32, Damage::Flip(step as u8 % 8)));
    let at_the_end = [(length - 2, Damage::Flip(3)), (length - 1, Damage::Cut)];
    for damage in in_the_middle.into_iter().chain(everywhere).chain(at_the_end) {
        refuses(damage);
        assert_eq!(board.after_reset(), b"", "{damage:?}");
    }
    greets();
    drop(board);
    lint(&sandbox, "bench.cpp", "bench");
}

#[test]
fn the_vhdl_of_a_board_prints_from_several_units_with_and_without_a_copy_of_the_data() {
    let sandbox = workshop();
    let operation = "<name>PUT2</name><inputs>2</inputs><outputs>0</outputs><side-effects/>\
                     <trigger-semantics>OP(STDOUT, IO(1)); OP(STDOUT, IO(2));</trigger-semantics>";
    sandbox.write("two.opp", format!("<osal version=\"0.1\"><operation>{operation}</operation></osal>"));
    let program = r#"
        #include <stdio.h>
        volatile char first = 'a', zero;
        int main(void) { _TCE_PUT2(first, '0' + zero); putchar('-'); _TCE_PUT2('z', '\n'); }"#;
    sandbox.write("pairs.c", program);
    shell(&sandbox, "tram adf edit small.adf --opset two.opp add unit PAIRS put2");
    shell(&sandbox, "tram cc -a small.adf --opset two.opp pairs.c -o pairs.tceasm");
    sandbox.write("terminal.vhd", std::fs::read(repository("cli/tests/board/terminal.vhd")).unwrap());
    for option in ["", "--no-restore"] {
        let board = "--board quick.toml --program pairs.tceasm";
        shell(&sandbox, &format!("tram hdl -a small.adf --opset two.opp {board} {option} -o rtl"));
        let script = "cd rtl && ghdl -a --std=08 $(cat files.txt) ../terminal.vhd && ghdl --elab-run --std=08 terminal";
        assert_says(&shell(&sandbox, script), &["heard a0-z\n"]);
    }
}

#[test]
fn a_bitstream_is_made_only_if_the_design_keeps_up_with_the_clock() {
    let sandbox = workshop();
    let printed = shell(&sandbox, "tram fit -a small.adf --board ulx3s-12f --program greeter.tceasm -o fitted");
    assert_says(&printed, &["ecp5-12k: ", "Wrote the bitstream fitted/tram_board.bit"]);
    assert_says(&sandbox.read("fitted/nextpnr.log"), &["PASS at 25.00 MHz", "pin 'led_7$tr_io' constrained"]);
    let bitstream = std::fs::read(sandbox.path("fitted/tram_board.bit")).unwrap();
    assert!(bitstream.len() > 50_000 && bitstream.windows(9).any(|bytes| bytes == b"LFE5U-12F"));

    // These only repeat a report, since the clock is all that matters here.
    sandbox.write("hasty.toml", "like = \"icebreaker\"\nmegahertz = 48\n");
    sandbox.stand_in("yosys", "");
    let report = r#"{"fmax": {"clk": {"achieved": 31.0}}, "critical_paths": []}"#;
    let path = sandbox.stand_in("nextpnr-ice40", &format!("echo '{report}' > report.json"));
    let mut fit = sandbox.tram_command(&["fit", "-a", "small.adf", "--board", "hasty.toml", "-o", "fitted"]);
    let error = Outcome::of(fit.env("PATH", path)).expect_status(1).stderr;
    assert_says(&error, &["no bitstream was made", "31.0 MHz", "has 48"]);
    assert!(!sandbox.path("fitted/tram_board.bit").exists() && !sandbox.path("fitted/tram_board.bin").exists());
}

#[test]
fn a_program_that_is_stopped_for_good_is_not_waited_for() {
    let sandbox = workshop();
    shell(&sandbox, "tram hdl -a small.adf --system --program greeter.tceasm -o rtl");
    let image = std::fs::read(sandbox.path("rtl/tram_image.bin")).unwrap();
    let mut words = vec![u32::from_le_bytes(image[8..12].try_into().unwrap())];
    let (mut line, terminal) = serialport::TTYPort::pair().unwrap();
    line.set_timeout(Duration::from_secs(60)).unwrap();
    let port = terminal.name().unwrap();
    // It answers the commands Hello, Start and Read. The first word read is the core's identity, and the others are 0.
    let board = std::thread::spawn(move || {
        let mut byte = [0];
        while line.read_exact(&mut byte).is_ok() {
            let answer = match byte[0] >> 4 {
                0x8 => 1,
                0xD => 2,
                0xE => u64::from(words.pop().unwrap_or(0)) << 3 | 4,
                _ => continue,
            };
            let groups = (0..5).map(|group| (answer >> (7 * group)) as u8 & 0x7F);
            line.write_all(&Vec::from_iter([0xFE].into_iter().chain(groups))).unwrap();
        }
    });
    let outcome = sandbox.tram(&["load", "-a", "small.adf", "greeter.tceasm", "--timeout", "2", "--port", &port]);
    assert_says(&outcome.expect_status(125).stderr, &["stopped before its end"]);
    drop(terminal);
    board.join().unwrap();
}

#[test]
fn a_wrong_board_or_port_is_named() {
    let sandbox = workshop();
    let fails =
        |status, command: &str| sandbox.tram(&command.split(' ').collect::<Vec<_>>()).expect_status(status).stderr;
    assert_says(&fails(1, "fit -a small.adf --board ulx3 -o out"), &["did you mean `ulx3s`"]);
    assert_says(&fails(1, "fit -a minimal --board icebreaker -o out"), &["--memory data=SIZE"]);
    fails(2, "fit -a small.adf --board ulx3s --device ecp5-25k -o out");
    assert_says(&fails(1, "fit -a small.adf --board ulx3s --bus axi-lite -o out"), &["leave out --bus"]);
    fails(2, "fit -a small.adf --program greeter.tceasm -o out");
    assert!(!sandbox.path("out").exists());

    for port in ["missing", "greeter.c"] {
        let error = fails(125, &format!("load -a small.adf greeter.tceasm --port {port}"));
        assert_says(&error, &["cannot open", port]);
    }
    assert_eq!(sandbox.read("greeter.c"), GREETER);
    let (_silent, terminal) = serialport::TTYPort::pair().unwrap();
    let port = terminal.name().unwrap();
    assert_says(
        &fails(125, &format!("load -a small.adf greeter.tceasm --timeout 1 --port {port}")),
        &["no board answers"],
    );
}
