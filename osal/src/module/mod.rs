//! A module: the operations of one `.opp` file.
//!
//! A module remembers the XML that each operation came from. That gives errors in DAGs a place in the file, and lets
//! comments and unknown elements survive editing and saving.

mod reader;
mod vocabulary;
mod writer;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;
use tram_support::xml::{self, Element};
use tram_support::{Diagnostic, Diagnostics, Source, Span, write_atomic};

use crate::Operation;
use crate::dag::{Family, Member};

/// The operations of one `.opp` file, in file order. Two modules are equal if their operations are.
#[derive(Clone, Debug)]
pub struct Module {
    name: String,
    path: Option<PathBuf>,
    operations: Vec<Operation>,
    /// For each operation, which child of the root element it was read from.
    written: Vec<Option<usize>>,
    document: Option<Arc<Document>>,
}

#[derive(Debug)]
struct Document {
    source: Source,
    /// A shipped file's is parsed again if it is needed, since keeping it makes every start slower.
    root: OnceLock<Option<Element>>,
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        self.operations == other.operations
    }
}

impl Module {
    /// A module with no operations. `name` stands for it in messages.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), path: None, operations: Vec::new(), written: Vec::new(), document: None }
    }

    /// Reads a file. Gives the module with its warnings, or all the problems found. DAGs are not looked into.
    pub fn load(path: impl AsRef<Path>) -> Result<(Self, Diagnostics), Diagnostics> {
        let (module, warnings) = Self::read(&Source::read(&path)?)?;
        Ok((Self { path: Some(path.as_ref().to_owned()), ..module }, warnings))
    }

    /// Like [`load`](Self::load), for text in memory. `name` stands for it in messages.
    pub fn parse(name: &str, text: &str) -> Result<(Self, Diagnostics), Diagnostics> {
        Self::read(&Source::new(name, text))
    }

    /// Reads a file that is built in. A test checks its vocabulary.
    pub(crate) fn shipped(name: &str, text: &str) -> Self {
        let (source, mut problems) = (Source::new(name, text), Diagnostics::new());
        let root = xml::parse(&source).unwrap_or_else(|problem| panic!("{problem}"));
        let operations = reader::read(&root, &mut problems);
        assert!(problems.is_empty(), "{problems}");
        Self::of(operations, Document { source, root: OnceLock::new() })
    }

    fn read(source: &Source) -> Result<(Self, Diagnostics), Diagnostics> {
        let (root, mut problems) = (xml::parse(source)?, Diagnostics::new());
        let operations = reader::check_and_read(&root, &mut problems);
        problems.into_result(Self::of(operations, Document { source: source.clone(), root: Some(root).into() }))
    }

    fn of(operations: Vec<(usize, Operation)>, document: Document) -> Self {
        let (written, operations) = operations.into_iter().map(|(at, it)| (Some(at), it)).unzip();
        let name = document.source.name().to_owned();
        Self { operations, written, document: Some(Arc::new(document)), ..Self::new(name) }
    }

    fn root(&self) -> Option<&Element> {
        let document = self.document.as_ref()?;
        document.root.get_or_init(|| xml::parse(&document.source).ok()).as_ref()
    }

    /// The text of its `.opp` file.
    pub fn to_xml(&self) -> String {
        writer::write(self)
    }

    /// Writes its `.opp` file, replacing any old one atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Diagnostic> {
        write_atomic(path, self.to_xml())
    }

    /// What messages call it: its path, if it has one.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The file that it was loaded from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Its operations. Two may have one name, which cannot be used unless they are alike.
    pub fn operations(&self) -> &[Operation] {
        &self.operations
    }

    /// Its [`names`](Self::names), each with the index of the operation that defines it.
    pub(crate) fn definitions(&self) -> Vec<(String, usize, Option<Member>)> {
        let operations = || self.operations.iter().enumerate();
        let mut all: Vec<_> = operations().map(|(index, it)| (it.name.to_ascii_uppercase(), index, None)).collect();
        let families: Vec<_> = operations().filter_map(|(index, it)| Some((index, Family::of(it)?))).collect();
        if !families.is_empty() {
            let written: FxHashSet<_> = self.operations.iter().map(|operation| &operation.name).collect();
            for (index, family) in families {
                let members = family.members().filter(|(name, _)| !written.contains(name));
                all.extend(members.map(|(name, member)| (name, index, Some(member))));
            }
        }
        all
    }

    /// Every name that it defines, in upper case: those that are written, and then the other members of their families.
    pub fn names(&self) -> Vec<String> {
        self.definitions().into_iter().map(|(name, ..)| name).collect()
    }

    /// Its operations, for editing.
    pub fn operations_mut(&mut self) -> &mut [Operation] {
        &mut self.operations
    }

    /// Adds an operation at the end.
    pub fn push(&mut self, operation: Operation) {
        self.operations.push(operation);
        self.written.push(None);
    }

    /// Removes the operation at `index`. Panics if there is none.
    pub fn remove(&mut self, index: usize) -> Operation {
        self.written.remove(index);
        self.operations.remove(index)
    }

    /// Where the name of the operation at `index` stands in the file.
    pub(crate) fn name_span(&self, index: usize) -> Option<Span> {
        Some(self.element(index)?.child("name")?.text_span())
    }

    /// Where a range of a DAG's text stands in the file, unless the text has been edited since.
    pub(crate) fn dag_span(&self, index: usize, dag: usize, range: Range<usize>) -> Option<Span> {
        let element = self.element(index)?.children_named("trigger-semantics").nth(dag)?;
        let (written, text) = (element.text(), &self.operations[index].dags[dag]);
        let offset = |at| reader::offset_before_dedent(written, text, at);
        (reader::dedent(written) == *text).then(|| element.span_in_text(offset(range.start)..offset(range.end)))
    }

    fn element(&self, index: usize) -> Option<&Element> {
        Some(&self.root()?.children()[self.written[index]?])
    }
}
