//! Loading and building shared libraries that follow a versioned C interface.
//!
//! Every kind of plugin works alike. The library exports one function, which returns a pointer to a static table. The
//! table starts with a `uint32_t` version, and nothing else in it is touched unless that version is the expected one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::NonNull;

use tram_support::{Diagnostic, Scratch, write_atomic};

use super::stamp;

/// One kind of plugin.
#[derive(Clone, Copy, Debug)]
pub struct Interface {
    /// What messages call it, such as "behaviour plugin".
    pub title: &'static str,
    /// The exported function that returns the table.
    pub symbol: &'static str,
    /// The command that builds one, less the source.
    pub build_command: &'static str,
    /// The version that the table must start with.
    pub version: u32,
    /// The file name and text of its declarations in C.
    pub c_header: (&'static str, &'static str),
    /// The file name and text of its declarations in Rust.
    pub rust_module: (&'static str, &'static str),
    /// Further headers that C++ may include. A source that names the first speaks of the interface.
    pub cxx_headers: &'static [(&'static str, &'static str)],
}

/// A language that plugins can be built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// C, built with `$CC` or `cc`; or C++, with `$CXX` or `c++`.
    C,
    /// Rust, built with `$RUSTC` or `rustc`.
    Rust,
}

impl Language {
    /// The extension of its source files.
    pub fn extension(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Rust => "rs",
        }
    }

    fn of(source: &Path) -> Option<Self> {
        let is_named = |it: &Self| source.extension().is_some_and(|other| other == it.extension());
        [Self::C, Self::Rust].into_iter().find(is_named).or(is_cxx(source).then_some(Self::C))
    }
}

pub(super) const CXX_EXTENSIONS: [&str; 3] = ["cc", "cpp", "cxx"];

fn is_cxx(source: &Path) -> bool {
    source.extension().is_some_and(|extension| CXX_EXTENSIONS.iter().any(|it| extension == *it))
}

/// The library that goes with a file: the same path, with the platform's extension for shared libraries.
pub fn beside(file: &Path) -> PathBuf {
    file.with_extension(env::consts::DLL_EXTENSION)
}

/// A loaded library and its table.
#[derive(Debug)]
pub struct Library<Table> {
    table: NonNull<Table>,
    code: libloading::Library,
}

// SAFETY: `Interface::open` requires the table to be immutable.
unsafe impl<Table> Send for Library<Table> {}
// SAFETY: as above.
unsafe impl<Table> Sync for Library<Table> {}

impl<Table> Library<Table> {
    /// The table. What it points to lives as long as the library.
    pub fn table(&self) -> &Table {
        // SAFETY: `Interface::open` checked the version, and `code` keeps the table mapped.
        unsafe { self.table.as_ref() }
    }

    /// A further function that the library exports, if it does.
    ///
    /// # Safety
    ///
    /// `Pointer` must be the function's type, and must not be used once the library is gone.
    pub unsafe fn function<Pointer: Copy>(&self, name: &str) -> Option<Pointer> {
        // SAFETY: as the caller promises.
        unsafe { self.code.get::<Pointer>(name.as_bytes()).ok().map(|function| *function) }
    }
}

/// The program and the options in an environment variable, which is split into words as a shell would.
fn command_in(variable: &str, default: &str) -> Result<(PathBuf, Vec<String>), Diagnostic> {
    let value = env::var_os(variable).unwrap_or_default();
    // The path of a program may hold spaces.
    if Path::new(&value).is_absolute() && Path::new(&value).is_file() {
        return Ok((value.into(), Vec::new()));
    }
    let words = value.to_str().and_then(shlex::split).ok_or_else(|| {
        Diagnostic::error("plugin-compiler", format!("${variable} is not a command: {}", value.display()))
            .with_remedy("close its quotes")
    })?;
    let mut words = words.into_iter();
    Ok((words.next().map_or(default.into(), PathBuf::from), words.collect()))
}

impl Interface {
    /// Loads the library at `path`, and never one that the system would find under that name elsewhere.
    /// Refuses one that was not built from the source beside it as that is now.
    ///
    /// # Safety
    ///
    /// This runs the library's code, so the user must have chosen it. `Table` must be the `repr(C)` layout of this
    /// version of the interface, and the interface must forbid changing the table.
    pub unsafe fn open<Table>(&self, path: &Path) -> Result<Library<Table>, Diagnostic> {
        let Self { title, symbol, version, .. } = self;
        let shown = path.display();
        let absolute = path.canonicalize().map_err(|error| Diagnostic::io("read", path, &error))?;
        stamp::check(self, path)?;
        // SAFETY: the caller vouches for the library's initialisers.
        let code = unsafe { libloading::Library::new(absolute) }.map_err(|error| {
            Diagnostic::error("plugin-load", format!("cannot load the {title} {shown}: {error}"))
                .with_remedy("build it again on this computer")
        })?;
        // SAFETY: every version of every interface gives the symbol this type.
        let table = unsafe { code.get::<unsafe extern "C" fn() -> *mut u32>(symbol.as_bytes()).map(|entry| entry()) };
        let table = table.ok().and_then(NonNull::new).ok_or_else(|| {
            Diagnostic::error("plugin-symbol", format!("{shown} is not a {title}: no `{symbol}` in it gives a table"))
                .with_remedy(format!("define and export `{symbol}` as {} declares it", self.c_header.0))
        })?;
        // SAFETY: every version of the table starts with its version.
        let found = unsafe { table.read() };
        if found != *version {
            let message = format!("{shown} uses version {found} of the {title} interface, but tram needs {version}");
            return Err(Diagnostic::error("plugin-version", message).with_remedy("build it again with this tram"));
        }
        Ok(Library { table: table.cast(), code })
    }

    /// Writes `text` as a new source file, with the interface's declarations beside it. Never replaces a source.
    pub fn write_skeleton(&self, source: &Path, text: &str) -> Result<(), Diagnostic> {
        if source.exists() {
            let problem = Diagnostic::error("plugin-exists", format!("{} exists already", source.display()));
            return Err(problem.with_remedy("edit it, or move it away to start again"));
        }
        self.write_declarations(source)?;
        write_atomic(source, text)
    }

    /// Compiles a `.c`, `.cc` or `.rs` file to the library [`beside`] it. Gives that path and the compiler's warnings.
    ///
    /// The interface's declarations beside the source are brought up to date first.
    pub fn build(&self, source: &Path) -> Result<(PathBuf, String), Diagnostic> {
        let absolute = source.canonicalize().map_err(|error| Diagnostic::io("read", source, &error))?;
        let language = self.write_declarations(&absolute)?;
        let library = beside(source);
        // A running tram may have the old library mapped, and a failed build must leave it as it was.
        let folder = library.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let scratch = Scratch::within(folder)?;
        // These are the names that rustc chooses, which takes only a folder for several outputs.
        let (built, dependencies) = (beside(&scratch.path().join("libplugin")), scratch.path().join("plugin.d"));

        let (variable, default) = match language {
            Language::C if is_cxx(&absolute) => ("CXX", "c++"),
            Language::C => ("CC", "cc"),
            Language::Rust => ("RUSTC", "rustc"),
        };
        let (compiler, options) = command_in(variable, default)?;
        let mut command = Command::new(&compiler);
        command.args(&options).arg(&absolute);
        if is_cxx(&absolute) {
            // Beside the source, these would hide OpenASIP's own headers from its tools.
            let mut headers = self.cxx_headers.iter().chain([&self.c_header]);
            headers.try_for_each(|(name, text)| write_atomic(scratch.path().join(name), text))?;
            command.arg("-isystem").arg(scratch.path());
            // Two plugins in one process would otherwise share the headers' variables.
            command.arg("-fvisibility=hidden");
            command.args(options.iter().all(|option| !option.starts_with("-std=")).then_some("-std=gnu++17"));
        }
        match language {
            Language::C => {
                command.args(["-shared", "-fPIC", "-O2", "-Wall", "-lm", "-o"]).arg(&built);
                command.args(["-MMD", "-MF"]).arg(&dependencies)
            }
            Language::Rust => {
                command.args(["--edition=2024", "--crate-type=cdylib", "--crate-name=plugin", "-O"]);
                command.args(["--emit=link,dep-info", "--out-dir"]).arg(scratch.path())
            }
        };
        let output = command.output().map_err(|error| {
            Diagnostic::io("run", &compiler, &error).with_remedy(format!("install it, or name another in ${variable}"))
        })?;
        let messages = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        if !output.status.success() {
            return Err(Diagnostic::error(
                "plugin-build",
                format!("{} does not compile:\n{messages}", source.display()),
            ));
        }
        stamp::append(self, &built, &absolute, &dependencies)?;
        std::fs::rename(built, &library).map_err(|error| Diagnostic::io("write", &library, &error))?;
        Ok((library, messages))
    }

    fn write_declarations(&self, source: &Path) -> Result<Language, Diagnostic> {
        let language = Language::of(source).ok_or_else(|| {
            Diagnostic::error("plugin-language", format!("{} is not C, C++ or Rust", source.display()))
                .with_remedy("name the plugin's `.c`, `.cc` or `.rs` file")
        })?;
        let (name, text) = if language == Language::C { self.c_header } else { self.rust_module };
        let path = source.with_file_name(name);
        let old = std::fs::read(&path).unwrap_or_default();
        // Every version of the declarations says this in its first line.
        let is_own = old.is_empty() || String::from_utf8_lossy(&old).contains("tram rewrites this file");
        if path == source || !is_own {
            let message = format!("tram needs the name {} for the interface's declarations", path.display());
            return Err(Diagnostic::error("plugin-exists", message).with_remedy("give your file another name"));
        }
        if old != text.as_bytes() && !(is_cxx(source) && old.is_empty()) {
            write_atomic(path, text)?;
        }
        Ok(language)
    }
}
