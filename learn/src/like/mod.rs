//! Writes the instructions of a table's description in learnt layouts.

mod fill;
mod row;

use std::cmp::Reverse;

use fill::{Context, Part};
use row::{Index, Row, fixed_width};
use rustc_hash::{FxHashMap, FxHashSet};
use tram_support::{Diagnostic, Diagnostics, OutputFolder};
use tram_tgen::table::{File, Item, Record};

use crate::Lessons;
use crate::features::Features;
use crate::template::{Examples, Layout, NAME, TARGET, Template};

/// A row is written in no template that is further from it, on a scale from 0 to 1.
const FURTHEST: f64 = 0.2;

/// Mnemonics that start with fewer of the same letters are not alike.
const SHORTEST_STEM: usize = 3;

/// How one row was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// The name of its record.
    pub record: String,
    /// The instruction whose template it has, and its distance from that. `None` for the auxiliary template.
    pub like: Option<(String, f64)>,
}

/// A description in other layouts.
#[derive(Clone, Debug)]
pub struct Rewritten {
    /// The same files as before.
    pub files: Vec<File>,
    /// For each row, in order.
    pub choices: Vec<Choice>,
}

impl Rewritten {
    /// Writes the files in place of an earlier description, and gives warnings about what stays of that.
    pub fn write(&self, folder: &mut OutputFolder) -> Result<Diagnostics, Diagnostic> {
        let texts: Vec<_> = self.files.iter().map(|file| (&*file.name, file.to_string())).collect();
        folder.write(texts.iter().map(|(name, text)| (*name, text.as_bytes())))?;
        folder.remove_stale()
    }
}

fn records(file: &File) -> impl Iterator<Item = &Record> {
    file.items.iter().filter_map(|item| if let Item::Record(record) = item { Some(record) } else { None })
}

/// The names of all the classes that these records derive from.
fn ancestors<'a>(index: &Index<'a>, records: impl Iterator<Item = &'a Record>) -> FxHashSet<&'a str> {
    let (mut pending, mut found) = (Vec::from_iter(records), FxHashSet::default());
    while let Some(record) = pending.pop() {
        let parents = record.parents.iter().filter_map(|(name, _)| index.get(&**name).copied());
        pending.extend(parents.filter(|parent| found.insert(&*parent.name)));
    }
    found
}

impl Lessons {
    /// The same description, with each row in the nearest template, or else in the auxiliary one.
    pub fn rewrite(&self, files: &[File]) -> Rewritten {
        let all = || files.iter().flat_map(records);
        let index: Index = all().map(|record| (&*record.name, record)).collect();
        let rows: Vec<_> = all().filter(|def| def.row.is_some()).map(|def| (def, Row::new(&index, def))).collect();
        let ends_fixed = |row: &Row| row.encoding.last().is_some_and(|(_, value)| fixed_width(value).is_some());
        let lets = rows.iter().flat_map(|(_, row)| &row.lets);
        let context = Context {
            index: &index,
            is_opcode_low: rows.iter().all(|(_, row)| ends_fixed(row)),
            flags: lets.filter(|(field, value)| value == "1" && field != "Size").map(|(field, _)| &**field).collect(),
        };
        let replaced = ancestors(&index, rows.iter().map(|&(def, _)| def));
        let needed = ancestors(&index, all().filter(|it| it.row.is_none() && !replaced.contains(&*it.name)));
        // A class that only the pseudo-instructions still need leaves its name to the learnt ones.
        let renamed = |name: &str| if replaced.contains(name) { format!("{name}Base") } else { name.to_owned() };
        let kept = || index.keys().filter(|&name| !replaced.contains(name) || needed.contains(name));
        let mut classes = Classes { names: kept().map(|name| renamed(name)).collect(), ..Classes::default() };

        let (auxiliary, mut nearest, mut choices, mut defs) =
            (Layout::auxiliary(), FxHashMap::default(), Vec::new(), Vec::new());
        for (def, row) in &rows {
            let (distance, candidates) =
                &*nearest.entry(row.features(&index)).or_insert_with_key(|it| self.nearest(it));
            let chosen = choose(candidates, row.assembly().0);
            let layout = chosen.map_or(&auxiliary, |(template, _)| &template.layout);
            let target = row.get("Namespace").unwrap_or_default().trim_matches('"');
            defs.push(classes.join(layout, fill::fill(layout, row, &context), def, target));
            choices.push(Choice { record: def.name.clone(), like: chosen.map(|(_, name)| (name.into(), *distance)) });
        }

        // Formats stay in their file. Other classes take the place of the back end's own, before the first row.
        let (formats, mut others) = classes.finish();
        let (mut formats, mut defs) = (Some(formats), defs.into_iter());
        let mut rewrite = |file: &File| {
            let is_last = records(file).any(|record| record.row.is_some());
            let holds_formats = is_last || records(file).any(|record| replaced.contains(&*record.name));
            let mut items = Vec::new();
            for item in &file.items {
                match item {
                    Item::Record(record) if record.row.is_some() => {
                        let heading = items.pop_if(|last| matches!(last, Item::Comment(_)) && !others.is_empty());
                        items.extend(formats.take().into_iter().flatten().chain(others.drain(..)).map(Item::from));
                        items.extend(heading.into_iter().chain(defs.next().map(Item::from)));
                    }
                    Item::Record(record) if replaced.contains(&*record.name) && !needed.contains(&*record.name) => {}
                    Item::Record(record) => {
                        let parents = record.parents.iter().map(|(name, it)| (renamed(name), it.clone())).collect();
                        items.push(Record { name: renamed(&record.name), parents, ..record.clone() }.into());
                    }
                    _ => items.push(item.clone()),
                }
            }
            items.extend(formats.take_if(|_| holds_formats).into_iter().flatten().map(Item::from));
            File { name: file.name.clone(), items }
        };
        Rewritten { files: files.iter().map(&mut rewrite).collect(), choices }
    }

    /// The least distance to any instruction, and all that are so near, unless that is too far.
    fn nearest(&self, features: &Features) -> (f64, Vec<(&Template, &Examples)>) {
        let all = || self.templates.iter().flat_map(|template| template.examples.iter().map(move |it| (template, it)));
        let distance = |examples: &Examples| self.weights.distance(features, &examples.features);
        let least = all().map(|(_, examples)| distance(examples)).fold(FURTHEST, f64::min);
        (least, all().filter(|(_, examples)| distance(examples) == least).collect())
    }
}

/// Of equally near templates, what was learnt last wins, so that an example corrects a target. Then comes the one whose
/// mnemonic is most like the row's, and then the most usual. Gives it with the name of an instruction.
fn choose<'a>(candidates: &[(&'a Template, &'a Examples)], mnemonic: &str) -> Option<(&'a Template, &'a str)> {
    let likeness = |other: &str| {
        let shared = mnemonic.bytes().zip(other.bytes()).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
        let is_same = shared == mnemonic.len() && shared == other.len();
        (is_same || shared >= SHORTEST_STEM).then_some((shared, Reverse(other.len())))
    };
    let ranked = candidates.iter().flat_map(|&(template, Examples { instructions, .. })| {
        instructions
            .iter()
            .map(move |(name, own)| ((template.source, likeness(own), instructions.len(), Reverse(name)), template))
    });
    ranked.max_by_key(|&(rank, _)| rank).map(|((.., Reverse(name)), template)| (template, &**name))
}

/// The classes that rows have needed, each once.
#[derive(Default)]
struct Classes {
    /// Each after its parents.
    all: Vec<Record>,
    /// From the text of a class under the layout's name for it, to the name that it was given.
    known: FxHashMap<String, String>,
    names: FxHashSet<String>,
}

impl Classes {
    /// Makes classes of the parts of a row, and gives its `def`.
    fn join(&mut self, layout: &Layout, parts: Vec<Part>, def: &Record, target: &str) -> Record {
        let mut parents = vec![Vec::new(); parts.len()];
        let mut joined = Record::default();
        for (index, Part { parameters, body }) in parts.into_iter().enumerate().rev() {
            let root = (index == layout.root).then(|| ("Instruction".to_owned(), Vec::new()));
            let own = root.into_iter().chain(parents[index].drain(..).rev()).chain(body.parents.clone()).collect();
            joined = Record {
                keyword: "class",
                name: layout.records[index].name.clone(),
                parameters: parameters.iter().map(|it| format!("{} {}", it.ty, it.name)).collect(),
                parents: own,
                ..body
            };
            if index > 0 && !(joined.parents.is_empty() && joined.fields.is_empty() && joined.lets.is_empty()) {
                let name = self.add(joined.clone(), &def.name, target);
                let arguments = parameters.into_iter().map(|it| it.argument).collect();
                parents[layout.records[index].parent_of].push((name, arguments));
            }
        }
        Record { keyword: def.keyword, name: def.name.clone(), row: def.row, ..joined }
    }

    fn add(&mut self, class: Record, row: &str, target: &str) -> String {
        let name = self.known.entry(format!("{class:?}")).or_insert_with(|| {
            let wanted = class.name.replace(TARGET, target).replace(NAME, row);
            let mut names = std::iter::once(wanted.clone()).chain((2..).map(|number| format!("{wanted}_{number}")));
            let name = names.find(|name| self.names.insert(name.clone())).expect("there is no end of numbers");
            self.all.push(Record { name: name.clone(), ..class });
            name
        });
        name.clone()
    }

    /// The classes that have an encoding or derive from `Instruction` itself, with what they need; and the others.
    fn finish(self) -> (Vec<Record>, Vec<Record>) {
        let index: Index = self.all.iter().map(|class| (&*class.name, class)).collect();
        let is_format = |class: &&Record| {
            class.lets.iter().any(|(field, _)| field.starts_with("Inst{"))
                || class.parents.iter().any(|it| it.0 == "Instruction")
        };
        let needed = ancestors(&index, self.all.iter().filter(is_format));
        self.all.iter().cloned().partition(|class| is_format(&class) || needed.contains(&*class.name))
    }
}
