//! Loads and stores, and with them the copies and spills of each file.

use tram_osal::{BinaryOp, NodeId};

use super::{Fact, Moves, Plan};
use crate::table::function::Effect;
use crate::table::goal::{Goal, In, Sketch, WORD};
use crate::table::instruction::{Address, Range, Step, Term};
use crate::table::registers::Ty;
use crate::table::search::Found;
use crate::table::td;

/// One kind of access.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub ty: Ty,
    pub bytes: u32,
    /// Of a load: whether it extends the sign. None for a store.
    pub extends: Option<bool>,
}

impl Access {
    pub fn whole(ty: Ty, loads: bool) -> Self {
        Self { ty, bytes: ty.bits() / 8, extends: loads.then_some(false) }
    }

    /// The inputs are the base, what is added to it, and any value to store.
    fn goal(self, added: In) -> Goal {
        let address = |it: &mut Sketch, inputs: &[NodeId]| it.binary(BinaryOp::Add, inputs[0], inputs[1]);
        let goal = match self.extends {
            Some(is_signed) => Goal::new(&[WORD, added], Some(self.ty), Effect::Load(self.bytes), |it, inputs| {
                let loaded = it.loaded(self.bytes);
                vec![it.resize(loaded, self.ty.bits(), is_signed), address(it, inputs)]
            }),
            None => Goal::new(&[WORD, added, In::Value(self.ty)], None, Effect::Store(self.bytes), |it, inputs| {
                vec![address(it, inputs), it.resize(inputs[2], 8 * self.bytes, false)]
            }),
        };
        goal.by_itself()
    }
}

impl Plan<'_> {
    /// With an offset if there is such an instruction, and otherwise at a register alone.
    pub(super) fn find_access(&self, access: Access) -> Option<Found> {
        let with_offset =
            self.find_roomy(&access.goal(In::Immediate)).filter(|it| it.range().is_some_and(|it| it.holds(0)));
        with_offset.or_else(|| self.find(&access.goal(In::Fixed(0))))
    }

    pub(super) fn plan_memory(&mut self) {
        self.section("Loads and stores");
        for bytes in [1, 2] {
            let (bits, narrow) = (8 * bytes, |extends| Access { ty: Ty::Word, bytes, extends });
            let nodes = |names: &[&str]| Vec::from_iter(names.iter().map(|name| format!("{name}i{bits}")));
            let unsigned = self.select_access(narrow(Some(false)), &nodes(&["zextload", "extload"]));
            let signed = self.select_access(
                narrow(Some(true)),
                &nodes(&["sextload", "extload"][..2 - usize::from(unsigned.is_some())]),
            );
            let store = self.select_access(narrow(None), &nodes(&["truncstore"]));
            for (member, found) in [("UnsignedLoads", &unsigned), ("SignedLoads", &signed), ("Stores", &store)] {
                if found.is_some() {
                    self.fact(format!("{member}[{bits}]"), Fact::True);
                }
            }
            if bytes == 1 && unsigned.or(signed).is_none() {
                self.need("a load of a byte", "rd = LDU8(ADD(rs1, imm))");
            }
            if bytes == 1 && store.is_none() {
                self.need("a store of a byte", "OP(ST8, ADD(rs1, imm), rs2)");
            }
        }
        for file in self.registers.files() {
            // The first type is the widest, and so moves the others too.
            let types = self.registers.types(file).into_iter();
            let moves: Vec<_> = types.map(|ty| self.plan_moves(ty)).collect();
            self.moves.extend(moves.into_iter().next().flatten());
        }
    }

    fn plan_moves(&mut self, ty: Ty) -> Option<Moves> {
        let [load, store] = [(true, "load"), (false, "store")]
            .map(|(loads, node)| self.select_access(Access::whole(ty, loads), &[node.into()]));
        let copy = self.find(&Goal::copy(In::Value(ty), ty)).and_then(|found| self.way(&found));
        let copy = copy.filter(|way| self.instrs[way.0[0].instr].inputs.iter().all(|slot| slot.tied.is_none()));
        let [load_name, store_name] = ["LD32", "ST32"].map(|name| self.vocabulary.name(crate::node::Node::named(name)));
        let needs = [
            (load.is_none(), "a load of a word in the table's byte order", format!("rd = {load_name}(ADD(rs1, imm))")),
            (
                store.is_none(),
                "a store of a word in the table's byte order",
                format!("OP({store_name}, ADD(rs1, imm), rs2)"),
            ),
            (copy.is_none(), "a copy from one register to another", "rd = rs1".into()),
        ];
        for (_, what, example) in needs.into_iter().filter(|(is_missing, ..)| *is_missing && ty == Ty::Word) {
            self.need(what, &example);
        }
        let copy = self.used_recipe(&copy?);
        Some(Moves { copy, load: self.spill(&load?)?, store: self.spill(&store?)? })
    }

    /// The plugin gives a spill its register, a base and an offset.
    fn spill(&self, found: &Found) -> Option<Vec<Step>> {
        let mut way = super::Way::default();
        self.apply(&mut way, found, &[Term::Given(1), Term::Given(2), Term::Given(0)])?;
        let outputs = self.instrs[found.instr].outputs.len();
        way.0[0].terms[..outputs].fill(Term::Given(0));
        Some(way.0)
    }

    /// Adds the patterns of an access, for each of these nodes.
    fn select_access(&mut self, access: Access, nodes: &[String]) -> Option<Found> {
        let found = self.find_access(access)?;
        let first = self.instrs[found.instr].outputs.len();
        let operand = self.immediate_slot(&found).and_then(|slot| slot.immediate(self.isa));
        let low = self.pieces.last().filter(|_| self.pieces.len() > 1);
        let address = Address {
            base: first + found.place_of(0)?,
            offset: found.immediate.map(|(place, _)| first + place),
            offsets: found.range().unwrap_or(Range::ZERO),
            takes_low: low.zip(operand).is_some_and(|(low, operand)| low.fits(operand)),
        };
        self.instrs[found.instr].address = Some(address);
        let plain = match td::address_name(self, &self.instrs[found.instr]) {
            Some(name) => format!("({name} i32:$base, i32:$offset)"),
            None => "i32:$base".into(),
        };
        let indexed = self.find(&access.goal(WORD));
        if indexed.is_some() && access.bytes == 4 && !self.has_fact("HasIndexedAccess") {
            self.fact("HasIndexedAccess", Fact::True);
        }
        let indexed = indexed.map(|found| (found, "(addr_indexed i32:$base, i32:$offset)".to_owned()));
        // Of two patterns that match, the earlier is taken.
        for (found, address) in indexed.into_iter().chain([(found.clone(), plain)]) {
            for node in nodes {
                let source = match access.extends {
                    Some(_) => format!("({} ({node} {address}))", access.ty.name()),
                    None => format!("({node} {}:$value, {address})", access.ty.name()),
                };
                let way = self.way(&found)?;
                self.named_pattern(source, &["base", "offset", "value"], way);
            }
        }
        Some(found)
    }
}
