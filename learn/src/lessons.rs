//! What is learnt from targets, and the file that keeps it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tram_support::{Diagnostic, stored, write_atomic};

use crate::Target;
use crate::features::{Features, Role, Weights};
use crate::target::lexer::Kind;
use crate::target::outline::{self, Outline, Statement, Token};
use crate::target::records::{Record, Value};
use crate::target::subtarget::Subtarget;
use crate::template::{Examples, Layout, NAME, OPERAND_LISTS, TARGET, Template};
use crate::trace::Trace;

const CODE: &str = "isa-lessons";
const WRITER: &str = "`tram isa learn`";

/// A property keeps this many of its values, as an illustration.
const SAMPLES: usize = 4;

/// How many tokens of each sort a target's own files have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenCounts {
    /// Keywords, operators and punctuation.
    pub language: usize,
    /// The names of classes, parameters and fields, and of LLVM's own records.
    pub programmer: usize,
    /// Numbers, strings, code, and the names of operands and of the target's records.
    pub target: usize,
}

/// A field of instructions that gets its value from target-specific tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Property {
    /// What is said where it is declared.
    pub comment: String,
    /// The parameters that take those tokens.
    pub carriers: BTreeSet<String>,
    /// A few of the tokens.
    pub values: BTreeSet<String>,
    /// How many instructions have it.
    pub instructions: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Source {
    file: String,
    instructions: usize,
    tokens: TokenCounts,
}

/// The properties and the layout templates of one target or more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lessons {
    sources: Vec<Source>,
    properties: BTreeMap<String, Property>,
    pub(crate) weights: Weights,
    pub(crate) templates: Vec<Template>,
}

impl Lessons {
    /// Reads what [`save`](Self::save) wrote.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let lessons: Self = stored::read(path, CODE, WRITER)?;
        match lessons.templates.iter().enumerate().find_map(|(index, it)| Some((index + 1, it.layout.fault()?))) {
            None => Ok(lessons),
            Some((number, fault)) => {
                let message = format!("cannot read {}: template {number} {fault}", path.display());
                Err(Diagnostic::error(CODE, message).with_remedy(format!("use the file as {WRITER} wrote it")))
            }
        }
    }

    /// Writes them as JSON.
    pub fn save(&self, path: &Path) -> Result<(), Diagnostic> {
        write_atomic(path, stored::text(path, self)?)
    }

    /// By their names.
    pub fn properties(&self) -> &BTreeMap<String, Property> {
        &self.properties
    }

    /// How many different layouts are known.
    pub fn template_count(&self) -> usize {
        self.templates.len()
    }

    /// Adds a target or an example, and weighs the features anew. Gives the number of its instructions, and its tokens.
    pub fn learn(&mut self, target: &Target) -> Result<(usize, TokenCounts), Diagnostic> {
        if target.files.is_empty() {
            return Err(Diagnostic::error("td-dump", format!("{} has records, but not their layout", target.name()))
                .with_remedy("name the target's .td file"));
        }
        let (records, instructions) = (&target.records, target.instructions()?);
        let tokens: Vec<_> = target.files.iter().map(outline::tokens).collect();
        let (outline, subtarget) = (Outline::new(&tokens), Subtarget::new(records, Vec::new()));
        let is_own = |record: &Record| record.places().any(|(file, _)| file_number(file).is_some());
        let is_specific = |token: &Token| match token.kind {
            Kind::Name => records.get(token.text).is_some_and(is_own),
            kind => kind == Kind::Literal,
        };
        let is_fixed = |bit: Option<&Value>| bit.is_some_and(|bit| bit.number().is_some());
        let fixed_at = |end: fn(&[Value]) -> Option<&Value>| {
            instructions.iter().filter(|it| is_fixed(end(it.list("Inst")))).count()
        };
        let is_opcode_low = fixed_at(<[Value]>::first) > fixed_at(<[Value]>::last);
        let stems = instructions.iter().flat_map(|it| [&*it.name, mnemonic(it).split('.').next().unwrap_or_default()]);
        let stems: FxHashSet<_> = stems.map(str::to_ascii_uppercase).collect();

        let mut known: FxHashMap<_, _> = self.templates.iter().map(|it| it.layout.clone()).zip(0..).collect();
        let mut count = 0;
        for &record in &instructions {
            let Some(trace) = statement(&outline, record).and_then(|def| Trace::new(&outline, def)) else { continue };
            let operands = OPERAND_LISTS.map(|list| roles(&subtarget, record, list));
            let [outputs, inputs] = operands.each_ref().map(|list| list.concat());
            let bytes = usize::try_from(record.number("Size")).ok().filter(|&size| size > 0);
            let bytes = bytes.unwrap_or(record.list("Inst").len().div_ceil(8));
            let features = Features::new(bytes, &outputs, &inputs, |field| record.has(field));
            // An operand of several parts is an address, which a table writes with an immediate.
            let whole = |parts: Vec<Role>| if let [role] = parts[..] { role } else { Role::Immediate };
            let operands = operands.map(|list| list.into_iter().map(whole).collect());
            let layout = trace.layout(operands, is_opcode_low, |class| general_name(class, record, &stems));
            self.add_example(&mut known, layout, features, record);
            for (field, flow) in trace.flows(&is_specific) {
                let property = self.properties.entry(field.into()).or_default();
                property.instructions += 1;
                property.carriers.extend(flow.carriers.into_iter().map(String::from));
                let room = SAMPLES.saturating_sub(property.values.len());
                property.values.extend(flow.tokens.into_iter().take(room).map(String::from));
                if property.comment.is_empty() {
                    property.comment = trace.comment(field).into();
                }
            }
            count += 1;
        }

        let mut counts = TokenCounts::default();
        for token in tokens.iter().flatten() {
            *match token.kind {
                _ if is_specific(token) => &mut counts.target,
                Kind::Name => &mut counts.programmer,
                _ => &mut counts.language,
            } += 1;
        }
        self.sources.push(Source { file: target.name(), instructions: count, tokens: counts });
        self.weights = Weights::tune(&self.peers());
        Ok((count, counts))
    }

    /// The features of instructions whose mnemonics start with the same word, such as `add`, `add.d` and `add16`.
    fn peers(&self) -> Vec<Vec<Features>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for Examples { features, instructions } in self.templates.iter().flat_map(|template| &template.examples) {
            for mnemonic in instructions.values() {
                groups.entry(mnemonic.split(|each: char| !each.is_alphabetic()).next()).or_default().push(*features);
            }
        }
        groups.into_values().collect()
    }

    fn add_example(
        &mut self,
        known: &mut FxHashMap<Layout, usize>,
        layout: Layout,
        features: Features,
        record: &Record,
    ) {
        let index = *known.entry(layout).or_insert_with_key(|layout| {
            self.templates.push(Template { source: 0, layout: layout.clone(), examples: Vec::new() });
            self.templates.len() - 1
        });
        let Template { source, examples, .. } = &mut self.templates[index];
        *source = self.sources.len();
        let index = examples.iter().position(|it| it.features == features).unwrap_or_else(|| {
            examples.push(Examples { features, instructions: BTreeMap::new() });
            examples.len() - 1
        });
        examples[index].instructions.insert(record.name.to_string(), mnemonic(record).into());
    }
}

/// Of a file that is the target's own, from the name that `llvm-tblgen` knows it by.
fn file_number(name: &str) -> Option<usize> {
    name.strip_suffix(".td")?.parse().ok()
}

/// The `def` that made a record, perhaps in a loop or a multiclass.
fn statement<'a>(outline: &'a Outline<'a>, record: &Record) -> Option<&'a Statement<'a>> {
    let defs = record.places().find_map(|(file, line)| outline.defs.get(&(file_number(file)?, line)))?;
    defs.iter().find(|def| *def.name == *record.name).or(defs.first())
}

fn mnemonic(record: &Record) -> &str {
    record.text("AsmString").split_whitespace().next().unwrap_or_default()
}

/// For each operand in a list, those of its parts.
fn roles<'a>(subtarget: &Subtarget<'a>, record: &Record, list: &str) -> Vec<Vec<Role>> {
    let roles = |value: &Value| {
        let operand = subtarget.records.get(value.dag().map(|dag| &*dag.operator).or(value.def())?)?;
        operand.is("DAGOperand").then(|| subtarget.roles(operand))
    };
    record.arguments(list).iter().map(|(value, _)| roles(value).unwrap_or_default()).collect()
}

/// A class's name without those of the target and of instructions: `ADD_FM` is for any that is encoded like `ADD`.
fn general_name(class: &str, record: &Record, stems: &FxHashSet<String>) -> String {
    let rest = class.strip_prefix(&*record.name).filter(|rest| rest.starts_with('_'));
    let name = rest.map_or_else(|| class.to_owned(), |rest| format!("{NAME}{rest}"));
    let mut words: Vec<_> = name.split('_').map(|word| if stems.contains(word) { NAME } else { word }).collect();
    words.dedup_by(|a, b| *a == NAME && *b == NAME);
    let (name, target) = (words.join("_"), record.text("Namespace"));
    let rest = [target.to_owned(), target.to_ascii_uppercase()].into_iter().find_map(|it| name.strip_prefix(&it));
    match rest.filter(|rest| !target.is_empty() && !rest.starts_with(|first: char| first.is_ascii_lowercase())) {
        Some(rest) => format!("{TARGET}{rest}"),
        None => name,
    }
}
