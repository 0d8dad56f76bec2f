//! What the library is made of, and its entry in the cache: the headers, the runtime's sources and the index.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tram_support::{Cache, CacheKey, Diagnostic};
use tram_tgen::Llvm;

use super::index::{declared_names, defined_names, renamings};

macro_rules! runtime {
    ($($path:literal)*) => { [$(($path, include_str!(concat!("../../../runtime/", $path)))),*] };
}

/// A header here takes the place of newlib's, which it may include as `<newlib/NAME.h>`.
pub(super) const RUNTIME: &[(&str, &str)] = &runtime!(
    "arithmetic/complex.c" "arithmetic/convert.c" "arithmetic/divide.h" "arithmetic/double.c" "arithmetic/float.c"
    "arithmetic/ieee.h" "arithmetic/integer.c" "arithmetic/integer64.c" "arithmetic/machine.h" "arithmetic/number.h"
    "arithmetic/opaque.h" "arithmetic/reciprocal.h" "arithmetic/steps.h"
    "include/assert.h" "include/complex.h" "include/fenv.h" "include/inttypes.h" "include/math.h" "include/newlib.h"
    "include/setjmp.h" "include/ssp/ssp.h" "include/ssp/stdio.h" "include/ssp/stdlib.h" "include/ssp/string.h"
    "include/ssp/strings.h" "include/ssp/unistd.h" "include/ssp/wchar.h" "include/stdbit.h" "include/stdint.h"
    "include/stdio.h" "include/stdlib.h" "include/string.h" "include/time.h" "include/uchar.h" "include/wchar.h"
    "math/branch_cuts.c" "math/errors.c" "math/extremes.c" "math/fma.c" "math/fmaf.c" "math/fused.h" "math/gamma.c"
    "math/long_double.c" "math/neighbours.c" "math/remquo.c" "math/scale.c" "math/whole.c"
    "stdio/asprintf.c" "stdio/field.h" "stdio/files.c" "stdio/format.h" "stdio/print.h" "stdio/print_float.h"
    "stdio/print_integer.h" "stdio/printf.c" "stdio/put.c" "stdio/report.c" "stdio/scan.h" "stdio/sscanf.c"
    "stdio/stream.h" "stdio/strfromd.c" "stdio/swscanf.c" "stdio/wide.c" "stdio/wprintf.c"
    "stdio/console.c" "stdio/descriptors.c" "stdio/directive.h" "stdio/dprintf.c" "stdio/file.h" "stdio/fscanf.c"
    "stdio/fwscanf.c" "stdio/get.c" "stdio/getline.c" "stdio/scan_stream.h" "stdio/seek.c" "stdio/state.c"
    "stdio/temporary.c" "system/checked.c" "system/services.c" "system/services.h"
    "stdlib/ecvt.c" "stdlib/explicit.c" "stdlib/multibyte.c" "stdlib/real.c" "stdlib/strtod.c" "stdlib/strtol.c"
    "stdlib/text.h" "stdlib/uchar.c"
    "system/abort.c" "system/allocate.c" "system/atexit.c" "system/atomic.c" "system/environment.c" "system/fortify.c"
    "system/heap.c" "system/jump.c" "system/memory.c" "system/signal.c" "system/start.c" "system/entry.c" "system/linux.c" "system/state.c"
    "include/compilette.h" "system/compilette.c" "system/reciprocal.c"
    "system/code.h" "system/code_linux.c" "system/code_machine.c"
    "include/lwpr.h" "stdio/lwpr.c"
    "cxx/console.cc" "cxx/console_objects.cc" "cxx/containers.cc" "cxx/errors.cc" "cxx/from_chars.cc" "cxx/language.cc"
    "cxx/locale.cc" "cxx/new.cc" "cxx/numerics.cc" "cxx/resources.cc" "cxx/stream_locale.cc" "cxx/streams.cc"
    "cxx/to_chars.cc"
    "time/calendar.h" "time/clock.c" "time/timegm.c" "time/zone.c"
);
pub(super) const START: &str = "system/start.c";
/// What reaches a program's surroundings: on a machine, and under Linux.
pub(super) const SERVICES: [&[&str]; 2] =
    [&["system/services.c", "system/code_machine.c"], &["system/entry.c", "system/linux.c", "system/code_linux.c"]];
pub(super) const HEAP: &str = "system/heap.c";
pub(super) const MATH_ERRORS: &str = "math/errors.c";

/// The folders of newlib that need no operating system.
const NEWLIB_FOLDERS: [&str; 11] = [
    "libc/ctype",
    "libc/errno",
    "libc/locale",
    "libc/misc",
    "libc/search",
    "libc/stdlib",
    "libc/string",
    "libc/time",
    "libm/math",
    "libm/common",
    "libm/complex",
];

/// Files in those that belong to newlib's own heap, exit handlers, environment or streams, or that need files or
/// regular expressions.
const UNFIT_SOURCES: &str = "__atexit.c __call_atexit.c cxa_atexit.c cxa_finalize.c eprintf.c mallocr.c mstats.c \
    mtrim.c nano-mallocr.c ndbm.c on_exit.c putenv_r.c rpmatch.c setenv_r.c";

const HEADER_FOLDERS: [&str; 3] = ["", "machine/", "sys/"];

/// Headers that clang has better versions of, that describe newlib's own streams, jumps or floating-point
/// environment, or that do not compile without a port to a system.
const UNFIT_HEADERS: &str = "stdatomic.h tgmath.h \
    stdio_ext.h sys/stdio.h sys/custom_file.h machine/setjmp.h machine/setjmp-dj.h sys/fenv.h \
    dirent.h sys/dir.h sys/dirent.h ndbm.h regdef.h regex.h termios.h threads.h utime.h sys/utime.h utmp.h";

/// The archive of newlib's source: `$TRAM_NEWLIB`, or else the one that Debian's `newlib-source` installs.
pub fn find_newlib() -> Result<PathBuf, Diagnostic> {
    let packaged = || {
        let files = fs::read_dir("/usr/src/newlib").ok()?.flatten().map(|entry| entry.path());
        files.filter(|path| path.to_string_lossy().contains(".tar")).max()
    };
    let named = std::env::var_os("TRAM_NEWLIB").filter(|path| !path.is_empty()).map(PathBuf::from);
    named.or_else(packaged).and_then(|path| path.canonicalize().ok()).filter(|path| path.is_file()).ok_or_else(|| {
        Diagnostic::error("newlib-missing", "compiling C needs the source of the C library newlib, which was not found")
            .with_remedy("run `apt install newlib-source`, or set TRAM_NEWLIB to a newlib-*.tar.gz")
    })
}

/// newlib's source, which is unpacked only if something has to be built from it.
pub(super) struct Newlib<'a> {
    cache: &'a Cache,
    archive: PathBuf,
    folder: OnceLock<Result<PathBuf, Diagnostic>>,
}

impl<'a> Newlib<'a> {
    pub fn find(cache: &'a Cache) -> Result<Self, Diagnostic> {
        Ok(Self { cache, archive: find_newlib()?, folder: OnceLock::new() })
    }

    pub fn key(&self) -> CacheKey {
        let stamp = self.archive.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
        CacheKey::new().with(format!("{:?}", (&self.archive, stamp, NEWLIB_FOLDERS)))
    }

    pub fn folder(&self) -> Result<PathBuf, Diagnostic> {
        let unpack = |folder: &Path| {
            let mut command = Command::new("tar");
            command.current_dir(folder).args(["--strip-components=2", "--no-same-owner", "--wildcards", "-xf"]);
            let wanted = NEWLIB_FOLDERS.iter().chain(&["libc/include"]).map(|name| format!("*/newlib/{name}/*"));
            Llvm::run(command.arg(&self.archive).args(wanted)).map(drop)
        };
        self.folder.get_or_init(|| self.cache.get_or_build("newlib", &self.key(), unpack)).clone()
    }
}

/// Fills the library's cache entry.
pub(super) fn lay_out(newlib: &Path, folder: &Path) -> Result<(), Diagnostic> {
    let place = |path: &str, contents: &[u8]| place(&folder.join(path), contents);
    for subfolder in HEADER_FOLDERS {
        for (file, contents) in files_in(&newlib.join("libc/include").join(subfolder), ".h")? {
            let (name, path) = (format!("{subfolder}{file}"), format!("include/{subfolder}{file}"));
            if RUNTIME.iter().any(|&(own, _)| own == path) {
                place(&format!("include/newlib/{name}"), &contents)?;
            } else if !is_listed(&name, UNFIT_HEADERS) {
                place(&path, &contents)?;
            }
        }
    }
    RUNTIME.iter().try_for_each(|(path, text)| place(path, text.as_bytes()))?;
    place("index", index(newlib)?.as_bytes())
}

/// Writes a file, and the folders that lead to it.
pub(super) fn place(path: &Path, contents: &[u8]) -> Result<(), Diagnostic> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, contents));
    written.map_err(|error| Diagnostic::io("write", path, &error))
}

/// Lines of a name and a file that may define it.
fn index(newlib: &Path) -> Result<String, Diagnostic> {
    let mut index = String::new();
    for &(path, text) in RUNTIME.iter().filter(|&&(path, _)| path.ends_with(".c") && path != MATH_ERRORS) {
        index.extend(defined_names(text).iter().map(|name| format!("{name} {path}\n")));
    }
    for folder in NEWLIB_FOLDERS {
        let headers: Vec<_> = files_in(&newlib.join(folder), ".h")?.into_iter().flat_map(|(_, text)| text).collect();
        let headers = String::from_utf8_lossy(&headers);
        let renamed: HashMap<_, _> = renamings(&headers).collect();
        for (file, contents) in files_in(&newlib.join(folder), ".c")? {
            let text = String::from_utf8_lossy(&contents);
            let mut names = defined_names(&text);
            names.extend(Vec::from_iter(names.iter().filter_map(|name| renamed.get(name).copied())));
            // A file with no code of its own includes another, to define the function that it is named after.
            names.extend(file.strip_suffix(".c").filter(|_| names.is_empty()));
            if !is_listed(&file, UNFIT_SOURCES) {
                index.extend(names.iter().map(|name| format!("{name} {folder}/{file}\n")));
            }
        }
    }
    Ok(index)
}

/// Whether one of the headers in this folder seems to declare a function or a variable.
pub(super) fn is_declared(headers: &Path, name: &str) -> bool {
    let folders = HEADER_FOLDERS.iter().chain(&["newlib/"]);
    let mut files = folders.flat_map(|folder| files_in(&headers.join(folder), ".h")).flatten();
    files.any(|(_, contents)| declared_names(&String::from_utf8_lossy(&contents)).contains(name))
}

fn is_listed(name: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

/// The names and contents, in order of name.
pub(super) fn files_in(folder: &Path, extension: &str) -> Result<Vec<(String, Vec<u8>)>, Diagnostic> {
    let read = || -> std::io::Result<Vec<_>> {
        let files = fs::read_dir(folder)?.flatten().filter(|each| !each.path().is_dir());
        let names = files.filter_map(|each| each.file_name().into_string().ok());
        let names: BTreeSet<_> = names.filter(|file| file.ends_with(extension)).collect();
        names.into_iter().map(|file| fs::read(folder.join(&file)).map(|contents| (file, contents))).collect()
    };
    read().map_err(|error| Diagnostic::io("read", folder, &error))
}
