//! Addresses for the sections, and the sizes and the bytes of what is in them.

use rustc_hash::FxHashMap;
use tram_support::{Diagnostic, Diagnostics};

use super::symbols::{ARRAYS, Bound, Reached, Symbols};
use super::{Linked, OUT_OF_REACH};
use crate::asm::{Addresses, Binding, Contents, Definition, Flags, MOST_ERRORS, Refusal, Site, is_part_of, leb};
use crate::syntax::Value;
use crate::{Isa, Symbol};

/// After this many rounds every open instruction gets its greatest size. A chain of branches that push one another out
/// of reach could otherwise take a round for each.
const MOST_ROUNDS: usize = 32;

/// The bytes of a program's file, at most.
const LARGEST_FILE: u64 = 1 << 28;

/// A program has at most this many sections with different names.
const MOST_SECTIONS: usize = 1 << 12;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub base: u32,
    /// If so, sections with other permissions are kept on other pages.
    pub page: Option<u32>,
}

/// The sections that make up one of the program's.
struct Group {
    name: String,
    flags: Flags,
    align: u32,
    /// Each as the index of its object, and its own there.
    members: Vec<(usize, usize)>,
    start: u32,
    end: u32,
}

pub(super) struct Layout<'a> {
    isa: &'a Isa,
    symbols: &'a Symbols<'a>,
    plan: Plan,
    groups: Vec<Group>,
    /// By object and section, the address of each item and then of the end. Empty for one that is dropped.
    addresses: Vec<Vec<Vec<u32>>>,
    /// Likewise the size of each item whose size depends on a value.
    sizes: Vec<Vec<Vec<u32>>>,
    equates: Vec<usize>,
    values: Vec<Value>,
    distances: FxHashMap<u32, u32>,
}

/// The values as one object numbers them.
struct View<'a> {
    targets: &'a [usize],
    values: &'a [Value],
    distances: &'a mut FxHashMap<u32, u32>,
}

impl Addresses for View<'_> {
    fn symbol(&self, id: u32) -> Value {
        self.values[self.targets[id as usize]]
    }

    fn note_distance(&mut self, address: u32, distance: u32) {
        self.distances.insert(address, distance);
    }

    fn distance(&self, address: u32) -> Option<u32> {
        self.distances.get(&address).copied()
    }
}

/// The program's section into which one of this name goes.
fn group_name(name: &str) -> &str {
    let small = [(".srodata", ".rodata"), (".sdata", ".data"), (".sbss", ".bss")];
    let mut stems =
        [".text", ".rodata", ".data", ".bss"].into_iter().chain(ARRAYS).map(|stem| (stem, stem)).chain(small);
    stems.find(|(stem, _)| is_part_of(name, stem)).map_or(name, |(_, group)| group)
}

fn groups(symbols: &Symbols, reached: &Reached) -> Result<Vec<Group>, Diagnostic> {
    let mut groups: Vec<Group> = Vec::new();
    for (object, kept) in reached.sections.iter().enumerate() {
        for (index, section) in symbols.objects[object].sections.iter().enumerate().filter(|(index, _)| kept[*index]) {
            let (name, flags) = (group_name(&section.name), Flags { is_retained: false, ..section.flags });
            let place =
                groups.iter().position(|group| group.name == name && group.flags == flags).unwrap_or(groups.len());
            if place == MOST_SECTIONS {
                return Err(Diagnostic::error(
                    "link-size",
                    format!("the program has more than {MOST_SECTIONS} sections"),
                ));
            } else if place == groups.len() {
                groups.push(Group { name: name.to_owned(), flags, align: 1, members: Vec::new(), start: 0, end: 0 });
            }
            groups[place].align = groups[place].align.max(section.align);
            groups[place].members.push((object, index));
        }
    }
    for group in groups.iter_mut().filter(|group| ARRAYS.contains(&&*group.name)) {
        let priority = |name: &str| name.rsplit('.').next().and_then(|number| number.parse().ok()).unwrap_or(u32::MAX);
        group.members.sort_by_key(|&(object, index)| priority(&symbols.objects[object].sections[index].name));
    }
    groups.sort_by_key(|Group { flags, .. }| (!flags.is_loaded, flags.is_writable, !flags.is_code, flags.is_zeros));
    Ok(groups)
}

impl<'a> Layout<'a> {
    pub fn new(isa: &'a Isa, symbols: &'a Symbols<'a>, reached: &Reached, plan: Plan) -> Result<Self, Diagnostics> {
        symbols.undefined(reached).collect::<Diagnostics>().into_result(())?;
        let none: Vec<Vec<Vec<u32>>> = symbols.objects.iter().map(|it| vec![Vec::new(); it.sections.len()]).collect();
        let mut layout = Self {
            isa,
            symbols,
            plan,
            groups: groups(symbols, reached)?,
            addresses: none.clone(),
            sizes: none,
            equates: symbols.equates()?,
            values: vec![Value::default(); symbols.all.len()],
            distances: FxHashMap::default(),
        };
        for &(object, section) in layout.groups.iter().flat_map(|group| &group.members) {
            let least = |contents: &Contents| match contents {
                Contents::Instruction(_) if !symbols.objects[object].shorts.is_empty() => isa.sizes[0],
                Contents::Instruction(forms) => forms.iter().map(|(form, _)| isa.full_size(*form)).min().unwrap_or(0),
                _ => 1,
            };
            layout.sizes[object][section] =
                symbols.objects[object].sections[section].items.iter().map(|it| least(&it.contents)).collect();
        }
        Ok(layout)
    }

    pub fn value(&self, symbol: usize) -> Value {
        self.values[symbol]
    }

    /// Lets the sizes settle, and gives the sections.
    pub fn finish(&mut self) -> Result<Vec<Linked>, Diagnostics> {
        for round in 0.. {
            self.place()?;
            self.evaluate_symbols();
            if !self.grow(round == MOST_ROUNDS) {
                break;
            }
        }
        let mut problems = Diagnostics::new();
        for id in self.equates.clone() {
            let span = self.symbols.span(id);
            let at = |cause| Diagnostic::error("link-value", cause).with_label(span, "");
            problems.extend(self.equate(id).err().map(at));
        }
        let mut sections: Vec<_> = (0..self.groups.len()).map(|group| self.write(group, &mut problems)).collect();
        self.name_addresses(&mut sections);
        sections.retain(|section| section.size > 0);
        problems.into_result(sections).map(|(sections, _)| sections)
    }

    fn place(&mut self) -> Result<(), Diagnostic> {
        let (mut next, mut file, mut last) = (u64::from(self.plan.base), 0, None::<Flags>);
        for group in &mut self.groups {
            if !group.flags.is_loaded {
                next = 0;
            } else if last.is_some_and(|last| last.permissions() != group.flags.permissions() || last.is_zeros) {
                next += u64::from(self.plan.page.unwrap_or(0));
            }
            last = Some(group.flags);
            next = next.next_multiple_of(group.align.into());
            let start = next;
            for &(object, index) in &group.members {
                let (section, addresses) =
                    (&self.symbols.objects[object].sections[index], &mut self.addresses[object][index]);
                next = next.next_multiple_of(section.align.into());
                addresses.clear();
                for (item, &size) in section.items.iter().zip(&self.sizes[object][index]) {
                    addresses.push(next as u32);
                    next += match item.contents {
                        Contents::Bytes(ref bytes) => bytes.len() as u64,
                        Contents::Fill { count: size, .. } | Contents::Datum { size, .. } => size.into(),
                        Contents::Align { bytes, most, .. } => Some(next.next_multiple_of(bytes.into()) - next)
                            .filter(|&gap| gap <= most.into())
                            .unwrap_or(0),
                        Contents::Leb { .. } | Contents::Instruction(_) => size.into(),
                    };
                }
                addresses.push(next as u32);
            }
            (group.start, group.end) = (start as u32, next as u32);
            if !group.flags.is_zeros {
                file = if self.plan.page.is_none() && group.flags.is_loaded {
                    next - u64::from(self.plan.base)
                } else {
                    file + next - start
                };
            }
            if next > u32::MAX.into() || file > LARGEST_FILE {
                let limit = if file > LARGEST_FILE { "256 MiB of file" } else { "4 GiB of addresses" };
                let error = Diagnostic::error(
                    "link-size",
                    format!("`{}` takes the program past the limit of {limit}", group.name),
                );
                return Err(error.with_remedy("make it smaller; zeros in `.bss` take no room in the file"));
            }
        }
        Ok(())
    }

    fn evaluate_symbols(&mut self) {
        let loaded = || self.groups.iter().filter(|group| group.flags.is_loaded);
        let end = loaded().map(|group| group.end).max().unwrap_or(self.plan.base);
        for (value, &(object, symbol)) in self.values.iter_mut().zip(&self.symbols.all) {
            let address = match symbol.definition {
                Some(Definition::Label(section, item)) => self.addresses[object][section].get(item).copied(),
                Some(Definition::Equate(_)) => None,
                None => Bound::named(&symbol.name).map(|bound| match bound {
                    Bound::Start(name) => loaded().find(|group| group.name == name).map_or(end, |group| group.start),
                    Bound::End(name) => loaded().find(|group| group.name == name).map_or(end, |group| group.end),
                    Bound::EndOfAll => end,
                }),
            };
            *value = Value { number: address.unwrap_or(0).into(), labels: 1, field: None };
        }
        for index in 0..self.equates.len() {
            let id = self.equates[index];
            self.values[id] = self.equate(id).unwrap_or_default();
        }
    }

    fn equate(&mut self, id: usize) -> Result<Value, String> {
        let (object, symbol) = self.symbols.all[id];
        let Some(Definition::Equate(value)) = &symbol.definition else { return Ok(self.values[id]) };
        self.at(object, 0, |mut site| site.evaluate(value))
    }

    fn at<T>(&mut self, object: usize, address: u32, work: impl FnOnce(Site) -> T) -> T {
        let targets = &self.symbols.targets[self.symbols.firsts[object]..];
        let addresses = &mut View { targets, values: &self.values, distances: &mut self.distances };
        work(Site { isa: self.isa, shorts: &self.symbols.objects[object].shorts, address, addresses })
    }

    /// The bytes of an item that has a value, of which there are at least `least`.
    fn encode(&mut self, object: usize, contents: &Contents, address: u32, least: u32) -> Result<Vec<u8>, Refusal> {
        self.at(object, address, |mut site| match contents {
            Contents::Instruction(forms) => site.choose(forms, least).map(|bytes| bytes.to_vec()),
            Contents::Datum { size, value } => Ok(site.isa.datum(site.evaluate(value)?.number, *size)?),
            Contents::Leb { is_signed, value } => Ok(leb(site.evaluate(value)?.number, *is_signed, least)),
            Contents::Bytes(_) | Contents::Fill { .. } | Contents::Align { .. } => Ok(Vec::new()),
        })
    }

    /// Makes each item as large as its present value needs, and tells whether any grew.
    fn grow(&mut self, to_the_most: bool) -> bool {
        let (mut has_grown, objects) = (false, self.symbols.objects);
        self.distances.clear();
        for (object, index) in self.groups.iter().flat_map(|group| group.members.clone()).collect::<Vec<_>>() {
            for (item, contents) in objects[object].sections[index].items.iter().map(|item| &item.contents).enumerate()
            {
                let (address, size) = (self.addresses[object][index][item], self.sizes[object][index][item]);
                let most = match contents {
                    Contents::Instruction(forms) => {
                        forms.iter().map(|(form, _)| self.isa.full_size(*form)).max().unwrap_or(0)
                    }
                    Contents::Leb { .. } => 10,
                    _ => continue,
                };
                // What fits no form is reported once the addresses are final.
                let encoded = self.encode(object, contents, address, size).ok().filter(|_| !to_the_most);
                let needed = encoded.map_or(most, |bytes| bytes.len() as u32);
                has_grown |= needed > size;
                self.sizes[object][index][item] = needed.max(size);
            }
        }
        has_grown
    }

    fn write(&mut self, group: usize, problems: &mut Diagnostics) -> Linked {
        let Group { name, flags, align, members, start, end } = &self.groups[group];
        let (name, flags, align, address, size) = (name.clone(), *flags, *align, *start, end - start);
        let (mut bytes, objects) = (Vec::new(), self.symbols.objects);
        for (object, index) in members.clone().into_iter().filter(|_| !flags.is_zeros) {
            let offset = |layout: &Self, item: usize| (layout.addresses[object][index][item] - address) as usize;
            self.pad(&mut bytes, offset(self, 0), flags);
            for (number, item) in objects[object].sections[index].items.iter().enumerate() {
                let (start, end) = (offset(self, number), offset(self, number + 1));
                match item.contents {
                    Contents::Bytes(ref own) => bytes.extend_from_slice(own),
                    Contents::Align { fill: None, .. } => self.pad(&mut bytes, end, flags),
                    Contents::Fill { byte, .. } | Contents::Align { fill: Some(byte), .. } => bytes.resize(end, byte),
                    _ => match self.encode(object, &item.contents, address + start as u32, (end - start) as u32) {
                        Ok(own) => bytes.extend(own),
                        Err(_) if problems.len() >= MOST_ERRORS => {}
                        Err(Refusal { misfit, is_out_of_reach }) => {
                            let code = if is_out_of_reach { OUT_OF_REACH } else { "link-value" };
                            problems.push(misfit.at(code, &objects[object].source, item.place.clone()));
                        }
                    },
                }
                bytes.resize(end, 0);
            }
        }
        Linked { name, flags, address, align, size, bytes, symbols: Vec::new() }
    }

    /// Fills up to `end`: in code with the table's no-operations, after any zeros that they leave over.
    fn pad(&self, bytes: &mut Vec<u8>, end: usize, flags: Flags) {
        let mut nops: Vec<_> =
            self.isa.syntax.nops.iter().filter(|_| flags.is_code).map(|nop| (nop, self.isa.size(nop), 0)).collect();
        nops.sort_by_key(|&(_, size, _)| std::cmp::Reverse(size));
        let mut rest = end - bytes.len();
        for (_, size, count) in &mut nops {
            (*count, rest) = (rest / *size as usize, rest % *size as usize);
        }
        bytes.resize(bytes.len() + rest, 0);
        for &(nop, size, count) in nops.iter().rev() {
            let one: Vec<_> = self.isa.bytes_of(self.isa.encode(nop).expect("it was checked"), size).collect();
            bytes.extend(one.repeat(count));
        }
    }

    /// Lists each symbol under the section that it lies in, and reports nothing of local labels.
    fn name_addresses(&mut self, sections: &mut [Linked]) {
        let symbols = self.symbols;
        let mut homes = FxHashMap::default();
        for (index, group) in self.groups.iter().enumerate().filter(|(_, group)| group.flags.is_loaded) {
            homes.extend(group.members.iter().map(|&member| (member, index)));
        }
        for (id, &(object, symbol)) in symbols.all.iter().enumerate() {
            let Value { number, labels, .. } = self.values[id];
            let holds = |section: &Linked| {
                section.flags.is_loaded && (number as u32).wrapping_sub(section.address) < section.size
            };
            let home = match symbol.definition {
                Some(Definition::Label(section, _)) => homes.get(&(object, section)).copied(),
                Some(Definition::Equate(_)) if labels == 1 => sections.iter().position(holds),
                _ => None,
            };
            let is_named = symbol.name.starts_with(|c: char| !c.is_ascii_digit()) && !symbol.name.starts_with(".L");
            let Some(home) = home.filter(|_| is_named && symbols.targets[id] == id) else { continue };
            let size = symbol.size.as_ref().and_then(|size| self.at(object, 0, |mut site| site.evaluate(size)).ok());
            let (name, size) = (symbol.name.clone(), size.map_or(0, |size| size.number as u32));
            let listed = Symbol { name, address: number as u32, size, kind: symbol.kind };
            sections[home].symbols.push((listed, symbol.binding != Binding::Local));
        }
    }
}
