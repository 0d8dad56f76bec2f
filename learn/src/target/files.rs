//! Finds a target's own files by following its includes, and has `llvm-tblgen` resolve them.
//!
//! The tool reads copies, named by their numbers. So it gets UTF-8 however they were saved, and a place that it names
//! is in one file even if two have the same name.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use tram_support::{Diagnostic, Scratch, Source, Span, write_atomic};
use tram_tgen::Llvm;

use super::lexer::{Kind, Lexer};

/// What defines `Instruction`.
const PRELUDE: &str = "llvm/Target/Target.td";
const MOST_FILES: usize = 1000;
const MOST_INCLUDES: usize = 32;
const MOST_BRACKETS: usize = 256;

/// One inclusion of a file.
pub struct File {
    pub path: PathBuf,
    pub source: Source,
    /// Those that the preprocessor leaves.
    pub tokens: Vec<(Kind, Range<usize>)>,
    /// The string that names each included file, and that file's number.
    includes: Vec<(Range<usize>, usize)>,
}

struct Reader<'a> {
    folders: Vec<&'a Path>,
    files: Vec<File>,
    macros: HashSet<String>,
    has_prelude: bool,
}

/// The files, the main one first, and the JSON of their records.
pub fn read(main: &Path, folders: &[PathBuf]) -> Result<(Vec<File>, Vec<u8>), Diagnostic> {
    let searched = main.parent().into_iter().chain(folders.iter().map(PathBuf::as_path)).chain([Path::new("")]);
    let mut reader =
        Reader { folders: searched.collect(), files: Vec::new(), macros: HashSet::new(), has_prelude: false };
    reader.file(main, 0)?;
    let json = reader.resolve()?;
    Ok((reader.files, json))
}

impl Reader<'_> {
    fn file(&mut self, path: &Path, depth: usize) -> Result<usize, Diagnostic> {
        let (source, number) = (Source::read(path)?, self.files.len());
        self.files.push(File { path: path.into(), source: source.clone(), tokens: Vec::new(), includes: Vec::new() });
        let (mut lexer, mut conditions, mut brackets, mut is_included) =
            (Lexer::new(&source), Vec::new(), 0usize, false);
        while let Some((kind, range)) = lexer.next()? {
            let text = &source.text()[range.clone()];
            if kind == Kind::Directive {
                self.directive(text, &mut conditions);
                if conditions.contains(&false) {
                    lexer.skip_to_directive();
                }
                continue;
            }
            match text {
                "(" | "[" | "{" | "<" if brackets == MOST_BRACKETS => {
                    let message = format!("brackets nest deeper than the limit of {MOST_BRACKETS}");
                    let error = Diagnostic::error("td-limit", message).with_label(source.span(range), "");
                    return Err(error.with_remedy("check that those before this one are closed"));
                }
                "(" | "[" | "{" | "<" => brackets += 1,
                ")" | "]" | "}" | ">" => brackets = brackets.saturating_sub(1),
                _ if is_included && text.starts_with('"') => self.include(number, source.span(range.clone()), depth)?,
                _ => {}
            }
            is_included = text == "include";
            self.files[number].tokens.push((kind, range));
        }
        Ok(number)
    }

    /// A faulty one is left for `llvm-tblgen` to report.
    fn directive(&mut self, line: &str, conditions: &mut Vec<bool>) {
        let mut words = line.split(|each: char| each.is_whitespace() || each == '/').filter(|word| !word.is_empty());
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            ("#define", name) if !conditions.contains(&false) => _ = self.macros.insert(name.into()),
            ("#ifdef", name) => conditions.push(self.macros.contains(name)),
            ("#ifndef", name) => conditions.push(!self.macros.contains(name)),
            ("#else", _) => conditions.last_mut().into_iter().for_each(|holds| *holds = !*holds),
            ("#endif", _) => _ = conditions.pop(),
            _ => {}
        }
    }

    fn include(&mut self, from: usize, string: Span, depth: usize) -> Result<(), Diagnostic> {
        let name = string.text().trim_matches('"');
        self.has_prelude |= name == PRELUDE;
        if name.starts_with("llvm/") {
            return Ok(());
        }
        let refuse = |code, message: String, remedy: &str| {
            Diagnostic::error(code, message).with_label(string.clone(), "").with_remedy(remedy)
        };
        if depth == MOST_INCLUDES || self.files.len() == MOST_FILES {
            let message =
                format!("includes pass the limit of {MOST_FILES} files, or of {MOST_INCLUDES} within one another");
            return Err(refuse("td-limit", message, "check that no file includes itself"));
        }
        let folders = self.folders.iter().copied().chain(self.files[from].path.parent());
        let path = folders.map(|folder| folder.join(name)).find(|path| path.is_file());
        let path =
            path.ok_or_else(|| refuse("td-include", format!("cannot find `{name}`"), "name its folder with -I"))?;
        let number = self.file(&path, depth + 1)?;
        self.files[from].includes.push((string.range(), number));
        Ok(())
    }

    fn resolve(&self) -> Result<Vec<u8>, Diagnostic> {
        let (llvm, scratch) = (Llvm::find()?, Scratch::new()?);
        for (number, file) in self.files.iter().enumerate() {
            let mut text = file.source.text().to_owned();
            for (range, included) in file.includes.iter().rev() {
                text.replace_range(range.clone(), &format!("{:1$}", format!("\"{included}.td\""), range.len()));
            }
            write_atomic(scratch.path().join(format!("{number}.td")), text)?;
        }
        // An example may leave LLVM's own classes to be understood.
        let prelude = if self.has_prelude { String::new() } else { format!("include \"{PRELUDE}\"\n") };
        write_atomic(scratch.path().join("main.td"), prelude + "include \"0.td\"\n")?;

        let mut command = llvm.tool("llvm-tblgen");
        command.current_dir(scratch.path()).args(["--dump-json", "main.td"]);
        let folders = self.folders.iter().filter_map(|folder| std::path::absolute(folder).ok());
        for folder in folders.chain([llvm.prefix().join("include")]) {
            command.arg("-I").arg(folder);
        }
        let output = command.output().map_err(|error| Diagnostic::io("run", command.get_program().as_ref(), &error))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(self.complaint(&String::from_utf8_lossy(&output.stderr), &output.status.to_string()))
    }

    /// The first error of `llvm-tblgen`, at its place in the user's files.
    fn complaint(&self, said: &str, status: &str) -> Diagnostic {
        let lines: Vec<_> = said.lines().collect();
        let Some(first) = lines.iter().position(|line| line.contains("error: ")) else {
            let message = format!("llvm-tblgen could not read {} ({status})", self.files[0].source.name());
            return Diagnostic::error("td-syntax", message)
                .with_remedy("look for a class that refers to itself without end");
        };
        let (place, cause) = lines[first].split_once("error: ").unwrap_or_default();
        let notes = lines[first + 1..].iter().take_while(|line| !line.contains(": error: "));
        let notes = notes.filter_map(|line| line.split_once("note: "));
        // A fault that shows in one of LLVM's classes has its cause where that is used.
        let includes = lines[..first].iter().rev().map_while(|line| Some((line.strip_prefix("Included from ")?, "")));
        let mut places = [(place, "")].into_iter().chain(notes).filter_map(|(at, note)| Some((self.place(at)?, note)));
        let own = places.next().or_else(|| includes.into_iter().find_map(|(at, note)| Some((self.place(at)?, note))));
        let message = match self.place(place).is_some() || place.starts_with("main.td") {
            true => cause.to_owned(),
            false => format!("{place}{cause}"),
        };
        let end = || (self.files[0].source.span(usize::MAX..usize::MAX), "");
        let labels = [own.unwrap_or_else(end)].into_iter().chain(places.take(3));
        labels
            .fold(Diagnostic::error("td-syntax", message), |error, (span, note)| error.with_label(span, note))
            .with_remedy(format!("correct it, so that the llvm-tblgen of LLVM {} reads it", tram_tgen::LLVM_VERSION))
    }

    /// From `3.td:12:5`.
    fn place(&self, text: &str) -> Option<Span> {
        let mut numbers = text.split(':').map(|part| part.trim_end_matches(".td").parse::<usize>().ok());
        let (source, line) = (&self.files.get(numbers.next()??)?.source, numbers.next()??);
        let before: usize = source.text().split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let at = before + numbers.next().flatten().unwrap_or(1).saturating_sub(1);
        Some(source.span(at..at + 1))
    }
}
