//! Ctrl-C, SIGTERM and SIGHUP.

use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use libc::{SIGHUP, SIGINT, SIGTERM, c_int};

use crate::harness::Sandbox;

const ENDLESS: &str = "CODE ;\n33 -> IO.stdout.1 ;\nl: l -> GCU.jump.1 ;\n. . . ;\n. . . ;\n";

/// A stand-in's last lines: it tells its id, and never ends by itself.
const HANG: &str = "echo $$ >\"$SANDBOX/id\"; mv \"$SANDBOX/id\" \"$SANDBOX/started\"; exec sleep 600";

/// Starts tram with a temporary folder of its own.
fn start(sandbox: &Sandbox, command: &mut Command, ignored: Option<c_int>) -> Child {
    std::fs::create_dir_all(sandbox.path("tmp")).unwrap();
    let ignore = move || {
        // SAFETY: the call is one of those that are allowed after a fork.
        ignored.inspect(|&signal| _ = unsafe { libc::signal(signal, libc::SIG_IGN) });
        Ok(())
    };
    // SAFETY: as above.
    unsafe { command.pre_exec(ignore) };
    command.env("TMPDIR", sandbox.path("tmp")).env("SANDBOX", sandbox.path("."));
    command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

fn send(child: &Child, signal: c_int) {
    // SAFETY: the call touches no memory, and the child has not been waited for.
    unsafe { libc::kill(child.id() as libc::pid_t, signal) };
}

/// Signals tram once its stand-in hangs, and checks that neither that nor a temporary file outlives it.
fn stop_and_check(sandbox: &Sandbox, mut tram: Child, signal: c_int) {
    while !sandbox.path("started").exists() {
        assert_eq!(tram.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(5));
    }
    send(&tram, signal);
    let status = tram.wait().unwrap();
    assert_eq!(status.signal().or(status.code().map(|code| code - 128)), Some(signal));
    let state = std::fs::read_to_string(format!("/proc/{}/stat", sandbox.read("started").trim())).unwrap_or_default();
    assert!(state.is_empty() || state.contains(") Z"), "{state}");
    std::fs::remove_file(sandbox.path("started")).unwrap();
    assert_eq!(sandbox.path("tmp").read_dir().unwrap().count(), 0);
    assert_no_drafts(sandbox);
}

fn assert_no_drafts(sandbox: &Sandbox) {
    let mut names = sandbox.path(".").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.find(|name| name.to_string_lossy().starts_with(".tram-")), None);
}

#[test]
fn a_simulation_writes_its_results_unless_the_signal_is_ignored() {
    for (signals, ignored, status) in
        [([SIGTERM, SIGTERM], None, 143), ([SIGHUP, SIGHUP], None, 129), ([SIGINT, SIGHUP], Some(SIGHUP), 130)]
    {
        let sandbox = Sandbox::new();
        sandbox.write("p.tceasm", ENDLESS);
        let mut command = sandbox.tram_command(&["sim", "-a", "quad", "p.tceasm", "--stats", "s", "--bus-trace", "b"]);
        let mut tram = start(&sandbox, &mut command, ignored);
        tram.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let state = std::fs::read_to_string(format!("/proc/{}/status", tram.id())).unwrap();
        let mask = state.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        assert_eq!(mask.unwrap() & 1 << (SIGHUP - 1) != 0, ignored.is_some());
        signals.into_iter().for_each(|signal| send(&tram, signal));
        assert_eq!(tram.wait().unwrap().code(), Some(status));
        assert!(sandbox.read("s").contains("cycles") && sandbox.read("b").lines().count() > 1);
        assert_no_drafts(&sandbox);
    }
}

#[test]
fn tools_and_temporary_files_go_with_the_command() {
    let sandbox = Sandbox::new();
    sandbox.write("p.tceasm", ENDLESS);
    sandbox.write("plugin.c", "");
    for (tool, command, signal) in [
        ("cc", "op build-plugin plugin.c", SIGINT),
        ("yosys", "hdl -a minimal --fu LSU --synth -o rtl", SIGHUP),
        ("ghdl", "cosim -a quad p.tceasm", SIGTERM),
    ] {
        let mut command = sandbox.tram_command(&command.split(' ').collect::<Vec<_>>());
        command.env("PATH", sandbox.stand_in(tool, HANG)).env_remove("CC");
        stop_and_check(&sandbox, start(&sandbox, &mut command, None), signal);
    }
}

#[test]
fn slurm_jobs_are_cancelled_on_their_cluster_even_while_being_submitted() {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", "int main(void) { return 0; }");
    sandbox.stand_in("scancel", "echo \"$@\" $SCANCEL_STATE >cancelled");
    // The signal comes before the id does.
    let path = sandbox.stand_in("sbatch", &format!("(sleep 0.3; echo '77;second') &\n{HANG}"));
    for signal in [SIGTERM, SIGHUP] {
        let mut command = sandbox.tram_command(&["explore", "-a", "minimal", "p.c", "--no-custom"]);
        command.args(["--launcher", "slurm -M first,second"]).env("PATH", &path).env("SCANCEL_STATE", "RUNNING");
        stop_and_check(&sandbox, start(&sandbox, &mut command, None), signal);
        assert_eq!(sandbox.read("cancelled"), "-M second 77\n");
        std::fs::remove_file(sandbox.path("cancelled")).unwrap();
        assert!(sandbox.path("explored/report.html").exists());
    }
}
