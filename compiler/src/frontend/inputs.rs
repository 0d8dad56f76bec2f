//! Keeps translations in the cache, and tells whether one still stands for the files as they are now.
//!
//! Which headers a program reads is known only after clang has run. So an entry lists its inputs with a hash of their
//! contents. If they have changed, their new hash is added to the key, which names the next entry to try. The list
//! also has the places where a new file would hide a header.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tram_support::{Cache, CacheKey, Diagnostic, Diagnostics, write_atomic};

use super::Sources;

/// The options that add a folder to the search for headers, and those that include a file, each joined to its value.
const FOLDER_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
const FILE_OPTIONS: [&str; 2] = ["--include=", "--imacros="];

/// With these, the same files can mean another program.
const UNSTEADY: [&str; 5] = ["__DATE__", "__TIME__", "__TIMESTAMP__", "__has_include", "__has_embed"];

/// What clang, `opt` and `llc` made of the sources.
pub(super) struct Translation {
    pub listing: String,
    /// clang's warnings, as it wrote them.
    pub messages: String,
    /// The program's own sources and headers.
    pub files: Vec<PathBuf>,
}

/// The files that a translation read.
#[derive(Default)]
pub(super) struct Inputs {
    /// The program's own sources and headers.
    pub own: BTreeSet<PathBuf>,
    /// The members of thin archives.
    pub linked: BTreeSet<PathBuf>,
    /// The names by which it included headers that the key accounts for.
    pub fixed: BTreeSet<PathBuf>,
}

enum NotKept {
    Failed(Diagnostics),
    Unsteady,
}

impl From<Diagnostic> for NotKept {
    fn from(problem: Diagnostic) -> Self {
        Self::Failed(problem.into())
    }
}

/// The translation from the cache, or else from `translate`. `key` covers all but the contents of files.
pub(super) fn remembered(
    cache: &Cache,
    mut key: CacheKey,
    sources: &Sources,
    translate: impl Fn() -> Result<(Translation, Inputs), Diagnostics>,
) -> Result<Translation, Diagnostics> {
    let options = &sources.clang_options;
    if !options.iter().all(|option| is_understood(option)) || sources.standard_input.is_some() {
        return Ok(translate()?.0);
    }
    loop {
        let mut fresh = None;
        let entry = cache.get_or_build("translation", &key, |folder| {
            let start = SystemTime::now();
            let (translation, inputs) = translate().map_err(NotKept::Failed)?;
            let translation = fresh.insert(translation);
            let record = inputs.record(options, start).ok_or(NotKept::Unsteady)?;
            write_atomic(folder.join("listing"), &translation.listing)?;
            write_atomic(folder.join("messages"), &translation.messages)?;
            let files: Vec<_> = translation.files.iter().map(|file| file.to_string_lossy()).collect();
            write_atomic(folder.join("files"), files.join("\n"))?;
            Ok(write_atomic(folder.join("inputs"), record)?)
        });
        let entry = match (entry, fresh) {
            (Err(NotKept::Failed(problems)), _) => return Err(problems),
            (_, Some(translation)) => return Ok(translation),
            (Ok(entry), None) => entry,
            (Err(NotKept::Unsteady), None) => unreachable!("only a fresh translation is found unsteady"),
        };
        let read = |name| {
            let path = entry.join(name);
            fs::read_to_string(&path).map_err(|error| Diagnostic::io("read", &path, &error))
        };
        let record = read("inputs")?;
        let mut lines = record.lines();
        let (then, now) = (lines.next(), hash(lines));
        if then == Some(&now) {
            let files = read("files")?.lines().map(PathBuf::from).collect();
            return Ok(Translation { listing: read("listing")?, messages: read("messages")?, files });
        }
        key = key.with(now);
    }
}

/// Whether an option is sure to bring in no file but through `#include`, and no macro of the time.
fn is_understood(option: &str) -> bool {
    let has = |prefixes: &[&str]| prefixes.iter().any(|it| option.len() > it.len() && option.starts_with(it));
    let is_flag = ["-w", "-g", "-gline-tables-only", "-ansi", "-pedantic", "-pedantic-errors"].contains(&option);
    let is_search = has(&FOLDER_OPTIONS) || has(&FILE_OPTIONS);
    let is_plain = is_flag || is_search || has(&["-D", "-U", "-std="]) || has(&["-W"]) && !option.contains(',');
    (is_plain || has(&["-f"]) && !option.contains('=')) && !UNSTEADY.iter().any(|word| option.contains(word))
}

impl Inputs {
    /// The hash, then one path a line. There is none if the files do not say what clang saw in them.
    fn record(&self, options: &[String], start: SystemTime) -> Option<String> {
        // An option's file is first sought in the working folder.
        let named = options.iter().filter_map(|option| {
            let working = FILE_OPTIONS.iter().any(|prefix| option.starts_with(prefix)).then_some("");
            FOLDER_OPTIONS.iter().find_map(|prefix| option.strip_prefix(prefix)).or(working).map(Path::new)
        });
        let folders: BTreeSet<_> = named.chain(self.own.iter().filter_map(|file| file.parent())).collect();
        let own = self.own.iter().flat_map(|file| folders.iter().filter_map(|folder| file.strip_prefix(folder).ok()));
        let names = own.chain(self.fixed.iter().map(PathBuf::as_path));
        let paths = names.flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        let paths: BTreeSet<_> = paths.chain(self.linked.iter().cloned()).collect();
        let lines = paths.iter().map(|path| path.to_str().filter(|text| !text.contains(['\n', '\r'])));
        let lines = lines.collect::<Option<Vec<_>>>()?;
        let record = format!("{}\n{}", hash(lines.iter().copied()), lines.join("\n"));
        self.own
            .iter()
            .chain(&self.linked)
            .all(|file| is_steady(file, start).is_some_and(|steady| steady))
            .then_some(record)
    }
}

fn is_steady(file: &Path, start: SystemTime) -> Option<bool> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let was_edited = (start..=SystemTime::now()).contains(&file.metadata().ok()?.modified().ok()?);
    Some(!was_edited && !UNSTEADY.iter().any(|word| text.contains(word)))
}

fn hash<'a>(paths: impl Iterator<Item = &'a str>) -> String {
    let add = |key: CacheKey, path| match Path::new(path).is_file().then(|| fs::read(path)) {
        Some(Ok(contents)) => key.with("file").with(contents),
        _ => key.with("none"),
    };
    paths.fold(CacheKey::new(), add).to_string()
}
