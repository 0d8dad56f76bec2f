//! Drafts an instruction table from the records of a target.

mod forms;
mod meaning;
mod operands;
mod pattern;
mod registers;
mod row;
mod sheet;

use operands::Declaration;
use registers::Registers;
use rustc_hash::{FxHashMap, FxHashSet};
use tram_osal::ByteOrder;
use tram_support::{Diagnostic, Diagnostics};

use crate::Target;
use crate::target::records::{Record, Records, Value};
use crate::target::subtarget::Subtarget;

/// Which of a target's instructions to take, and what its records do not say.
#[derive(Clone, Debug)]
pub struct ImportOptions {
    /// The processor whose features and latencies are taken. Without one, it is the target's generic one, if any.
    pub cpu: Option<String>,
    /// More features, by LLVM's names for them.
    pub features: Vec<String>,
    /// Of instructions and of data.
    pub order: ByteOrder,
}

/// A table that [`tram_isa`] reads without an error.
#[derive(Clone, Debug)]
pub struct Draft {
    /// The text of the CSV file.
    pub rows: String,
    /// The text of its companion.
    pub companion: String,
    /// How many rows have an encoding.
    pub instructions: usize,
    /// How many of those have a meaning, or are short for another.
    pub meanings: usize,
    /// How many rows are aliases.
    pub aliases: usize,
    /// How many instructions are comments, because a table cannot say what their records do.
    pub left_out: usize,
    /// How many instructions the chosen features do not allow.
    pub unavailable: usize,
}

/// A line of the CSV file.
#[derive(Clone, Default, PartialEq)]
struct Line {
    mnemonic: String,
    operands: String,
    encoding: String,
    latency: Option<i64>,
    has_delay: bool,
    meaning: String,
    expansion: String,
    record: String,
    notes: Vec<String>,
    is_left_out: bool,
    /// The operands that it names.
    kinds: Vec<usize>,
    size: u32,
    /// Which bits are fixed, and their values.
    fixed: (u64, u64),
}

impl Line {
    fn leave_out(&mut self, reason: &str) {
        if !std::mem::replace(&mut self.is_left_out, true) {
            self.notes = vec![format!("Left out: {reason}")];
        }
    }
}

/// An operand of the companion.
struct Kind {
    name: String,
    declaration: Declaration,
    doubts: String,
}

/// Hands out the names of files and operands. A meaning must be able to tell those from registers.
struct Names(FxHashSet<String>);

impl Names {
    fn plain(text: &str) -> String {
        let name = text.to_ascii_lowercase().replace(|each: char| !each.is_ascii_alphanumeric(), "_");
        if name.starts_with(|first: char| first.is_ascii_alphabetic()) { name } else { format!("op{name}") }
    }

    fn first_free(&mut self, mut names: impl Iterator<Item = String>) -> String {
        names.find(|name| self.0.insert(name.clone())).expect("there is no end of names")
    }

    /// It does not end in a digit, since its registers are named by adding their numbers.
    fn file(&mut self, text: &str) -> String {
        let stem = Self::plain(text).trim_end_matches(|each: char| each.is_ascii_digit()).to_owned();
        self.first_free((0..).map(|count| stem.clone() + &"_".repeat(count)))
    }

    /// A number may go by the name of its type alone.
    fn operand(&mut self, name: &str, ty: &str, is_number: bool) -> String {
        let typed = Self::plain(&format!("{name}_{ty}"));
        let names = [Some(Self::plain(name)), is_number.then(|| Self::plain(ty)), Some(typed.clone())];
        self.first_free(names.into_iter().flatten().chain((2..).map(|number| format!("{typed}_{number}"))))
    }
}

struct Importer<'a> {
    subtarget: &'a Subtarget<'a>,
    source: String,
    order: ByteOrder,
    /// The bytes of the shortest instruction.
    alignment: u32,
    registers: Registers<'a>,
    names: Names,
    kinds: Vec<Kind>,
    known: FxHashMap<(String, Declaration), Vec<usize>>,
    /// By the one instruction that they select.
    patterns: FxHashMap<&'a str, Vec<&'a Record>>,
}

impl Draft {
    /// Takes every instruction that the features allow, with its meaning if a pattern gives one.
    pub fn new(target: &Target, options: &ImportOptions) -> Result<Self, Diagnostics> {
        let (records, all) = (&target.records, target.instructions()?);
        let cpu = match &options.cpu {
            Some(name) => Some(named(records, "Processor", name, "processor")?),
            None => records
                .all("Processor")
                .filter(|it| it.text("Name").starts_with("generic"))
                .min_by_key(|it| it.text("Name")),
        };
        let mut features: Vec<_> = cpu.into_iter().flat_map(|cpu| records.each(cpu, "Features")).collect();
        for name in &options.features {
            features.push(named(records, "SubtargetFeature", name.trim_start_matches('+'), "feature")?);
        }
        let subtarget = Subtarget::new(records, features);
        let chosen: Vec<_> = all.iter().copied().filter(|it| subtarget.allows(it)).collect();
        if chosen.is_empty() {
            let message = format!("all {} instructions of {} need features that are off", all.len(), target.name());
            return Err(Diagnostic::error("td-empty", message)
                .with_remedy("choose them with --cpu or --features")
                .into());
        }

        let mut importer = Importer::new(&subtarget, target.name(), options.order, &chosen);
        let (mut lines, mut rows) = (Vec::new(), Vec::new());
        for &record in &chosen {
            let mnemonic = record.text("AsmString").split_whitespace().next().unwrap_or_default().into();
            let mut line = Line { mnemonic, record: record.name.to_string(), ..Line::default() };
            rows.push(importer.row(record, &mut line).map_err(|reason| line.leave_out(&reason)).ok());
            lines.push(line);
        }
        let by_name: FxHashMap<_, _> = rows.iter().flatten().map(|row| (&*row.record.name, row)).collect();
        let (find, latencies) = (|name: &str| by_name.get(name).copied(), Latencies::new(records, cpu));
        for (line, row) in lines.iter_mut().zip(&rows) {
            let Some(row) = row else { continue };
            match importer.long_form(row, find) {
                Some(expansion) => line.expansion = expansion,
                None => line.meaning = importer.meaning(row).unwrap_or_default(),
            }
            (line.latency, line.has_delay) = (latencies.of(records, row.record), row.record.has("hasDelaySlot"));
            for (field, verb) in [("Uses", "reads"), ("Defs", "writes")] {
                let names = Vec::from_iter(row.record.list(field).iter().filter_map(Value::def));
                line.notes
                    .extend((!names.is_empty()).then(|| format!("LLVM says that it {verb} {}", names.join(", "))));
            }
        }
        let mut aliases: Vec<_> = records.all("InstAlias").filter(|alias| subtarget.allows(alias)).collect();
        aliases.sort_by_cached_key(|alias| alias.places().last().map(|(file, line)| (file.len(), file, line)));
        let mut seen: FxHashSet<_> = lines.iter().map(|line| (line.mnemonic.clone(), line.operands.clone())).collect();
        let aliases = aliases.into_iter().filter_map(|alias| importer.alias(alias, find));
        lines.extend(aliases.filter(|line| seen.insert((line.mnemonic.clone(), line.operands.clone()))));

        importer.settle(&mut lines)?;
        let count = |is_counted: &dyn Fn(&Line) -> bool| lines.iter().filter(|line| is_counted(line)).count();
        let is_instruction = |line: &Line| !line.is_left_out && !line.encoding.is_empty();
        Ok(Self {
            rows: sheet::rows(&lines),
            companion: importer.companion(&lines),
            instructions: count(&is_instruction),
            meanings: count(&|line| is_instruction(line) && !(line.meaning.is_empty() && line.expansion.is_empty())),
            aliases: count(&|line| !line.is_left_out && line.encoding.is_empty()),
            left_out: count(&|line| line.is_left_out && !line.record.is_empty()),
            unavailable: all.len() - chosen.len(),
        })
    }
}

fn named<'a>(records: &'a Records, class: &str, name: &str, noun: &str) -> Result<&'a Record, Diagnostic> {
    records.all(class).find(|record| record.text("Name") == name).ok_or_else(|| {
        let names = Vec::from_iter(records.all(class).map(|record| record.text("Name")));
        let some = names[..names.len().min(12)].join(", ");
        let remedy = if names.is_empty() {
            "it has none, so leave the option out".into()
        } else {
            format!("it has {}, such as {some}", names.len())
        };
        Diagnostic::error("td-unknown", format!("the target has no {noun} `{name}`"))
            .with_remedy(remedy)
            .with_suggestion(name, names)
    })
}

impl<'a> Importer<'a> {
    fn new(subtarget: &'a Subtarget<'a>, source: String, order: ByteOrder, instructions: &[&Record]) -> Self {
        let records = subtarget.records;
        let mut patterns = FxHashMap::<_, Vec<_>>::default();
        for pattern in records.all("Pattern").filter(|pattern| subtarget.allows(pattern)) {
            if let [Value::Dag(result)] = pattern.list("ResultInstrs") {
                patterns.entry(&*result.operator).or_default().push(pattern);
            }
        }
        let taken =
            records.all("Register").flat_map(registers::spellings).chain(["pc", "next", "cast"].map(String::from));
        Self {
            subtarget,
            source,
            order,
            alignment: instructions.iter().map(|it| row::size(it)).filter(|&size| size > 0).min().unwrap_or(1),
            registers: Registers::new(subtarget),
            names: Names(taken.collect()),
            kinds: Vec::new(),
            known: FxHashMap::default(),
            patterns,
        }
    }

    /// The operand of this name and declaration, but none of those that its row has already.
    fn kind(
        &mut self,
        name: &str,
        operand: &Record,
        declaration: Declaration,
        doubts: Vec<String>,
        used: &[usize],
    ) -> usize {
        let known = self.known.entry((name.into(), declaration.clone())).or_default();
        known.iter().copied().find(|kind| !used.contains(kind)).unwrap_or_else(|| {
            let doubts =
                if doubts.is_empty() { String::new() } else { format!("From {}: {}", operand.name, doubts.join("; ")) };
            known.push(self.kinds.len());
            self.kinds.push(Kind {
                name: self.names.operand(name, &operand.name, declaration.view.is_none()),
                declaration,
                doubts,
            });
            self.kinds.len() - 1
        })
    }
}

/// A processor's latencies, by the name of a `SchedWrite` or of an instruction.
struct Latencies<'a>(FxHashMap<&'a str, i64>);

impl<'a> Latencies<'a> {
    fn new(records: &'a Records, cpu: Option<&Record>) -> Self {
        let is_own = |record: &&Record| cpu.is_some_and(|cpu| record.get("SchedModel") == cpu.get("SchedModel"));
        let writes = records.all("ProcWriteResources").filter(is_own);
        let writes = writes.map(|it| (it.get("WriteType").def().unwrap_or(&it.name), it.number("Latency")));
        let mut latencies: FxHashMap<_, _> = writes.collect();
        for rule in records.all("InstRW").filter(is_own) {
            let latency = rule.list("OperandReadWrites").first().and_then(|write| latencies.get(write.def()?).copied());
            latencies.extend(rule.arguments("Instrs").iter().filter_map(|(it, _)| it.def().zip(latency)));
        }
        Self(latencies)
    }

    fn of(&self, records: &Records, instruction: &Record) -> Option<i64> {
        let mut sources = [instruction].into_iter().chain(records.each(instruction, "SchedRW").take(1));
        sources.find_map(|record| self.0.get(&*record.name).copied())
    }
}
