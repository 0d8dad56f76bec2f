//! Running the binary in a scratch folder.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A temporary folder, which is the working folder of the commands run in it.
pub struct Sandbox(tempfile::TempDir);

/// What a finished command left behind.
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        // The space shows up any path that is not passed on as a whole.
        Self(tempfile::Builder::new().prefix("tram test ").tempdir().unwrap())
    }

    /// For Verilator, whose makefiles refuse a folder with a space in its path.
    pub fn without_space() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Writes a shell script, and gives a `PATH` on which it hides the real program.
    pub fn stand_in(&self, program: &str, script: &str) -> String {
        let file = format!("bin/{program}");
        self.write(&file, format!("#!/bin/sh\n{script}"));
        std::fs::set_permissions(self.path(&file), std::fs::Permissions::from_mode(0o755)).unwrap();
        format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap())
    }

    /// Any program, to be run here. All tests share one cache, which is not the user's.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env("TRAM_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        // A shell's background job ignores some signals, and its children would too.
        let reset = || {
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
                // SAFETY: the call is one of those that are allowed after a fork.
                unsafe { libc::signal(signal, libc::SIG_DFL) };
            }
            Ok(())
        };
        // SAFETY: as above.
        unsafe { command.pre_exec(reset) };
        command
    }

    pub fn tram_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_tram"));
        command.args(args);
        command
    }

    pub fn tram(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.tram_command(args))
    }

    /// `tram run` on `quad`, with these options, for this text as `main.c`.
    pub fn run_c(&self, options: &[&str], text: &str) -> Outcome {
        self.write("main.c", text);
        self.tram(&[&["run", "-a", "quad", "main.c"], options].concat())
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().unwrap_or_else(|| panic!("{command:?} ended with {}", output.status));
        Self { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn expect_status(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.expect_status(0)
    }
}

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

/// The shipped machines, but for the one that plain C cannot tell from `quad`.
pub fn machines_for_c() -> impl Iterator<Item = &'static str> {
    tram_adf::shipped_names().filter(|&name| name != "quad-writable")
}
