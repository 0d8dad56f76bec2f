//! Chooses the members that a program gets, and settles the names that both define.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tram_support::Diagnostic;
use tram_tgen::{Llvm, in_parallel};

use super::layout::{MATH_ERRORS, START};
use super::{Library, Member, Symbols};

/// If the program defines one of these, or a name that starts with `_`, the library uses that too. For any other name
/// it keeps its own, since a program's `log` or `finite` may mean anything.
const REPLACEABLE: &str = "malloc calloc realloc free aligned_alloc memalign posix_memalign malloc_usable_size \
    abort exit getenv environ optarg opterr optind optopt";

/// LLVM rewrites calls of these to forms that set no `errno`.
const REWRITTEN: [&str; 9] = ["pow", "powf", "powl", "exp2", "exp2f", "exp2l", "ldexp", "ldexpf", "ldexpl"];

impl Library<'_> {
    /// What clang must be told about a program with these names, after the options that the user has `given`.
    pub fn options_for(&self, program: &[Symbols], given: &[String]) -> Vec<String> {
        // LLVM would take the program's own `printf` or `abs` for the library's, and compute what that does.
        let own = program.iter().flat_map(|symbols| &symbols.functions).filter(|name| self.index.contains_key(*name));
        let mut options: Vec<_> = own.map(|name| format!("-fno-builtin-{name}")).collect();
        if sees_math_errors(program, given) {
            options.push("-fmath-errno".into());
            options.extend(REWRITTEN.map(|name| format!("-fno-builtin-{name}")));
        } else if wants_math_errors(given) {
            // The program cannot tell that `errno` is left alone, so `math_errhandling` need not say so.
            options.push("-U__NO_MATH_ERRNO__".into());
        }
        options
    }

    /// The modules to link with a program, whose own definitions then override theirs.
    pub fn modules_for(
        &self,
        program: &[Symbols],
        given: &[String],
        scratch: &Path,
    ) -> Result<Vec<PathBuf>, Diagnostic> {
        let own: BTreeSet<_> = program.iter().flat_map(|symbols| &symbols.defined).map(String::as_str).collect();
        let members = self.members_for(program, &own, sees_math_errors(program, given))?;
        let defined: Vec<_> = members.iter().flat_map(|member| &member.symbols.defined).map(String::as_str).collect();
        let public: BTreeSet<_> =
            defined.iter().copied().filter(|name| !own.contains(name) || is_replaceable(name)).collect();
        // The members may share what C++ defines in headers.
        let is_shared =
            |name: &&str| name.starts_with("_Z") && members.iter().any(|it| it.symbols.weak.contains(*name));
        if public.iter().filter(|name| !is_shared(name)).count()
            == defined.iter().filter(|name| !is_shared(name)).count()
        {
            return Ok(members.into_iter().map(|member| member.bitcode).collect());
        }
        Ok(vec![self.merge(&members, &public, scratch)?])
    }

    /// The start-up code, and the members that define what it and the program need, and so on.
    fn members_for(
        &self,
        program: &[Symbols],
        own: &BTreeSet<&str>,
        math_errors: bool,
    ) -> Result<Vec<Member>, Diagnostic> {
        let mut members = vec![self.member(START)?];
        if math_errors {
            members.push(self.member(MATH_ERRORS)?);
        }
        let mut sought = BTreeSet::new();
        loop {
            let by_program =
                program.iter().flat_map(|symbols| &symbols.needed).filter(|name| !own.contains(name.as_str()));
            let by_library = members.iter().flat_map(|member| &member.symbols.needed);
            let by_library = by_library.filter(|name| !(own.contains(name.as_str()) && is_replaceable(name)));
            let is_open = |name: &&String| {
                // The library's `free` or `realloc` would misread the blocks of another `malloc`.
                let is_barred = own.contains("malloc") && self.is_in_heap(name);
                !is_barred
                    && !sought.contains(*name)
                    && !members.iter().any(|member| member.symbols.defined.contains(*name))
            };
            let open: BTreeSet<_> = by_program.chain(by_library).filter(is_open).cloned().collect();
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

    /// Joins members into one module that shows only the `public` names. Of two definitions, the earlier is kept.
    fn merge(&self, members: &[Member], public: &BTreeSet<&str>, scratch: &Path) -> Result<PathBuf, Diagnostic> {
        let (joined, merged) = (scratch.join("members.bc"), scratch.join("library.bc"));
        let mut link = self.llvm.tool("llvm-link");
        for (index, member) in members.iter().rev().enumerate() {
            link.args((index > 0).then_some("--override")).arg(&member.bitcode);
        }
        Llvm::run(link.args(["--disable-verify", "--suppress-warnings", "-o"]).arg(&joined))?;
        let mut hide = self.llvm.tool("opt");
        hide.args(public.iter().map(|name| format!("-internalize-public-api-list={name}")));
        Llvm::run(hide.args(["-disable-verify", "-passes=internalize"]).arg(&joined).arg("-o").arg(&merged))?;
        Ok(merged)
    }
}

fn is_replaceable(name: &str) -> bool {
    name.starts_with('_') || REPLACEABLE.split_whitespace().any(|each| each == name)
}

/// Whether the options leave it that the functions of `math.h` set `errno`, as C requires.
fn wants_math_errors(given: &[String]) -> bool {
    let last = given.iter().rev().find_map(|option| match option.as_str() {
        "-fmath-errno" | "-fno-fast-math" => Some(true),
        "-fno-math-errno" | "-ffast-math" | "-Ofast" => Some(false),
        _ => None,
    });
    last.unwrap_or(true)
}

/// Only a program that can read `errno` pays for that. For the others, `sqrtf` may be one operation.
fn sees_math_errors(program: &[Symbols], given: &[String]) -> bool {
    let reads_errno = |symbols: &Symbols| symbols.needed.contains("__errno") || symbols.needed.contains("perror");
    wants_math_errors(given) && program.iter().any(reads_errno)
}
