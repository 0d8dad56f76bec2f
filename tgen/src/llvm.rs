//! Finds an installed LLVM and runs its tools.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;

use tram_support::{Activity, CacheKey, Diagnostic, output_of};

/// The major version of LLVM that the plugin is written for.
pub const LLVM_VERSION: u32 = 22;

/// What an installation must hold, with the Debian package of each, less its version.
const PARTS: [(&str, &str); 9] = [
    ("bin/clang", "clang-#"),
    ("bin/clang++", "clang-#"),
    ("bin/opt", "llvm-#"),
    ("bin/llc", "llvm-#"),
    ("bin/llvm-link", "llvm-#"),
    ("bin/llvm-nm", "llvm-#"),
    ("bin/llvm-tblgen", "llvm-#"),
    ("bin/ld.lld", "lld-#"),
    ("include/llvm/Target/Target.td", "llvm-#-dev"),
];

/// A complete installation of LLVM [`LLVM_VERSION`].
#[derive(Clone, Debug)]
pub struct Llvm {
    prefix: PathBuf,
}

impl Llvm {
    /// The installation under `$TRAM_LLVM` if that is set; otherwise Debian's, or one whose `llc` is on the path.
    pub fn find() -> Result<Self, Diagnostic> {
        if let Some(prefix) = std::env::var_os("TRAM_LLVM").filter(|prefix| !prefix.is_empty()) {
            return Self::at(prefix);
        }
        Self::at(format!("/usr/lib/llvm-{LLVM_VERSION}")).or_else(|problem| {
            let path = std::env::var_os("PATH").unwrap_or_default();
            let names = [format!("llc-{LLVM_VERSION}"), "llc".to_owned()];
            std::env::split_paths(&path)
                .flat_map(|folder| names.each_ref().map(|name| folder.join(name)))
                .find_map(|llc| Self::at(llc.canonicalize().ok()?.parent()?.parent()?).ok())
                .ok_or(problem)
        })
    }

    /// The installation with `bin` and `include` under `prefix`.
    pub fn at(prefix: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        let prefix = prefix.as_ref();
        let problem = |message: String, packages: Vec<&str>| {
            let packages = packages.join(" ").replace('#', &LLVM_VERSION.to_string());
            Diagnostic::error("llvm-missing", format!("compiling C needs LLVM {LLVM_VERSION}, but {message}"))
                .with_remedy(format!("run `apt install {packages}`, or set TRAM_LLVM to the folder that holds it"))
        };
        let everything = || vec!["clang-#", "llvm-#-dev", "lld-#"];
        let (paths, mut packages): (Vec<_>, Vec<_>) =
            PARTS.into_iter().filter(|(path, _)| !prefix.join(path).exists()).unzip();
        packages.dedup();
        if paths.len() == PARTS.len() {
            return Err(problem(format!("there is none in {}", prefix.display()), everything()));
        } else if !paths.is_empty() {
            return Err(problem(format!("{} lacks {}", prefix.display(), paths.join(", ")), packages));
        }
        let llvm = Self { prefix: std::path::absolute(prefix).unwrap_or_else(|_| prefix.to_owned()) };
        let version = llvm.version();
        if !version.starts_with(&format!("{LLVM_VERSION}.")) {
            return Err(problem(format!("the version in {} is {version}", prefix.display()), everything()));
        }
        Ok(llvm)
    }

    /// The folder that holds `bin` and `include`.
    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    /// The full version, such as `22.1.8`.
    pub fn version(&self) -> String {
        let header = std::fs::read_to_string(self.prefix.join("include/llvm/Config/llvm-config.h")).unwrap_or_default();
        let line = header.lines().find_map(|line| line.strip_prefix("#define LLVM_VERSION_STRING "));
        line.unwrap_or("unknown").trim_matches('"').to_owned()
    }

    /// The start of a cache key for anything built with this installation. An upgrade changes it.
    pub fn key(&self) -> CacheKey {
        let stamp = |tool| {
            let metadata = self.prefix.join("bin").join(tool).metadata().ok();
            metadata.map(|metadata| (metadata.len(), metadata.modified().ok()))
        };
        CacheKey::new().with(format!("{:?}", (&self.prefix, ["clang", "llc"].map(stamp))))
    }

    /// A command for one of the tools, such as `llc`.
    pub fn tool(&self, name: &str) -> Command {
        let mut command = Command::new(self.prefix.join("bin").join(name));
        // These would bring the host's headers into the target's program.
        command.env_remove("CPATH").env_remove("C_INCLUDE_PATH").stdin(Stdio::null());
        command
    }

    /// Runs a tool that is expected to succeed. If it does not, the error quotes what it said.
    pub fn run(command: &mut Command) -> Result<Output, Diagnostic> {
        let program = PathBuf::from(command.get_program());
        let output = output_of(command).map_err(|error| Diagnostic::io("run", &program, &error))?;
        let said = String::from_utf8_lossy(&output.stderr);
        // A tool that cannot load a plugin says so and carries on.
        if output.status.success() && !said.contains("-load request ignored") {
            return Ok(output);
        }
        let lines = said.lines().take_while(|line| !line.starts_with("PLEASE submit a bug report")).take(30);
        let name = program.file_name().unwrap_or_default().display();
        let message = format!("{name} failed ({})\n{}", output.status, lines.collect::<Vec<_>>().join("\n"));
        Err(Diagnostic::error("llvm-tool", message.trim_end()))
    }
}

/// `work` for each item, on as many threads as there are cores; the results are in the items' order. It is meant for
/// work that waits for a tool.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let (queue, done) = (Mutex::new(items.iter().enumerate()), Mutex::new(Vec::new()));
    let next = || queue.lock().ok()?.next();
    let worker = || {
        while let Some((index, item)) = next() {
            let result = work(item);
            done.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push((index, result));
        }
    };
    let activity = Activity::current();
    std::thread::scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|| activity.during(worker));
        }
        worker();
    });
    let mut done = done.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner());
    done.sort_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}
