//! The C library: tram's own runtime, and newlib for the rest. A member is compiled when a program first needs it.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use tram_osal::ByteOrder;
use tram_support::{Cache, CacheKey, Diagnostic, write_atomic};
use tram_tgen::{Llvm, in_parallel};

use super::clang::target_options;
use super::index::{defined_names, renamings};

macro_rules! runtime {
    ($($path:literal)*) => { [$(($path, include_str!(concat!("../../runtime/", $path)))),*] };
}

/// These come before newlib, and their headers replace its own.
const RUNTIME: &[(&str, &str)] = &runtime!(
    "include/fenv.h" "include/newlib.h" "include/setjmp.h" "include/stdio.h" "include/uchar.h"
    "arithmetic/complex.c" "arithmetic/convert.c" "arithmetic/double.c" "arithmetic/float.c" "arithmetic/ieee.h"
    "arithmetic/integer.c" "arithmetic/integer64.c" "arithmetic/opaque.h" "arithmetic/divide.h"
    "arithmetic/fma.c" "arithmetic/fmaf.c" "arithmetic/fused.h" "arithmetic/number.h"
    "stdio/files.c" "stdio/format.c" "stdio/format.h" "stdio/format_float.c" "stdio/put.c" "stdio/report.c"
    "stdio/scan.c" "stdio/scan_float.c" "stdio/wide.c"
    "system/atomic.c" "system/environment.c" "system/exit.c" "system/heap.c" "system/jump.c" "system/memory.c"
);
const START: (&str, &str) = ("system/start.c", include_str!("../../runtime/system/start.c"));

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

/// Headers of newlib that clang has better versions of, or that need an operating system.
const SUPERSEDED: [&str; 3] = ["stdatomic.h", "tgmath.h", "threads.h"];

const MEMBER_OPTIONS: &str = "-std=gnu17 -O2 -w -fno-strict-aliasing -fwrapv -fno-unroll-loops -Wno-everything";
const NEWLIB_OPTIONS: &str = "-D_COMPILING_NEWLIB -D_LIBC -D_IEEE_LIBM -DPREFER_SIZE_OVER_SPEED";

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

/// The global names of a module.
#[derive(Default)]
pub(super) struct Symbols {
    pub defined: BTreeSet<String>,
    /// Those definitions that give way to another.
    pub weak: BTreeSet<String>,
    pub functions: BTreeSet<String>,
    pub needed: BTreeSet<String>,
}

impl Symbols {
    pub fn list(llvm: &Llvm, bitcode: &Path) -> Result<String, Diagnostic> {
        let output = Llvm::run(llvm.tool("llvm-nm").args(["--extern-only", "--quiet"]).arg(bitcode))?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Reads lines of an address, a letter for the kind, and a name.
    pub fn parse(list: &str) -> Self {
        let mut symbols = Self::default();
        for (kind, name) in list.lines().filter_map(|line| line.trim_start_matches([' ', '-', '0']).split_once(' ')) {
            let sets = [
                (&mut symbols.needed, "U"),
                (&mut symbols.defined, "TDRBWVC"),
                (&mut symbols.weak, "WVC"),
                (&mut symbols.functions, "TW"),
            ];
            sets.into_iter().filter(|(_, kinds)| kinds.contains(kind)).for_each(|(set, _)| set.extend([name.into()]));
        }
        symbols
    }
}

/// One compiled file of the library.
pub(super) struct Member {
    pub bitcode: PathBuf,
    symbols: Symbols,
}

pub(super) struct Library<'a> {
    llvm: &'a Llvm,
    cache: &'a Cache,
    order: ByteOrder,
    newlib: Newlib<'a>,
    /// The cache entry with all headers, the runtime's sources and the index.
    folder: PathBuf,
    /// The files that may define each name, in order of preference.
    index: HashMap<String, Vec<String>>,
}

impl<'a> Library<'a> {
    pub fn open(llvm: &'a Llvm, cache: &'a Cache, order: ByteOrder) -> Result<Self, Diagnostic> {
        let newlib = Newlib { cache, archive: find_newlib()?, folder: OnceLock::new() };
        let files = RUNTIME.iter().chain([&START]).flat_map(|&(path, text)| [path, text]);
        let key =
            files.chain([include_str!("index.rs"), include_str!("library.rs")]).fold(newlib.key(), CacheKey::with);
        let folder = cache.get_or_build("library", &key, |folder| lay_out(&newlib.folder()?, folder))?;
        let path = folder.join("index");
        let text = fs::read_to_string(&path).map_err(|error| Diagnostic::io("read", &path, &error))?;
        let mut index = HashMap::<_, Vec<_>>::new();
        for (name, file) in text.lines().filter_map(|line| line.split_once(' ')) {
            index.entry(name.to_owned()).or_default().push(file.to_owned());
        }
        Ok(Self { llvm, cache, order, newlib, folder, index })
    }

    pub fn headers(&self) -> PathBuf {
        self.folder.join("include")
    }

    pub fn may_define(&self, name: &str) -> bool {
        self.index.contains_key(name)
    }

    /// The member that defines `name`.
    pub fn find(&self, name: &str) -> Result<Option<Member>, Diagnostic> {
        for file in self.index.get(name).into_iter().flatten() {
            let member = self.member(file)?;
            if member.symbols.defined.contains(name) {
                return Ok(Some(member));
            }
        }
        Ok(None)
    }

    /// The start-up code, and the members that define what it and the program need, and so on.
    pub fn members_for(&self, program: &[Symbols]) -> Result<Vec<Member>, Diagnostic> {
        let mut members = vec![self.member(START.0)?];
        let mut sought = BTreeSet::new();
        loop {
            let all = || program.iter().chain(members.iter().map(|member| &member.symbols));
            let is_open = |name: &&String| !sought.contains(*name) && !all().any(|each| each.defined.contains(*name));
            let open: BTreeSet<_> = all().flat_map(|symbols| &symbols.needed).filter(is_open).cloned().collect();
            if open.is_empty() {
                return Ok(members);
            }
            for found in in_parallel(&Vec::from_iter(&open), |name| self.find(name)) {
                let is_new = |found: &Member| members.iter().all(|member| member.bitcode != found.bitcode);
                members.extend(found?.filter(is_new));
            }
            sought.extend(open);
        }
    }

    fn member(&self, file: &str) -> Result<Member, Diagnostic> {
        let is_newlib = file.starts_with("lib");
        let mut options = target_options(self.order);
        options.extend(MEMBER_OPTIONS.split(' '));
        // Where the library defines `exp2` by `pow(2, x)`, LLVM must not know better. But a function compiled so
        // is not inlined into the program, and `putchar` should be.
        options.extend((!file.starts_with("stdio/")).then_some("-fno-builtin"));
        options.extend(NEWLIB_OPTIONS.split(' ').filter(|_| is_newlib));
        let key = self.llvm.key().with(self.folder.as_os_str().as_encoded_bytes()).with(file).with(options.join(" "));
        let folder = self.cache.get_or_build("library-member", &key, |folder| {
            let bitcode = folder.join("member.bc");
            let mut command = self.llvm.tool("clang");
            command.current_dir(if is_newlib { self.newlib.folder()? } else { self.folder.clone() });
            command.args(&options).arg("-I").args(Path::new(file).parent());
            command.args(["-Ilibm/common", "-idirafter"]).arg(self.headers());
            Llvm::run(command.arg(file).arg("-o").arg(&bitcode))?;
            write_atomic(folder.join("symbols"), Symbols::list(self.llvm, &bitcode)?)
        })?;
        let path = folder.join("symbols");
        let list = fs::read_to_string(&path).map_err(|error| Diagnostic::io("read", &path, &error))?;
        Ok(Member { bitcode: folder.join("member.bc"), symbols: Symbols::parse(&list) })
    }
}

/// newlib's source, which is unpacked only if something has to be built from it.
struct Newlib<'a> {
    cache: &'a Cache,
    archive: PathBuf,
    folder: OnceLock<Result<PathBuf, Diagnostic>>,
}

impl Newlib<'_> {
    fn key(&self) -> CacheKey {
        let stamp = self.archive.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
        CacheKey::new().with(format!("{:?}", (&self.archive, stamp, NEWLIB_FOLDERS)))
    }

    fn folder(&self) -> Result<PathBuf, Diagnostic> {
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
fn lay_out(newlib: &Path, folder: &Path) -> Result<(), Diagnostic> {
    let place = |path: &str, contents: &[u8]| {
        let path = folder.join(path);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, contents));
        written.map_err(|error| Diagnostic::io("write", &path, &error))
    };
    let files_in = |name: &str, extension: &str| {
        let read = || -> std::io::Result<Vec<_>> {
            let names =
                fs::read_dir(newlib.join(name))?.flatten().filter_map(|each| each.file_name().into_string().ok());
            let names: BTreeSet<_> = names.filter(|file| file.ends_with(extension)).collect();
            names.into_iter().map(|file| Ok((fs::read(newlib.join(name).join(&file))?, file))).collect()
        };
        read().map_err(|error| Diagnostic::io("read", &newlib.join(name), &error))
    };
    for name in ["include", "include/machine", "include/sys"] {
        for (mut contents, file) in files_in(&format!("libc/{name}"), ".h")? {
            // newlib's macro divides logarithms, and so misses whole results.
            contents.extend(if file == "math.h" { "\n#undef log2\n" } else { "" }.bytes());
            if !SUPERSEDED.contains(&file.as_str()) {
                place(&format!("{name}/{file}"), &contents)?;
            }
        }
    }
    let mut index = String::new();
    for (path, text) in RUNTIME.iter().copied().chain([START]) {
        place(path, text.as_bytes())?;
        if path.ends_with(".c") {
            index.extend(defined_names(text).iter().map(|name| format!("{name} {path}\n")));
        }
    }
    for name in NEWLIB_FOLDERS {
        let headers = files_in(name, ".h")?.into_iter().flat_map(|(contents, _)| contents).collect::<Vec<_>>();
        let headers = String::from_utf8_lossy(&headers);
        let renamed: HashMap<_, _> = renamings(&headers).collect();
        for (contents, file) in files_in(name, ".c")? {
            let text = String::from_utf8_lossy(&contents);
            let mut names = defined_names(&text);
            names.extend(Vec::from_iter(names.iter().filter_map(|name| renamed.get(name).copied())));
            // A file with no code of its own includes another, to define the function that it is named after.
            names.extend(file.strip_suffix(".c").filter(|_| names.is_empty()));
            index.extend(names.iter().map(|defined| format!("{defined} {name}/{file}\n")));
        }
    }
    place("index", index.as_bytes())
}
