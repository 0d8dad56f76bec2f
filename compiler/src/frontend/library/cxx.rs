//! The C++ library: GCC's libstdc++, whose headers are laid out here as its own build would.
//!
//! It has no `extern` templates, so a program instantiates what it uses. The rest is compiled in a few *units*, the
//! files of `runtime/cxx`, each of which includes several of the library's sources.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tram_support::{Cache, CacheKey, Diagnostic, Scratch};
use tram_tgen::Llvm;

use super::layout::{files_in, place};

/// The units with the dialect of each. A mangled name does not tell which has it, so they are tried in this order.
pub(super) const UNITS: [(&str, &str); 13] = [
    ("cxx/new.cc", "-std=gnu++20"),
    ("cxx/language.cc", "-std=gnu++20"),
    ("cxx/containers.cc", "-std=gnu++20"),
    ("cxx/console_objects.cc", "-std=gnu++20"),
    ("cxx/console.cc", "-std=gnu++20"),
    ("cxx/streams.cc", "-std=gnu++20"),
    ("cxx/stream_locale.cc", "-std=gnu++98"),
    ("cxx/locale.cc", "-std=gnu++11"),
    ("cxx/errors.cc", "-std=gnu++20"),
    ("cxx/to_chars.cc", "-std=gnu++20"),
    ("cxx/from_chars.cc", "-std=gnu++20"),
    ("cxx/numerics.cc", "-std=gnu++20"),
    ("cxx/resources.cc", "-std=gnu++20"),
];

/// For all C++, whatever the user asks for. The last four mark each virtual call and each table with its class, from
/// which the plugin's pass `tram-virtual` learns what is never called; one file without them would mislead it.
pub(in crate::frontend) const CXX_OPTIONS: &str = "-fno-exceptions -fno-threadsafe-statics -fno-use-cxa-atexit \
    -fvisibility=hidden -Xclang -flto-unit -Xclang -fwhole-program-vtables -Xclang -fvirtual-function-elimination";

const RELEASE: &str = "12";
const CONFIGURATION: &str = include_str!("../../../runtime/cxx/config.h");

/// The macros that `bits/c++config` leaves for the library's makefile to give a value.
const SETTINGS: [(&str, &str); 8] = [
    ("_GLIBCXX_RELEASE", RELEASE),
    ("__GLIBCXX__", "20220819"),
    ("_GLIBCXX_EXTERN_TEMPLATE", "0"),
    ("_GLIBCXX_HAVE_ATTRIBUTE_VISIBILITY", "0"),
    ("_GLIBCXX_INLINE_VERSION", "0"),
    ("_GLIBCXX_USE_ALLOCATOR_NEW", "1"),
    ("_GLIBCXX_USE_CXX11_ABI", "1"),
    ("_GLIBCXX_USE_DUAL_ABI", "0"),
];

/// Where the headers come from, how their names end, and where they go.
const HEADER_FOLDERS: [(&str, &str, &str); 16] = [
    ("include/std", "", ""),
    ("include/c_global", "", ""),
    ("include/backward", "", "backward"),
    ("include/bits", "", "bits"),
    ("include/debug", "", "debug"),
    ("include/ext", "", "ext"),
    ("include/pstl", "", "pstl"),
    ("include/tr1", "", "tr1"),
    ("include/precompiled", "stdc++.h", "bits"),
    ("libsupc++", ".h", "bits"),
    ("config/cpu/generic", ".h", "bits"),
    ("config/cpu/generic/opt/bits", ".h", "bits"),
    ("config/locale/generic", ".h", "bits"),
    ("config/os/generic", "error_constants.h", "bits"),
    ("config/os/newlib", ".h", "bits"),
    ("../libgcc", "gthr.h", "bits"),
];

/// Single headers, and their new names.
const HEADERS: [(&str, &str); 16] = [
    ("libsupc++/compare", "compare"),
    ("libsupc++/cxxabi.h", "cxxabi.h"),
    ("libsupc++/exception", "exception"),
    ("libsupc++/initializer_list", "initializer_list"),
    ("libsupc++/new", "new"),
    ("libsupc++/typeinfo", "typeinfo"),
    ("include/c_compatibility/complex.h", "complex.h"),
    ("include/c_compatibility/math.h", "math.h"),
    ("include/c_compatibility/stdatomic.h", "stdatomic.h"),
    ("include/c_compatibility/stdlib.h", "stdlib.h"),
    ("include/c_compatibility/tgmath.h", "tgmath.h"),
    ("config/allocator/new_allocator_base.h", "bits/c++allocator.h"),
    ("config/io/basic_file_stdio.h", "bits/basic_file.h"),
    ("config/io/c_io_stdio.h", "bits/c++io.h"),
    ("config/locale/generic/c_locale.h", "bits/c++locale.h"),
    ("../libgcc/gthr-single.h", "bits/gthr-default.h"),
];

/// Changes to the headers: how a header's name ends, what a line of it holds, and the line that takes its place.
const EDITS: [(&str, &str, &str); 6] = [
    // A class that is visible outside the program keeps all its virtual functions.
    ("", "pragma GCC visibility", ""),
    // `console_objects.cc` constructs the streams, and only for a program that names one.
    ("iostream", "static ios_base::Init __ioinit;", ""),
    // clang would warn of each use of `stable_sort`.
    ("stl_tempbuf.h", "_GLIBCXX17_DEPRECATED", ""),
    // Wide streams would double what every stream costs, but C's wide functions cost nothing.
    ("cwchar", "#if _GLIBCXX_USE_WCHAR_T", "#if 1"),
    ("cwchar", "#ifdef _GLIBCXX_USE_WCHAR_T", "#if 1"),
    ("cwctype", "#if _GLIBCXX_USE_WCHAR_T", "#if 1"),
];

/// The archive of GCC's source: `$TRAM_GCC_SOURCE`, or else the one that Debian's `gcc-12-source` installs.
pub fn find_libstdcxx() -> Result<PathBuf, Diagnostic> {
    let packaged = || {
        let files = fs::read_dir(format!("/usr/src/gcc-{RELEASE}")).ok()?.flatten();
        let is_archive = |name: &str| name.starts_with("gcc-") && name.contains(".tar");
        files.filter(|entry| is_archive(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).max()
    };
    let named = std::env::var_os("TRAM_GCC_SOURCE").filter(|path| !path.is_empty()).map(PathBuf::from);
    named.or_else(packaged).and_then(|path| path.canonicalize().ok()).filter(|path| path.is_file()).ok_or_else(|| {
        Diagnostic::error("libstdc++-missing", "compiling C++ needs the source of libstdc++, which was not found")
            .with_remedy(format!(
                "run `apt install gcc-{RELEASE}-source`, or set TRAM_GCC_SOURCE to a gcc-{RELEASE}.*.tar.xz"
            ))
    })
}

/// Whether only the C++ library could define a name.
pub(super) fn is_cxx_name(name: &str) -> bool {
    name.starts_with("_Z") || name.starts_with("__cxa_") || ["__dynamic_cast", "__dso_handle"].contains(&name)
}

/// libstdc++, which is unpacked only for C++.
pub(super) struct Libstdcxx<'a> {
    cache: &'a Cache,
    archive: Result<PathBuf, Diagnostic>,
    folder: OnceLock<Result<PathBuf, Diagnostic>>,
}

impl<'a> Libstdcxx<'a> {
    pub fn find(cache: &'a Cache) -> Self {
        Self { cache, archive: find_libstdcxx(), folder: OnceLock::new() }
    }

    pub fn key(&self) -> CacheKey {
        let archive = self.archive.as_ref().ok();
        let stamp = archive.and_then(|path| path.metadata().ok()).map(|it| (it.len(), it.modified().ok()));
        CacheKey::new().with(format!("{:?}", (archive, stamp))).with(include_str!("cxx.rs")).with(CONFIGURATION)
    }

    /// The cache entry, which has the headers in `include` and the sources beside that.
    pub fn folder(&self) -> Result<PathBuf, Diagnostic> {
        let build = || {
            let archive = self.archive.clone()?;
            self.cache.get_or_build("libstdc++", &self.key(), |folder| unpack(&archive, folder))
        };
        self.folder.get_or_init(build).clone()
    }

    /// The options by which clang finds the headers.
    pub fn search_options(&self) -> Result<Vec<OsString>, Diagnostic> {
        let folder = self.folder()?;
        let option = |name| ["-stdlib++-isystem".into(), folder.join(name).into()];
        Ok(["include", "include/backward"].into_iter().flat_map(option).collect())
    }
}

fn unpack(archive: &Path, folder: &Path) -> Result<(), Diagnostic> {
    const SOURCES: [&str; 3] = ["config", "libsupc++", "src"];
    let scratch = Scratch::within(folder)?;
    let mut command = Command::new("tar");
    command.current_dir(scratch.path()).args(["--strip-components=1", "--no-same-owner", "--wildcards", "-xf"]);
    let wanted = SOURCES.iter().chain(&["include"]).map(|name| format!("*/libstdc++-v3/{name}/*"));
    Llvm::run(command.arg(archive).args(wanted).args(["*/libgcc/gthr*.h", "*/gcc/BASE-VER"]))?;
    let source = scratch.path().join("libstdc++-v3");
    let read = |path: &str| {
        let path = source.join(path);
        tram_support::read_bytes(&path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };

    let version = read("../gcc/BASE-VER")?;
    if version.trim().split('.').next() != Some(RELEASE) {
        let message = format!("{} is GCC {}, but tram needs GCC {RELEASE}", archive.display(), version.trim());
        return Err(Diagnostic::error("libstdc++-missing", message).with_remedy("set TRAM_GCC_SOURCE to that"));
    }

    let install = |name: &str, text: &str| {
        let edit = |line: &str| EDITS.iter().find(|(file, part, _)| name.ends_with(file) && line.contains(part));
        let kept = text.lines().map(|line| edit(line).map_or(line, |&(.., other)| other));
        place(&folder.join("include").join(name), kept.flat_map(|line| [line, "\n"]).collect::<String>().as_bytes())
    };
    for (from, ending, to) in HEADER_FOLDERS {
        for (file, contents) in files_in(&source.join(from), ending)? {
            install(&Path::new(to).join(file).to_string_lossy(), &String::from_utf8_lossy(&contents))?;
        }
    }
    HEADERS.iter().try_for_each(|(from, to)| install(to, &read(from)?))?;
    install("bits/c++config.h", &(configure(&read("include/bits/c++config")?) + CONFIGURATION))?;

    // The sources must find the installed headers, not their neighbours; and this one is included more than once.
    for (from, _) in HEADERS.iter().filter(|(from, _)| from.starts_with("libsupc++")) {
        fs::remove_file(source.join(from)).map_err(|error| Diagnostic::io("remove", &source.join(from), &error))?;
    }
    place(&source.join("libsupc++/tinfo.h"), format!("#pragma once\n{}", read("libsupc++/tinfo.h")?).as_bytes())?;
    SOURCES.iter().try_for_each(|name| {
        fs::rename(source.join(name), folder.join(name)).map_err(|error| Diagnostic::io("write", folder, &error))
    })
}

fn configure(template: &str) -> String {
    let line = |line: &str| {
        let name = line.strip_prefix("#define ").map(str::trim);
        let value = SETTINGS.iter().find(|(setting, _)| Some(*setting) == name).map(|(_, value)| format!(" {value}"));
        format!("{line}{}\n", value.unwrap_or_default())
    };
    template.lines().map(line).collect()
}
