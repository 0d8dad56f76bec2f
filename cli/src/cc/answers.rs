//! The questions that build scripts put to a compiler.

use tram_compiler::Platform;
use tram_support::Diagnostic;
use tram_tgen::{LLVM_VERSION, Llvm};

pub fn version(platform: Option<&Platform>) -> Result<String, Diagnostic> {
    let target = platform.map(|platform| format!("\nTarget: {}", platform.triple())).unwrap_or_default();
    Ok(format!("tram cc {}, with clang version {}{target}", env!("CARGO_PKG_VERSION"), Llvm::find()?.version()))
}

pub fn answer(question: &str, platform: &Platform) -> Result<String, Diagnostic> {
    let tools = || Llvm::find().map(|llvm| llvm.prefix().join("bin"));
    Ok(match question.split_once('=').unwrap_or((question, "")) {
        ("dumpmachine" | "print-target-triple", _) => platform.triple().into(),
        // Scripts ask so as to know which options and extensions there are, and those are clang's.
        ("dumpversion" | "dumpfullversion", _) => Llvm::find()?.version(),
        ("print-search-dirs", _) => format!("programs: ={}\nlibraries: =", tools()?.display()),
        ("print-multi-lib", _) => ".;".into(),
        ("print-multi-directory" | "print-multi-os-directory", _) => ".".into(),
        // The answer goes into the command that links.
        ("print-libgcc-file-name", _) => "-lgcc".into(),
        ("print-prog-name", name) => {
            let tool = tools()?.join(format!("llvm-{name}"));
            if tool.is_file() { tool.display().to_string() } else { name.into() }
        }
        ("print-file-name", "include") => {
            format!("{}/lib/clang/{LLVM_VERSION}/include", Llvm::find()?.prefix().display())
        }
        // A file that is not found is answered by its name, and a folder that there is none of by an empty line.
        (_, name) => name.into(),
    })
}
