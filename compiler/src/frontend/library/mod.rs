//! The libraries: tram's own runtime, newlib for the rest of C's, and libstdc++. A member is compiled when a program
//! first needs it.

mod cxx;
mod index;
mod layout;
mod link;

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tram_support::{Cache, CacheKey, Diagnostic, demangle, write_atomic};
use tram_tgen::{Layout, Llvm};

use super::clang::target_options;
pub(super) use cxx::CXX_OPTIONS;
pub use cxx::find_libstdcxx;
use cxx::{Libstdcxx, UNITS, is_cxx_name};
pub use layout::find_newlib;
use layout::{HEAP, Newlib, RUNTIME, SERVICES, lay_out};

/// Before a name, this asks for the library's function as LLVM would get it. See `math/errors.c`.
pub(super) const PLAIN: &str = "__tram_plain_";

const MEMBER_OPTIONS: &str = "-std=gnu17 -O2 -w -fno-strict-aliasing -fwrapv -fno-unroll-loops -Wno-everything";
/// What the C++ library constructs is never destroyed, so that needs no `atexit`.
const UNIT_OPTIONS: &str = "-O2 -w -fno-c++-static-destructors";
const NEWLIB_OPTIONS: &str = "-D_COMPILING_NEWLIB -D_LIBC -D_IEEE_LIBM -DPREFER_SIZE_OVER_SPEED";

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
    layout: &'a Layout,
    newlib: Newlib<'a>,
    libstdcxx: Libstdcxx<'a>,
    /// The cache entry with all headers, the runtime's sources and the index.
    folder: PathBuf,
    /// The files that may define each name, in order of preference.
    index: HashMap<String, Vec<String>>,
    /// The files that are for the other kind of processor.
    unfit: &'static [&'static str],
}

impl<'a> Library<'a> {
    pub fn open(llvm: &'a Llvm, cache: &'a Cache, layout: &'a Layout) -> Result<Self, Diagnostic> {
        let (newlib, libstdcxx) = (Newlib::find(cache)?, Libstdcxx::find(cache));
        let files = RUNTIME.iter().flat_map(|&(path, text)| [path, text]);
        let code =
            [include_str!("index.rs"), include_str!("layout.rs"), include_str!("link.rs"), include_str!("mod.rs")];
        let key = files.chain(code).fold(newlib.key().with(libstdcxx.key().to_string()), CacheKey::with);
        let folder = cache.get_or_build("library", &key, |folder| lay_out(&newlib.folder()?, folder))?;
        let path = folder.join("index");
        let text = fs::read_to_string(&path).map_err(|error| Diagnostic::io("read", &path, &error))?;
        let mut index = HashMap::<_, Vec<_>>::new();
        for (name, file) in text.lines().filter_map(|line| line.split_once(' ')) {
            index.entry(name.to_owned()).or_default().push(file.to_owned());
        }
        Ok(Self { llvm, cache, layout, newlib, libstdcxx, folder, index, unfit: SERVICES[1] })
    }

    /// The library for an instruction table, whose services are system calls.
    pub fn on_linux(self) -> Self {
        Self { unfit: SERVICES[0], ..self }
    }

    pub fn headers(&self) -> PathBuf {
        self.folder.join("include")
    }

    /// The options by which clang finds the headers of C++, which come before those of C.
    pub fn cxx_headers(&self) -> Result<Vec<OsString>, Diagnostic> {
        self.libstdcxx.search_options()
    }

    /// The member for a call that is linked after `opt`. That must not bring a second heap.
    pub fn routine(&self, name: &str) -> Result<Option<Member>, Diagnostic> {
        if self.is_in_heap(name) { Ok(None) } else { self.find(name) }
    }

    /// Why a name that nothing defines is not in the library either, if a reader would expect it there.
    pub fn lack(&self, name: &str) -> Option<Diagnostic> {
        let (cause, remedy) = if self.is_in_heap(name) {
            ("the C library's works only with its own `malloc`, which the program replaces", "define it as well")
        } else if name.starts_with("_ZTV") {
            let remedy = "define the first virtual function that the class declares without a body, or link its file";
            ("a class's table goes with its first virtual function", remedy)
        } else if demangle(name).starts_with("std::") {
            ("the C++ library lacks it here", "do without it; docs/cxx.md lists what there is")
        } else if layout::is_declared(&self.headers(), name) {
            ("the C library lacks it", "define it in the program, or do without it")
        } else {
            return None;
        };
        let message = format!("`{name}` is used but defined nowhere: {cause}");
        Some(Diagnostic::error("symbol-undefined", message).with_remedy(remedy))
    }

    /// Whether this is a function of `math.h` or `complex.h`.
    pub fn is_mathematical(&self, name: &str) -> bool {
        let is_math = |file: &String| file.starts_with("libm/") || file.starts_with("math/");
        self.index.get(name).is_some_and(|files| files.iter().any(is_math))
    }

    fn is_in_heap(&self, name: &str) -> bool {
        self.index.get(name).is_some_and(|files| files.iter().any(|file| file == HEAP))
    }

    fn is_in_runtime(&self, name: &str) -> bool {
        self.index.get(name).is_some_and(|files| !files.iter().all(|file| is_newlib(file)))
    }

    /// The member that defines `name`.
    fn find(&self, name: &str) -> Result<Option<Member>, Diagnostic> {
        let is_fit = |file: &&str| !self.unfit.contains(file);
        let units = UNITS.iter().map(|&(file, _)| file).filter(|_| is_cxx_name(name));
        for file in self.index.get(name).into_iter().flatten().map(String::as_str).filter(is_fit).chain(units) {
            let member = self.member(file)?;
            // A file of newlib that the runtime replaces in part would not share its state with the replacement.
            let is_replaced = is_newlib(file) && member.symbols.defined.iter().any(|name| self.is_in_runtime(name));
            if member.symbols.defined.contains(name) && !is_replaced {
                return Ok(Some(member));
            }
        }
        Ok(None)
    }

    fn member(&self, file: &str) -> Result<Member, Diagnostic> {
        let is_newlib = is_newlib(file);
        let mut options = target_options(self.layout);
        let dialect = UNITS.iter().find(|(unit, _)| *unit == file).map(|&(_, dialect)| dialect);
        if let Some(dialect) = dialect {
            options.extend([dialect, UNIT_OPTIONS, CXX_OPTIONS].into_iter().flat_map(str::split_whitespace));
        } else {
            options.extend(MEMBER_OPTIONS.split(' '));
            // Where the library defines `exp2` by `pow(2, x)`, LLVM must not know better. But a function compiled so
            // is not inlined into the program, and `putchar` should be.
            options.extend((!file.starts_with("stdio/")).then_some("-fno-builtin"));
            options.extend(NEWLIB_OPTIONS.split(' ').filter(|_| is_newlib));
        }
        let key = self.llvm.key().with(self.folder.as_os_str().as_encoded_bytes()).with(file).with(options.join(" "));
        let folder = self.cache.get_or_build("library-member", &key, |folder| {
            let bitcode = folder.join("member.bc");
            let mut command = self.llvm.tool("clang");
            command.current_dir(if is_newlib { self.newlib.folder()? } else { self.folder.clone() });
            command.args(&options).arg("-I").args(Path::new(file).parent());
            if dialect.is_some() {
                command.arg("-iquote").arg(self.libstdcxx.folder()?).args(self.cxx_headers()?);
            }
            command.args(["-Ilibm/common", "-idirafter"]).arg(self.headers());
            Llvm::run(command.arg(file).arg("-o").arg(&bitcode))?;
            write_atomic(folder.join("symbols"), Symbols::list(self.llvm, &bitcode)?)
        })?;
        let path = folder.join("symbols");
        let list = fs::read_to_string(&path).map_err(|error| Diagnostic::io("read", &path, &error))?;
        Ok(Member { bitcode: folder.join("member.bc"), symbols: Symbols::parse(&list) })
    }
}

fn is_newlib(file: &str) -> bool {
    file.starts_with("lib")
}
