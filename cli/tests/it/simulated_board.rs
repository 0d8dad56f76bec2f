//! `tram_board` for an iCEBreaker under Verilator, behind a pseudo-terminal whose line can be made to fail.

use std::io::{ErrorKind, Read, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use serialport::{SerialPort, TTYPort};

use crate::harness::{Outcome, Sandbox, repository};
use crate::manual::shell;

/// Runs the linter on sources that need the headers of the Verilated model in this folder.
pub fn lint(sandbox: &Sandbox, sources: &str, model: &str) {
    let linter = "clang-tidy-22 --quiet --checks='clang-analyzer-*' --warnings-as-errors='*'";
    let options = format!("-Wall -Wextra -isystem {model} -isystem $root/include -isystem $root/include/vltstd");
    shell(sandbox, &format!("root=$(verilator --getenv VERILATOR_ROOT); {linter} {sources} -- {options}"));
}

/// What happens to one byte of an upload.
#[derive(Clone, Copy, Debug)]
pub enum Damage {
    Flip(u8),
    Drop,
    Repeat,
    /// It is lost with all that follow.
    Cut,
}

#[derive(Default)]
pub struct State {
    /// The place of a byte in the next upload, and its fate.
    pub damage: Option<(usize, Damage)>,
    /// What the host has sent since it began that upload. Before that it sends only commands of one byte.
    pub upload: Vec<u8>,
    /// What the board has sent.
    pub heard: Vec<u8>,
    pub leds: u8,
}

impl State {
    /// What the line makes of a byte.
    fn carry(&mut self, byte: u8) -> Vec<u8> {
        if self.upload.is_empty() && !byte.is_ascii() {
            return vec![byte];
        }
        self.upload.push(byte);
        match self.damage {
            Some((place, Damage::Cut)) if place < self.upload.len() => vec![],
            Some((place, damage)) if place + 1 == self.upload.len() => match damage {
                Damage::Flip(bit) => vec![byte ^ 1 << bit],
                Damage::Repeat => vec![byte, byte],
                Damage::Drop | Damage::Cut => vec![],
            },
            _ => vec![byte],
        }
    }
}

pub struct SimulatedBoard {
    process: Child,
    input: Arc<Mutex<ChildStdin>>,
    state: Arc<Mutex<State>>,
    waits: mpsc::Receiver<()>,
    /// It stays open between the commands that use it.
    terminal: TTYPort,
}

impl SimulatedBoard {
    /// Builds the Verilog in this folder, and powers it up.
    pub fn start(sandbox: &Sandbox, folder: &str, baud: u32) -> Self {
        sandbox.write("bench.cpp", std::fs::read(repository("cli/tests/board/bench.cpp")).unwrap());
        let files = sandbox.read(&format!("{folder}/files.txt"));
        let mut verilator = sandbox.command("verilator");
        verilator.args("--cc --exe --build --top-module tram_board --Mdir bench -o bench bench.cpp".split(' '));
        verilator.args(["-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O0"]);
        Outcome::of(verilator.args(files.lines().map(|name| format!("{folder}/{name}")))).success();

        let mut bench = sandbox.command(sandbox.path("bench/bench"));
        let period = (12_000_000 / baud).to_string();
        let mut process = bench.arg(period).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut output) = (Arc::new(Mutex::new(process.stdin.take().unwrap())), process.stdout.take().unwrap());
        let ((mut from_host, terminal), state) = (TTYPort::pair().unwrap(), Arc::<Mutex<State>>::default());
        let (mut to_host, (waited, waits)) = (from_host.try_clone_native().unwrap(), mpsc::channel());

        let (shared, pins) = (Arc::clone(&state), Arc::clone(&input));
        std::thread::spawn(move || -> std::io::Result<()> {
            let mut bytes = [0; 4096];
            loop {
                let count = match from_host.read(&mut bytes) {
                    Err(error) if error.kind() == ErrorKind::TimedOut => continue,
                    count => count?,
                };
                let carried = bytes[..count].iter().flat_map(|&byte| shared.lock().unwrap().carry(byte));
                let pairs: Vec<u8> = carried.flat_map(|byte| [b'd', byte]).collect();
                pins.lock().unwrap().write_all(&pairs)?;
            }
        });
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            let mut pair = [0; 2];
            while output.read_exact(&mut pair).is_ok() {
                match pair {
                    [b'd', byte] => {
                        shared.lock().unwrap().heard.push(byte);
                        // As on a real line, what nobody reads is lost.
                        let _ = to_host.write_all(&[byte]);
                    }
                    [b'l', leds] => shared.lock().unwrap().leds = leds,
                    _ => _ = waited.send(()),
                }
            }
        });
        Self { process, input, state, waits, terminal }
    }

    pub fn port(&self) -> String {
        self.terminal.name().unwrap()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Gives the bench these pairs of bytes, and 100,000 cycles. Returns what the board has sent since the last call.
    pub fn after(&self, actions: &[u8]) -> Vec<u8> {
        self.input.lock().unwrap().write_all(&[actions, &[b'w', 100]].concat()).unwrap();
        self.waits.recv().expect("the bench runs");
        std::mem::take(&mut self.state().heard)
    }

    /// Presses the reset button, which bounces.
    pub fn after_reset(&self) -> Vec<u8> {
        self.after(&[b'r', 1, b'r', 0].repeat(3))
    }
}

impl Drop for SimulatedBoard {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
