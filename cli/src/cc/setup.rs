//! The files with which CMake and editors learn of the compiler.

use std::ffi::OsString;
use std::fmt::Write;

use serde_json::Value;
use tram_compiler::{Driver, Language, Platform};
use tram_program::Program;
use tram_tgen::Llvm;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Setup {
    /// A toolchain file for CMake
    Cmake,
    /// A file .clangd, for an editor
    Clangd,
    /// The options with which clang-tidy and the like read C, one a line
    CFlags,
    /// The same for C++
    CxxFlags,
}

/// tram's own options, which clangd finds in compile_commands.json. It takes their values for files, and drops them.
const UNKNOWN_TO_CLANGD: &str = "-a, --adf*, --isa*, --opset*, --memory*, --keep*, -k, --quick, --report, \
    --profile-use*, --skip-pass*, --interface*, --data-start*, --init-sp*, --stack-size*, --heap-size*, --place*, \
    --section-start*, --map*, --swfp, -march=*, -mcpu=*, -mtune=*, -mfpu=*, -mfloat-abi=*, -mthumb, -specs=*, --specs=*";

/// `design` is the options that name the machine and its operations from any folder.
pub fn text(setup: Setup, platform: &Platform, driver: &Driver, design: &[String]) -> anyhow::Result<String> {
    let flags = |language| {
        let as_text = |flags: Vec<OsString>| Vec::from_iter(flags.iter().map(|it| it.to_string_lossy().into_owned()));
        driver.flags(language).map(as_text)
    };
    match setup {
        Setup::Cmake => cmake(platform, design),
        Setup::Clangd => clangd(&flags(Language::C)?, &flags(Language::Cxx)?),
        Setup::CFlags => Ok(flags(Language::C)?.join("\n") + "\n"),
        Setup::CxxFlags => Ok(flags(Language::Cxx)?.join("\n") + "\n"),
    }
}

fn cmake(platform: &Platform, design: &[String]) -> anyhow::Result<String> {
    let tram = std::env::current_exe()?.to_string_lossy().into_owned();
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$"));
    // CMake puts the words after the first into its commands as they are.
    let design = shlex::try_join(design.iter().map(String::as_str))?;
    anyhow::ensure!(
        !design.contains([';', '$', '"', '\\']) && !tram.contains(';'),
        "CMake cannot pass on a path with ; $ \" or \\, as in {tram} {design}"
    );
    let simulator = format!("exec {} sim -q {design}", shlex::try_quote(&tram)?);
    let holes = [
        ("@processor@", platform.triple().split('-').next().unwrap_or_default().to_owned()),
        ("@version@", Llvm::find()?.version()),
        ("@compiler@", format!("{} {}", quoted(&tram), quoted(&format!("cc {design}")))),
        ("@simulator@", quoted(&simulator)),
    ];
    Ok(holes.iter().fold(include_str!("toolchain.cmake").into(), |text: String, (hole, it)| text.replacen(hole, it, 1)))
}

fn clangd(c: &[String], cxx: &[String]) -> anyhow::Result<String> {
    const CXX_FILES: &str = r".*\.(cc|cpp|cxx|c\+\+|C|hh|hpp|hxx)";
    let mut text = String::from("# Made by tram cc --print clangd. Make it again when the machine or tram changes.\n");
    // JSON is YAML too.
    writeln!(text, "CompileFlags:\n  Compiler: clang\n  Remove: {}", Value::from_iter(UNKNOWN_TO_CLANGD.split(", ")))?;
    let mut add =
        |condition: &str, flags: Value| writeln!(text, "---\nIf:\n  {condition}\nCompileFlags:\n  Add: {flags}");

    // A header may be read as either language, and the flags for C++ suit both but for the dialect. clangd adds flags
    // after the build's own, which should have the last word on that; and clang puts the preprocessor's first.
    let (dialects, either): (Vec<_>, Vec<_>) = cxx.iter().map(String::as_str).partition(|it| it.starts_with("-std="));
    add(r"PathMatch: '.*\.c'", c.into())?;
    add(r"PathExclude: '.*\.c'", either.into())?;
    add(&format!("PathMatch: '{CXX_FILES}'"), dialects.into_iter().flat_map(|it| ["-Xpreprocessor", it]).collect())?;
    Ok(text)
}

/// Comments with the strings in a program's data, as `strings` would find them in a binary file.
pub fn strings(program: &Program) -> String {
    const SHORTEST: usize = 4;
    let is_printable = |unit: &u32| (0x20..0x7f).contains(unit);
    let runs = program.data.iter().flat_map(|block| block.contents.split(move |unit| !is_printable(unit)));
    let line = |run: &[u32]| format!("# {}\n", String::from_iter(run.iter().copied().filter_map(char::from_u32)));
    runs.filter(|run| run.len() >= SHORTEST).map(line).collect()
}
