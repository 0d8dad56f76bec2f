//! Fills a layout with the properties of one row.
//!
//! A layout says only *where* things go. Every value is the row's own, and each field is set exactly once after the
//! defaults, so any layout gives the same resolved record. Where the row has more than the layout has room for, a
//! parameter is added, or the value is written beside the operands.

use rustc_hash::FxHashSet;
use tram_tgen::table::Record;

use super::row::{Index, Row, declared, fixed_width};
use crate::template::{Layout, OPERAND_LISTS, Route};

/// What holds for the whole table.
pub struct Context<'a> {
    pub index: &'a Index<'a>,
    /// Whether the opcode is at the low end of the word.
    pub is_opcode_low: bool,
    /// The flags that some row sets.
    pub flags: FxHashSet<&'a str>,
}

pub struct Parameter {
    pub ty: String,
    pub name: String,
    /// The layout's name for it, which it may not be able to have.
    wanted: String,
    /// In the terms of the record that derives from its class.
    pub argument: String,
}

/// A record of the layout, but for its name and for the parents that are records of the layout too.
#[derive(Default)]
pub struct Part {
    pub parameters: Vec<Parameter>,
    pub body: Record,
}

struct Filler<'a> {
    layout: &'a Layout,
    row: &'a Row,
    context: &'a Context<'a>,
    parts: Vec<Part>,
}

pub fn fill(layout: &Layout, row: &Row, context: &Context) -> Vec<Part> {
    let mut filler = Filler { layout, row, context, parts: layout.records.iter().map(|_| Part::default()).collect() };
    filler.parts[layout.root].body.lets = row.defaults.clone();
    filler.encoding();
    for (field, value) in &row.lets {
        match &**field {
            "AsmString" => filler.assembly(),
            _ if OPERAND_LISTS.contains(&&**field) => filler.operands(field),
            _ => filler.set(field, value.clone()),
        }
    }
    // A flag that comes by a parameter is passed even if it is off, so that rows with and without it share the class.
    for (field, route) in &layout.properties {
        if !route.through.is_empty() && context.flags.contains(&**field) && row.get(field).is_none_or(|it| it == "0") {
            filler.set(field, "0".into());
        }
    }
    filler.parents();
    for (part, class) in filler.parts.iter_mut().zip(&layout.records) {
        part.parameters
            .sort_by_key(|it| class.parameters.iter().position(|name| *name == it.wanted).unwrap_or(usize::MAX));
    }
    filler.parts
}

fn type_of(field: &str, value: &str) -> &'static str {
    match (field, value.as_bytes().first()) {
        ("AsmString", _) | (_, Some(b'"')) => "string",
        ("SchedRW", _) => "list<SchedReadWrite>",
        ("Size", _) => "int",
        (_, Some(b'(')) => "dag",
        (_, Some(b'[')) => "list<Register>",
        _ => "bit",
    }
}

impl Filler<'_> {
    /// The layout's route, if it has one that works.
    fn learnt(&self, field: &str) -> Option<Route> {
        self.layout.properties.get(field).filter(|route| self.layout.overrides_root(route.set_in)).cloned()
    }

    fn route(&self, field: &str) -> Route {
        self.learnt(field).unwrap_or_else(|| {
            let beside = self.learnt(OPERAND_LISTS[1]).map_or(0, |route| self.layout.origin(&route));
            let is_own = field == "AsmString" || !self.layout.overrides_root(beside);
            Route { set_in: if is_own { 0 } else { beside }, through: Vec::new() }
        })
    }

    /// Whether a parameter of this name would hide, or be hidden by, something that the record uses.
    fn is_taken(&self, record: usize, name: &str) -> bool {
        let lists_here = |(list, operator)| name == operator && self.layout.origin(&self.route(list)) == record;
        self.parts[record].parameters.iter().any(|it| it.name == name)
            || self.row.fields.iter().any(|field| declared(field) == name)
            || self.row.get(name).is_some()
            || self.context.flags.contains(name)
            || self.context.index.contains_key(name)
            || ["NAME", "SchedRW"].contains(&name)
            || OPERAND_LISTS.into_iter().zip(["outs", "ins"]).any(lists_here)
    }

    /// Hands a value down to a record, and gives what it is called there. If it is `shareable`, it may use a parameter
    /// that has the same argument already.
    fn send(&mut self, to: usize, through: &[String], ty: &str, mut value: String, is_shareable: bool) -> String {
        let classes = self.layout.heirs(to).take_while(|&record| record > 0);
        let hops: Vec<_> = classes.zip(through.iter().rev()).collect();
        for (record, wanted) in hops.into_iter().rev() {
            let is_same = |it: &&Parameter| is_shareable && it.wanted == *wanted && it.argument == value;
            if let Some(parameter) = self.parts[record].parameters.iter().find(is_same) {
                value = parameter.name.clone();
                continue;
            }
            let mut names = std::iter::once(wanted.clone()).chain((2..).map(|number| format!("{wanted}_{number}")));
            let name = names.find(|name| !self.is_taken(record, name)).expect("there is no end of numbers");
            let argument = std::mem::replace(&mut value, name.clone());
            self.parts[record].parameters.push(Parameter { ty: ty.into(), name, wanted: wanted.clone(), argument });
        }
        value
    }

    fn set(&mut self, field: &str, value: String) {
        self.set_by(&self.route(field), field, value);
    }

    fn set_by(&mut self, route: &Route, field: &str, value: String) {
        let ty = type_of(field, &value);
        let value = self.send(route.set_in, &route.through, ty, value, false);
        let body = &mut self.parts[route.set_in].body;
        if self.layout.heirs(self.layout.root).any(|heir| heir == route.set_in) {
            body.lets.retain(|(known, _)| known != field);
            body.lets.push((field.into(), value));
        } else {
            // A class that is mixed in has no such field until it declares one.
            body.fields.push(format!("{ty} {field} = {value}"));
        }
    }

    fn encoding(&mut self) {
        let (layout, mut lets) = (self.layout, self.row.encoding.clone());
        let mut fixed: Vec<_> = lets.iter_mut().filter_map(|(_, value)| Some((fixed_width(value)?, value))).collect();
        if self.context.is_opcode_low {
            fixed.reverse();
        }
        for (index, (width, value)) in fixed.into_iter().enumerate() {
            let Some(through) = layout.fixed.get(index).or(layout.fixed.last()) else { break };
            *value = self.send(layout.format, through, &format!("bits<{width}>"), value.clone(), false);
        }
        let body = &mut self.parts[layout.format].body;
        body.fields.extend(self.row.fields.iter().cloned());
        body.lets.extend(lets);
    }

    fn operands(&mut self, list: &str) {
        let (layout, route, is_result) = (self.layout, self.route(list), list == OPERAND_LISTS[0]);
        let (own, mut written) = (self.row.operands(self.context.index, list), Vec::new());
        for (index, &(ty, name, role)) in own.iter().enumerate() {
            let is_alike = |other: crate::features::Role| other.is_register() == role.is_register();
            let rank = own[..index].iter().filter(|it| is_alike(it.2)).count();
            let models = layout.operands.iter().filter(|it| it.is_result == is_result && is_alike(it.role));
            let through = models.take(rank + 1).last().map_or(&[][..], |model| &model.through);
            written
                .push(format!(" {}:{name}", self.send(layout.origin(&route), through, "DAGOperand", ty.into(), true)));
        }
        self.set_by(&route, list, format!("({}{})", if is_result { "outs" } else { "ins" }, written.join(",")));
    }

    fn assembly(&mut self) {
        let (layout, route, (mnemonic, syntax)) = (self.layout, self.route("AsmString"), self.row.assembly());
        let (at, mut pieces) = (layout.origin(&route), Vec::<String>::new());
        let parts = [(mnemonic, &layout.mnemonic[..]), ("\\t", &[]), (syntax, &layout.syntax)];
        for (text, through) in parts.into_iter().take(if syntax.is_empty() { 1 } else { 3 }) {
            let piece = self.send(at, through, "string", format!("\"{text}\""), false);
            match pieces.last_mut() {
                Some(last) if last.starts_with('"') && piece.starts_with('"') => {
                    last.replace_range(last.len() - 1.., &piece[1..]);
                }
                _ => pieces.push(piece),
            }
        }
        let text = match layout.uses_strconcat && pieces.len() > 1 {
            true => format!("!strconcat({})", pieces.join(", ")),
            false => pieces.join(" # "),
        };
        self.set_by(&route, "AsmString", text);
    }

    /// A row's timing goes the way of the layout's, even if that is an itinerary.
    fn parents(&mut self) {
        for (name, arguments) in &self.row.parents {
            let itinerary = self.learnt("Itinerary").filter(|route| !route.through.is_empty());
            match (&**name, &arguments[..], self.learnt("SchedRW"), itinerary) {
                ("Sched", [writes], Some(route), _) => {
                    let writes = self.send(route.set_in, &route.through, type_of("SchedRW", ""), writes.clone(), false);
                    self.parts[route.set_in].body.parents.push((name.clone(), vec![writes]));
                }
                ("Sched", [writes], _, Some(route)) => self.set_by(&route, "SchedRW", writes.clone()),
                _ => self.parts[0].body.parents.push((name.clone(), arguments.clone())),
            }
        }
    }
}
