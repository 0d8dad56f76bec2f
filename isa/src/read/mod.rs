//! From files to an [`Isa`].

mod companion;
mod custom;
mod encoding;
mod platform;
mod row;
mod sheet;
mod tree;

use std::path::{Path, PathBuf};

use tram_osal::{Module, Opset};
use tram_support::{Diagnostic, Diagnostics, Source};

use crate::encoding::Decoder;
use crate::{Column, Isa, Origin};
use sheet::Record;
use tree::Node;

/// The tables that are built in, and the files that go with them.
const SHIPPED: [(&str, &str); 7] = {
    macro_rules! embed {
        ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../tables/", $name)))),*] };
    }
    embed!["rv32im.csv", "rv32im.toml", "rv32gc.csv", "rv32gc.toml", "rv32gc.opp", "or1k.csv", "or1k.toml"]
};

/// Includes nest at most this deep.
const DEEPEST: usize = 32;

/// A table has at most this many rows, since each pair of them is compared.
const MOST_ROWS: usize = 10_000;

/// The names of the shipped tables.
pub fn shipped_names() -> impl Iterator<Item = &'static str> {
    SHIPPED.iter().filter_map(|(file, _)| file.strip_suffix(".csv"))
}

/// The names and the contents of a shipped table's own files.
pub fn shipped_files(name: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    SHIPPED.into_iter().filter(move |(file, _)| file.split('.').next() == Some(name))
}

/// The text of a table and of all that it includes, before its names are resolved.
#[derive(Clone, Debug)]
pub struct Table {
    name: String,
    header: Option<Origin>,
    records: Vec<Record>,
    /// All companions, merged.
    companion: Node,
    modules: Vec<Module>,
    paths: Vec<PathBuf>,
    /// The tables that have been read, each with whether that is finished.
    seen: Vec<(Home, bool)>,
    warnings: Diagnostics,
}

/// Where a table's CSV file is.
#[derive(Clone, Debug, PartialEq)]
enum Home {
    Shipped(&'static str),
    File(PathBuf),
}

impl Home {
    /// A shipped name always means the shipped table. Anything else is a file, whose `.csv` may be left out.
    fn find(name: &Path, folder: &Path) -> Result<Self, Diagnostic> {
        if let Some(shipped) = shipped_names().find(|shipped| name.as_os_str() == *shipped) {
            return Ok(Self::Shipped(shipped));
        }
        let path = folder.join(name);
        let is_companion = path.extension().is_some_and(|extension| extension == "toml");
        let mut with_extension = path.clone().into_os_string();
        with_extension.push(".csv");
        let candidates = [if is_companion { path.with_extension("csv") } else { path }, with_extension.into()];
        candidates.into_iter().find(|path| path.exists() && !path.is_dir()).map(Self::File).ok_or_else(|| {
            let shipped = shipped_names().collect::<Vec<_>>().join(", ");
            Diagnostic::error("isa-unknown", format!("there is no table `{}`", name.display()))
                .with_remedy(format!("name a CSV file, or one of the shipped tables: {shipped}"))
                .with_suggestion(&name.to_string_lossy(), shipped_names())
        })
    }

    fn identity(&self) -> Self {
        match self {
            Self::File(path) => Self::File(path.canonicalize().unwrap_or_else(|_| path.clone())),
            shipped => shipped.clone(),
        }
    }
}

impl Table {
    /// Reads the shipped table of this name, or else the CSV file at this path, with all that it includes.
    pub fn read(name: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        let home = Home::find(name.as_ref(), Path::new(""))?;
        let mut table = Self::new(name.as_ref().file_stem().unwrap_or_default().to_string_lossy());
        table.include(&home)?;
        Ok(table)
    }

    /// A table with no rows.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            header: None,
            records: Vec::new(),
            companion: Node::empty(),
            modules: Vec::new(),
            paths: Vec::new(),
            seen: Vec::new(),
            warnings: Diagnostics::new(),
        }
    }

    /// Adds rows and a companion from memory, as a table that included this one would.
    pub fn add(&mut self, rows: &Source, companion: Option<&Source>) -> Result<(), Diagnostics> {
        self.add_in(Path::new(""), rows, companion)
    }

    /// The files that were read.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// How the names of the formats start in an ADF that describes a processor for this table.
    pub fn adf_formats(&self) -> Option<&str> {
        self.companion.get("custom")?.get("adf-formats")?.text().ok()
    }

    fn include(&mut self, home: &Home) -> Result<(), Diagnostics> {
        let index = self.seen.len();
        self.seen.push((home.identity(), false));
        match home {
            Home::Shipped(name) => {
                let file = |extension| {
                    let found = shipped_files(name).find(|(file, _)| file.ends_with(extension));
                    found.map(|(file, text)| Source::new(file, text))
                };
                self.add(&file(".csv").expect("its name comes from that file"), file(".toml").as_ref())?;
                if let Some(operations) = file(".opp") {
                    self.modules.push(Module::parse(operations.name(), operations.text())?.0);
                }
            }
            Home::File(path) => {
                let beside = |extension| Some(path.with_extension(extension)).filter(|it| it.exists() && it != path);
                let (companion, operations) = (beside("toml"), beside("opp"));
                let (rows, text) = (Source::read(path)?, companion.as_ref().map(Source::read).transpose()?);
                self.add_in(path.parent().unwrap_or(path), &rows, text.as_ref())?;
                if let Some(operations) = &operations {
                    // Read as text, so that a plugin is not loaded just for lying beside the table.
                    let source = Source::read(operations)?;
                    let (module, warnings) = Module::parse(source.name(), source.text())?;
                    self.modules.push(module);
                    self.warnings.extend(warnings);
                }
                self.paths.extend([Some(path.clone()), companion, operations].into_iter().flatten());
            }
        }
        self.seen[index].1 = true;
        Ok(())
    }

    fn add_in(&mut self, folder: &Path, rows: &Source, companion: Option<&Source>) -> Result<(), Diagnostics> {
        let (header, records) = sheet::read(rows, &mut self.warnings)?;
        let is_include = |record: &Record| record.text(Column::Mnemonic).eq_ignore_ascii_case("include");
        let (includes, records): (Vec<_>, Vec<_>) = records.into_iter().partition(is_include);
        for record in includes {
            let error = |message: &str| record.origin.error(Column::Operands, "isa-include", message);
            let home = Home::find(Path::new(record.text(Column::Operands)), folder)
                .map_err(|problem| error(&problem.message).with_remedy(problem.remedy.unwrap_or_default()))?;
            match self.seen.iter().find(|(seen, _)| *seen == home.identity()) {
                Some((_, true)) => {}
                Some((_, false)) => {
                    return Err(error("the table includes itself").with_remedy("remove this row").into());
                }
                None if self.seen.iter().filter(|(_, is_done)| !is_done).count() >= DEEPEST => {
                    return Err(error(&format!("includes nest more than the limit of {DEEPEST} deep")).into());
                }
                None => self.include(&home)?,
            }
        }
        if let Some(companion) = companion {
            self.companion.merge(Node::parse(companion)?);
        }
        let own: rustc_hash::FxHashSet<_> = records.iter().map(Record::key).collect();
        let is_removal = |record: &Record| record.text(Column::Meaning).eq_ignore_ascii_case("removed");
        let included: rustc_hash::FxHashSet<_> = self.records.iter().map(Record::key).collect();
        for record in records.iter().filter(|record| is_removal(record) && !included.contains(&record.key())) {
            let cause = "no included row has this mnemonic and these operands, so none is removed";
            let problem = record.origin.error(Column::Operands, "isa-include", cause);
            self.warnings.push(problem.with_remedy("write both as the included table does").into_warning());
        }
        self.records.retain(|included| !own.contains(&included.key()));
        let known_files = self.companion.get("registers").and_then(|files| files.entries().ok()).map_or(0, <[_]>::len);
        let kept = records.into_iter().filter(|record| !is_removal(record));
        self.records.extend(kept.map(|mut record| {
            record.known_files = known_files;
            record
        }));
        self.header = Some(header);
        Ok(())
    }

    /// Resolves and checks the table. Its meanings may call the operations of `opset`, and those of its own `.opp`
    /// files, which win. Gives the instruction set with its warnings, or all the problems found.
    pub fn build(&self, opset: &Opset) -> Result<(Isa, Diagnostics), Diagnostics> {
        let header = self.header.clone().ok_or_else(|| Diagnostic::error("isa-header", "the table has no file"))?;
        let opset = self.modules.iter().fold(opset.clone(), |opset, module| opset.with_module(module.clone()));
        let mut problems = self.warnings.clone();
        let mut isa = companion::read(&self.companion, self.name.clone(), header, opset, &mut problems);
        // Faults in registers and operands would show again in every row.
        if problems.has_errors() {
            return Err(problems);
        }
        row::read_all(&mut isa, &self.records, &mut problems);
        problems.extend(isa.overlaps());
        isa.decoder = Decoder::new(&isa);
        platform::read(&mut isa, &self.companion, &mut problems);
        isa.custom = self.companion.get("custom").and_then(|node| problems.collect(custom::read(&mut isa, node)));
        problems.into_result(isa)
    }
}

impl Isa {
    /// [Reads](Table::read) and [builds](Table::build) a table.
    pub fn load(name: impl AsRef<Path>, opset: &Opset) -> Result<(Self, Diagnostics), Diagnostics> {
        Table::read(name)?.build(opset)
    }
}
