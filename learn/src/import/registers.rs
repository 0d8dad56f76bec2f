//! Register files, which LLVM does not have: each is the largest class that holds the registers of an operand.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Names;
use crate::target::records::{Record, Value};
use crate::target::subtarget::Subtarget;

/// The most registers that a table's file can have.
const LARGEST: i64 = 1024;

pub struct File<'a> {
    pub name: String,
    pub bits: u32,
    is_float: bool,
    /// By their numbers.
    registers: BTreeMap<u32, &'a Record>,
}

/// The registers that an operand can be.
pub struct Choice {
    pub file: usize,
    pub numbers: BTreeSet<u32>,
    /// How much of each it uses.
    pub bits: u32,
}

pub struct Registers<'a> {
    subtarget: &'a Subtarget<'a>,
    /// Those in which each register has a number of its own, and none is a pair.
    classes: BTreeMap<&'a str, BTreeMap<u32, &'a Record>>,
    pub files: Vec<File<'a>>,
    /// The file and the number of each register, by its [identity](Self::identity).
    places: FxHashMap<&'a str, (usize, u32)>,
    prefix: &'static str,
}

/// What assembly may call a register, without a prefix. Of several, the first alternative is the usual one.
pub fn spellings(register: &Record) -> impl Iterator<Item = String> {
    let own = Some(register.text("AsmName")).filter(|name| !name.is_empty()).unwrap_or(&register.name);
    let all = register.list("AltNames").iter().filter_map(Value::text).chain([own]);
    let all = all.map(|name| name.trim_start_matches(['$', '%']).to_ascii_lowercase());
    all.filter(|name| !name.is_empty() && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_'))
}

/// A list for the companion, in which names that count up are a range.
pub fn ranges(names: impl IntoIterator<Item = String>) -> String {
    let numbered = |name: &str| {
        let stem = name.trim_end_matches(|each: char| each.is_ascii_digit());
        let number = name[stem.len()..].parse::<u64>().ok().filter(|number| format!("{stem}{number}") == name);
        number.map(|number| (stem.to_owned(), number))
    };
    let names: Vec<_> = names.into_iter().collect();
    let follows =
        |a: &String, b: &String| numbered(a).is_some_and(|(stem, at)| numbered(b) == Some((stem, at.wrapping_add(1))));
    let run = |run: &[String]| if let [first, _, .., last] = run { format!("{first}..{last}") } else { run.join(" ") };
    Vec::from_iter(names.chunk_by(follows).map(run)).join(" ")
}

impl<'a> Registers<'a> {
    pub fn new(subtarget: &'a Subtarget<'a>) -> Self {
        let records = subtarget.records;
        let is_pair = |register: &Record| {
            let is_other =
                |part: &Record| !part.has("isArtificial") && part.text("AsmName") != register.text("AsmName");
            register.list("SubRegs").len() > 1 && records.each(register, "SubRegs").any(is_other)
        };
        let numbered = |class: &'a Record| {
            let members = subtarget.members(class.get("MemberList"));
            let fit = members.iter().filter(|it| !is_pair(it) && (0..LARGEST).contains(&it.number("HWEncoding")));
            let numbered: BTreeMap<_, _> = fit.map(|&it| (it.number("HWEncoding") as u32, it)).collect();
            (numbered.len() == members.len() && !members.is_empty()).then_some((&*class.name, numbered))
        };
        let classes: BTreeMap<_, _> = records.all("RegisterClass").filter_map(numbered).collect();
        // LLVM's printers add the prefix in C++. But names that are numbers must have one.
        let prefix = |register: &&Record| match register.text("AsmName").chars().next()? {
            '%' => Some("%"),
            '$' | '0'..='9' => Some("$"),
            _ => None,
        };
        let prefix = classes.values().find_map(|class| class.values().filter_map(prefix).nth(1));
        Self { subtarget, classes, files: Vec::new(), places: FxHashMap::default(), prefix: prefix.unwrap_or_default() }
    }

    /// LLVM has a register for each width at which one is used. They share a name, and the narrowest stands for all.
    fn identity(&self, register: &'a Record) -> &'a str {
        let records = self.subtarget.records;
        let part = |it: &&'a Record| {
            records.each(it, "SubRegs").next().filter(|part| part.text("AsmName") == it.text("AsmName"))
        };
        &std::iter::successors(Some(register), part).take(8).last().unwrap_or(register).name
    }

    pub fn place(&self, register: &'a Record) -> Option<(usize, u32)> {
        self.places.get(self.identity(register)).copied()
    }

    pub fn choice(&mut self, class: &'a Record, names: &mut Names) -> Result<Choice, String> {
        let refuse = |why: &str| format!("the registers of {} {why}", class.name);
        let members =
            self.classes.get(&*class.name).ok_or_else(|| refuse("are pairs, or have no numbers of their own"))?;
        let ty = self.subtarget.types(class).next();
        let sizes = [ty.map_or(0, |ty| ty.number("Size")), class.number("Size"), 32];
        let bits = sizes
            .into_iter()
            .find(|&size| size > 0)
            .filter(|&size| size <= 64 && !ty.is_some_and(|ty| ty.has("isScalable")));
        let bits = bits.ok_or_else(|| refuse("have more than 64 bits"))? as u32;
        let holds = |all: &BTreeMap<u32, &'a Record>| {
            members
                .iter()
                .all(|(number, it)| all.get(number).is_some_and(|own| self.identity(own) == self.identity(it)))
        };
        let file = match self.files.iter().position(|file| holds(&file.registers)) {
            Some(file) => file,
            None => {
                let largest = self
                    .classes
                    .iter()
                    .filter(|(_, all)| holds(all))
                    .min_by_key(|(name, all)| (usize::MAX - all.len(), **name != &*class.name, name.len()));
                let (name, registers) = largest.expect("a class holds itself");
                let stem = |(number, it): (&u32, &&Record)| {
                    Some(spellings(it).last()?.strip_suffix(&number.to_string())?.to_owned())
                };
                let stems: BTreeSet<_> = registers.iter().map(stem).collect();
                let stem = stems.first().cloned().flatten().filter(|stem| stems.len() == 1 && !stem.is_empty());
                for (&number, register) in registers {
                    self.places.entry(self.identity(register)).or_insert((self.files.len(), number));
                }
                let name = names.file(stem.as_deref().unwrap_or(name));
                self.files.push(File { name, bits, is_float: false, registers: registers.clone() });
                self.files.len() - 1
            }
        };
        self.files[file].bits = self.files[file].bits.max(bits);
        self.files[file].is_float |= ty.is_some_and(|ty| ty.has("isFP"))
            && self.files[file].registers.values().all(|register| !register.has("isConstant"));
        Ok(Choice { file, numbers: members.keys().copied().collect(), bits })
    }

    pub fn count(&self, file: usize) -> u32 {
        self.files[file].registers.last_key_value().map_or(0, |(last, _)| last + 1)
    }

    /// As a meaning or the companion names it.
    pub fn name(&self, (file, number): (usize, u32)) -> String {
        let name = &self.files[file].name;
        if self.count(file) == 1 { name.clone() } else { format!("{name}{number}") }
    }

    /// As assembly names it.
    pub fn spelling(&self, (file, number): (usize, u32)) -> String {
        format!("{}{}", self.prefix, self.names(file)[number as usize])
    }

    fn names(&self, file: usize) -> Vec<String> {
        let mut seen = FxHashSet::default();
        let name = |number| {
            let mut own = self.files[file].registers.get(&number).into_iter().flat_map(|it| spellings(it));
            own.find(|name| seen.insert(name.clone())).unwrap_or_else(|| self.name((file, number)))
        };
        (0..self.count(file)).map(name).collect()
    }

    /// Its line in the companion.
    pub fn declaration(&self, index: usize) -> String {
        let (file, names) = (&self.files[index], self.names(index));
        let mut text = format!("{} = {{ count = {}, bits = {}", file.name, names.len(), file.bits);
        if file.is_float {
            text += ", float = true";
        }
        if !self.prefix.is_empty() {
            _ = write!(text, ", prefix = \"{}\"", self.prefix);
        }
        let plain = Vec::from_iter((0..self.count(index)).map(|number| self.name((index, number))));
        if names != plain {
            _ = write!(text, ", names = \"{}\"", ranges(names.clone()));
        }
        let mut seen: FxHashSet<_> = names.iter().chain(&plain).cloned().collect();
        let others = file.registers.iter().flat_map(|(&number, it)| spellings(it).map(move |name| (name, number)));
        let others = others.filter(|(name, _)| name.parse::<u32>().is_err() && seen.insert(name.clone()));
        let others = Vec::from_iter(others.map(|(name, number)| format!("{name} = \"{}\"", plain[number as usize])));
        if !others.is_empty() {
            _ = write!(text, ", aliases = {{ {} }}", others.join(", "));
        }
        let constant = file.registers.iter().find(|(_, register)| register.has("isConstant") && names.len() > 1);
        if let Some((&number, _)) = constant {
            _ = write!(text, ", zero = \"{}\"", plain[number as usize]);
        }
        text + " }"
    }
}
