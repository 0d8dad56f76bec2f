//! What compiled code does with each register.

use tram_isa::{Class, Convention, FileId, Isa, RegisterId};
use tram_support::Diagnostic;

/// A row with two inputs and a result needs these, beside a frame pointer and one for far addresses.
const FEWEST_FREE: usize = 5;
/// How many float registers pass arguments if the table names none.
const FLOAT_ARGUMENTS: usize = 8;

/// The type of a value in LLVM's selection graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ty {
    Word,
    Single,
    Double,
}

impl Ty {
    pub const ALL: [Self; 3] = [Self::Word, Self::Single, Self::Double];

    pub fn bits(self) -> u32 {
        if self == Self::Double { 64 } else { 32 }
    }

    /// In TableGen.
    pub fn name(self) -> &'static str {
        ["i32", "f32", "f64"][self as usize]
    }
}

pub(super) struct Registers<'a> {
    isa: &'a Isa,
    /// The file of integers and addresses.
    pub words: FileId,
    pub zero: Option<RegisterId>,
    /// Where each [`Ty`] is kept, if anywhere.
    pub homes: [Option<FileId>; 3],
}

impl<'a> Registers<'a> {
    pub fn new(isa: &'a Isa) -> Result<Self, Diagnostic> {
        let files = isa.files.iter_enumerated().filter(|(_, file)| !file.is_float);
        let largest = files.rev().max_by_key(|(_, file)| file.registers.len()).map(|(id, _)| id);
        let words = isa.calls.as_ref().map(|calls| isa.registers[calls.stack].file).or(largest);
        let Some(words) = words.filter(|&file| isa.files[file].bits == 32) else {
            return Err(Diagnostic::error("isa-c", format!("the table `{}` keeps no words of 32 bits", isa.name))
                .with_remedy("give it a file of 32-bit registers, with the stack pointer among them"));
        };
        let zero = isa.files[words].registers.iter().copied().find(|&register| isa.registers[register].is_zero);
        Ok(Self { isa, words, zero, homes: [Some(words), None, None] })
    }

    /// Where an unwanted result can go. A zero register that is reserved may be one by convention alone.
    pub fn sink(&self) -> Option<RegisterId> {
        self.zero.filter(|zero| self.isa.calls.as_ref().is_none_or(|calls| !calls.reserved.contains(zero)))
    }

    /// The files that hold values, the words first.
    pub fn files(&self) -> Vec<FileId> {
        let mut files: Vec<_> = self.homes.iter().flatten().copied().collect();
        files.dedup();
        files
    }

    /// The types that a file holds, the widest of floats first.
    pub fn types(&self, file: FileId) -> Vec<Ty> {
        [Ty::Word, Ty::Double, Ty::Single].into_iter().filter(|&ty| self.homes[ty as usize] == Some(file)).collect()
    }

    /// Whether the register may hold a value of the program's, whatever is decided about floats.
    pub fn is_data(&self, register: RegisterId) -> bool {
        let file = self.isa.registers[register].file;
        file == self.words || self.isa.files[file].is_float
    }

    /// Whether an operand can take any value of the type, wherever that is allocated.
    pub fn holds(&self, class: &Class, ty: Ty) -> bool {
        self.homes[ty as usize] == Some(class.file)
            && class.bits == ty.bits()
            && self.free(class.file).into_iter().all(|register| class.members.contains(&Some(register)))
            && (ty != Ty::Word || self.isa.calls.as_ref().is_none_or(|it| class.members.contains(&Some(it.stack))))
    }

    /// The registers that may be allocated, those that cost nothing to use first.
    pub fn free(&self, file: FileId) -> Vec<RegisterId> {
        let all = self.isa.files[file].registers.iter().copied();
        let mut free: Vec<_> = all.filter(|&register| !self.isa.registers[register].is_zero).collect();
        if let Some(calls) = &self.isa.calls {
            free.retain(|register| *register != calls.stack && !calls.reserved.contains(register));
            let passes = |register| calls.arguments.contains(register) || calls.float_arguments.contains(register);
            let keys: Vec<_> =
                free.iter().map(|it| (*it == calls.link, calls.saved.contains(it), !passes(it))).collect();
            let mut keyed: Vec<_> = keys.into_iter().zip(free).collect();
            keyed.sort();
            free = keyed.into_iter().map(|(_, register)| register).collect();
        }
        free
    }

    /// Those that a function need not preserve.
    pub fn temporaries(&self, file: FileId) -> Vec<RegisterId> {
        let saved = self.saved();
        self.free(file).into_iter().filter(|register| !saved.contains(register)).collect()
    }

    /// Those that a function that changes them restores. The link is among them, though every call changes it.
    pub fn saved(&self) -> Vec<RegisterId> {
        let Some(calls) = &self.isa.calls else { return Vec::new() };
        let mut saved = vec![calls.link];
        for register in self.frame().into_iter().chain(calls.saved.iter().copied()) {
            let is_held = self.homes.contains(&Some(self.isa.registers[register].file));
            if is_held && register != calls.stack && !saved.contains(&register) {
                saved.push(register);
            }
        }
        saved
    }

    pub fn frame(&self) -> Option<RegisterId> {
        let calls = self.isa.calls.as_ref()?;
        let is_fit = |register: &&RegisterId| **register != calls.link && self.free(self.words).contains(register);
        calls.frame.or_else(|| calls.saved.iter().rfind(is_fit).copied())
    }

    /// The temporaries that pass nothing to a function or to the system.
    pub fn idle(&self) -> Vec<RegisterId> {
        let (arguments, results) = (self.arguments(self.words), self.results(self.words));
        let by_system = |register: &RegisterId| {
            let system = self.isa.system.as_ref();
            system.is_some_and(|it| it.arguments.contains(register) || [it.number, it.result].contains(register))
        };
        let mut idle = self.temporaries(self.words);
        idle.retain(|register| !arguments.contains(register) && !results.contains(register) && !by_system(register));
        idle
    }

    pub fn scratch(&self) -> Option<RegisterId> {
        self.idle().pop()
    }

    pub fn arguments(&self, file: FileId) -> Vec<RegisterId> {
        self.passing(file, |calls| [&calls.arguments, &calls.float_arguments], FLOAT_ARGUMENTS)
    }

    /// There are two words at least, for `long long`.
    pub fn results(&self, file: FileId) -> Vec<RegisterId> {
        let mut results = self.passing(file, |calls| [&calls.results, &calls.float_results], 1);
        if file == self.words && results.len() < 2 {
            let others = self.temporaries(file).into_iter().filter(|register| !results.contains(register));
            results.extend(Vec::from_iter(others.take(2 - results.len())));
        }
        results
    }

    fn passing(&self, file: FileId, lists: fn(&Convention) -> [&Vec<RegisterId>; 2], usual: usize) -> Vec<RegisterId> {
        let listed = self.isa.calls.as_ref().map(|calls| lists(calls)[usize::from(file != self.words)]);
        let listed = listed.into_iter().flatten().copied().filter(|&it| self.isa.registers[it].file == file);
        match listed.collect::<Vec<_>>() {
            none if none.is_empty() && file != self.words => self.temporaries(file).into_iter().take(usual).collect(),
            listed => listed,
        }
    }

    /// What is wrong with the calling convention, each with a remedy.
    pub fn faults(&self, calls: &Convention) -> Vec<(String, &'static str)> {
        let (mut faults, free) = (Vec::new(), self.free(self.words));
        let spelling = |register: RegisterId| &self.isa.registers[register].spelling;
        let link = self.isa.registers[calls.link].file == self.words;
        if !link {
            let cause = format!("the link `{}` is not in the file of the stack pointer", spelling(calls.link));
            faults.push((cause, "name a register of that file, and give the table a call that writes it"));
        }
        if free.len() < FEWEST_FREE {
            let cause = format!("only {} registers are free for values, and C needs {FEWEST_FREE}", free.len());
            faults.push((cause, "reserve fewer, or give the file more"));
        }
        if self.frame().is_none_or(|frame| !free.contains(&frame) && !calls.reserved.contains(&frame)) {
            faults.push(("no register can be the frame pointer".into(), "name one as `frame`, or list one as `saved`"));
        }
        let passing = self.arguments(self.words).into_iter().chain(self.results(self.words));
        let temporaries = self.temporaries(self.words);
        if let Some(register) = passing.into_iter().find(|register| !temporaries.contains(register)) {
            let cause = format!("`{}` passes values, but is also saved, reserved or a pointer", spelling(register));
            faults.push((cause, "give each register one purpose"));
        } else if self.results(self.words).len() < 2 {
            faults.push(("no two registers can return a `long long`".into(), "list two as `results`"));
        }
        faults
    }
}
