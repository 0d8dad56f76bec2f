//! Jumps, calls and returns. Each is a pseudo-instruction, since one row may be all of them by its operands.

use tram_isa::{Argument, Column, Convention};
use tram_osal::BinaryOp;
use tram_support::Diagnostic;

use super::{FAIR_OFFSET, Fact, Plan, Way};
use crate::table::function::Effect;
use crate::table::goal::{Goal, In, WORD};
use crate::table::instruction::{Instr, InstrId, Slot, Step, Term};
use crate::table::registers::Ty;
use crate::table::search::Found;

/// A link is the call's address and at most this.
const LONGEST_CALL: i64 = 24;
/// A direct call that reaches less would fail in too many programs.
const SHORTEST_CALL_REACH: i64 = 1 << 17;

const JUMPS: [&str; 3] = ["isBranch", "isTerminator", "isBarrier"];
const LEAVES: [&str; 3] = ["isReturn", "isTerminator", "isBarrier"];

impl Plan<'_> {
    /// A jump to an input and so much, which is an address of code.
    fn jump_goal(&self, to: In, added: i64, link: Option<i64>) -> Goal {
        let goal = Goal::new(&[to], link.map(|_| Ty::Word), Effect::Jump, |it, inputs| {
            it.require_within(inputs[0], 0, u32::MAX.into(), self.code_alignment().into());
            let pc = it.pc();
            let link = link.map(|ahead| it.with(BinaryOp::Add, pc, ahead));
            link.into_iter().chain([it.with(BinaryOp::Add, inputs[0], added)]).collect()
        });
        Goal { links: link.is_some(), constants: vec![added], ..goal }.by_itself()
    }

    pub fn code_alignment(&self) -> u32 {
        1 << self.isa.sizes.iter().map(|size| size.trailing_zeros()).min().unwrap_or(0)
    }

    /// The rows of a jump, given any target. A link goes to the link register.
    fn rows_of(&self, found: &Found, target: Term) -> Option<Vec<Step>> {
        let mut way = Way::default();
        self.apply(&mut way, found, &[target])?;
        let [Step { instr, terms }] = &mut way.0[..] else { return None };
        let outputs = self.instrs[*instr].outputs.len();
        if let Some(calls) = &self.isa.calls {
            terms[..outputs].fill(Term::Register(calls.link));
        }
        Some(self.instrs[*instr].rows(*instr, terms))
    }

    /// A pseudo-instruction for a jump, whose one operand, if any, is of this class.
    fn transfer(
        &mut self,
        name: &str,
        found: &Found,
        target: Result<&str, Term>,
        flags: &[&'static str],
    ) -> Option<InstrId> {
        let model = &self.instrs[found.instr];
        let link = self.isa.calls.as_ref().map(|calls| calls.link).filter(|_| flags == ["isCall"]);
        let pseudo = Instr {
            name: format!("Pseudo{name}"),
            inputs: target.iter().map(|class| Slot::named("target", class)).collect(),
            writes: model.writes.iter().copied().chain(link).collect(),
            flags: flags.iter().copied().collect(),
            latency: model.latency,
            steps: self.rows_of(found, target.err().unwrap_or(Term::Given(0)))?,
            reach: model.reach,
            ..Instr::default()
        };
        Some(self.add_pseudo(pseudo))
    }

    fn select_transfer(&mut self, pseudo: Option<InstrId>, node: &str, leaves: &[&str]) {
        for (pseudo, leaf) in pseudo.into_iter().flat_map(|pseudo| leaves.iter().map(move |leaf| (pseudo, leaf))) {
            let way = Way(vec![Step { instr: pseudo, terms: vec![Term::Given(0)] }]);
            self.named_pattern(format!("({node} {leaf}:$target)"), &["target"], way);
        }
    }

    pub(super) fn plan_control(&mut self) {
        self.section("Jumps and calls");
        let words = self.class_name(self.registers.words);
        let jump = self.find(&self.jump_goal(In::Target, 0, None));
        let indirect = self.find(&self.jump_goal(WORD, 0, None));
        match jump.as_ref().and_then(|found| self.transfer("Jump", found, Ok("block_target"), &JUMPS)) {
            Some(pseudo) => {
                self.select_transfer(Some(pseudo), "br", &["bb"]);
                self.fact("Jump", Fact::Instr(pseudo));
            }
            None => self.need("a jump", "OP(JUMP, target)"),
        }
        let flags = [&JUMPS[..], &["isIndirectBranch"]].concat();
        match indirect
            .as_ref()
            .and_then(|found| self.transfer("JumpIndirect", found, Ok(&format!("{words}Target")), &flags))
        {
            Some(pseudo) => {
                self.select_transfer(Some(pseudo), "brind", &["i32"]);
                self.fact("IndirectJump", Fact::Instr(pseudo));
            }
            None => self.need("a jump to the address in a register", "OP(JUMP, rs1)"),
        }
        match &self.isa.calls {
            Some(calls) => self.plan_calls(calls, jump, indirect),
            None => self.errors.push(self.isa.missing_section("calls", "C")),
        }
        self.plan_delay_slots();
    }

    /// A call, and how far beyond its link the caller goes on.
    fn find_calls(&self, to: In) -> Vec<(Found, i64)> {
        let slot = self.isa.syntax.nops.first().map_or(0, |nop| self.isa.rows[nop.row].encoding.size);
        let call = |ahead| {
            let found = self.find(&self.jump_goal(to, 0, Some(ahead)))?;
            let row = &self.isa.rows[self.instrs[self.rows_of(&found, Term::Given(0))?.last()?.instr].row?];
            Some((found, i64::from(row.encoding.size + row.delay_slots * slot) - ahead))
        };
        (0..=LONGEST_CALL).step_by(self.code_alignment() as usize).filter_map(call).collect()
    }

    fn plan_calls(&mut self, calls: &Convention, jump: Option<Found>, indirect_jump: Option<Found>) {
        let offsets = self.moves.first().and_then(|moves| self.instrs[moves.load[0].instr].address);
        let is_cramped =
            offsets.is_some_and(|address| address.offsets.max < FAIR_OFFSET) && self.registers.scratch().is_none();
        let cramped = (
            "no register is left for the addresses of spills, which a load's offset does not reach".into(),
            "leave one register out of every list of [calls] and [system], or give loads and stores longer offsets",
        );
        for (cause, remedy) in self.registers.faults(calls).into_iter().chain(is_cramped.then_some(cramped)) {
            let message = format!("in [calls] of the table `{}`, {cause}", self.isa.name);
            self.errors.push(Diagnostic::error("isa-c", message).with_remedy(remedy));
        }
        let (words, link) = (self.class_name(self.registers.words), &self.isa.registers[calls.link].name);
        let indirect = self.find_calls(WORD);
        let returns = |(found, beyond): &(Found, i64)| {
            Some((found.clone(), *beyond, self.find(&self.jump_goal(In::Held(calls.link, 32), *beyond, None))?))
        };
        let Some((call, beyond, back)) = indirect.iter().find_map(returns) else {
            return match indirect.first() {
                Some((_, beyond)) => {
                    self.need("a return to where a call's link says", &format!("OP(JUMP, ADD({link}, {beyond}))"))
                }
                None => self.need("a call of the address in a register", &format!("OP(JUMP, rs1); {link} = next")),
            };
        };
        let symbols = ["tglobaladdr", "texternalsym"];
        let reach = |plan: &Self, found: &Found| plan.instrs[found.instr].reach.map_or(0, |reach| reach.max);
        let direct = self.find_calls(In::Target).into_iter();
        let direct = direct.filter(|(found, own)| *own == beyond && reach(self, found) >= SHORTEST_CALL_REACH);
        let direct = direct.map(|(found, _)| found).max_by_key(|found| reach(self, found));
        if let Some(direct) = &direct {
            let pseudo = self.transfer("Call", direct, Ok("function_target"), &["isCall"]);
            self.select_transfer(pseudo, "call", &symbols);
            self.fact("HasDirectCalls", Fact::True);
        }
        let pseudo = self.transfer("CallIndirect", &call, Ok(&format!("{words}Target")), &["isCall"]);
        self.select_transfer(pseudo, "call", &["i32"]);

        let leaves = [&LEAVES[..], &["isCall"]].concat();
        if let Some(jump) = jump.filter(|jump| reach(self, jump) >= SHORTEST_CALL_REACH) {
            let pseudo = self.transfer("TailCall", &jump, Ok("function_target"), &leaves);
            self.select_transfer(pseudo, "tail_call", &symbols);
            self.fact("HasDirectTailCalls", Fact::True);
        }
        if let Some(jump) = indirect_jump.filter(|_| self.registers.idle().len() > 1) {
            let pseudo = self.transfer("TailCallIndirect", &jump, Ok(&format!("{words}Tail")), &leaves);
            self.select_transfer(pseudo, "tail_call", &["i32"]);
            self.fact("HasIndirectTailCalls", Fact::True);
        }
        if let Some(pseudo) = self.transfer("Return", &back, Err(Term::Register(calls.link)), &LEAVES) {
            self.named_pattern("(return_glue)".into(), &[], Way(vec![Step { instr: pseudo, terms: Vec::new() }]));
        }
        self.plan_frames(calls);
    }

    fn plan_frames(&mut self, calls: &Convention) {
        for (member, node) in [("CallStart", "callseq_start"), ("CallEnd", "callseq_end")] {
            let pseudo = self.add_pseudo(Instr {
                name: format!("Pseudo{member}"),
                inputs: ["size", "popped"].map(|name| Slot::named(name, "i32imm")).into(),
                reads: [calls.stack].into(),
                writes: [calls.stack].into(),
                ..Instr::default()
            });
            let way = Way(vec![Step { instr: pseudo, terms: vec![Term::Given(0), Term::Given(1)] }]);
            self.named_pattern(format!("({node} timm:$size, timm:$popped)"), &["size", "popped"], way);
            self.fact(member, Fact::Instr(pseudo));
        }
        let pseudo = self.add_pseudo(Instr {
            name: "PseudoFrameAddress".into(),
            outputs: vec![Slot::named("address", &self.class_name(self.registers.words))],
            inputs: ["local", "offset"].map(|name| Slot::named(name, "i32imm")).into(),
            flags: ["isReMaterializable", "isAsCheapAsAMove"].into(),
            latency: 1,
            ..Instr::default()
        });
        self.fact("FrameAddress", Fact::Instr(pseudo));
    }

    /// An instruction of the table's as a step.
    pub(super) fn step_of(&self, instruction: &tram_isa::Instruction) -> Step {
        let instr = InstrId::new(instruction.row.index());
        let term = |slot: &Slot| match instruction.arguments[slot.operand] {
            Argument::Register(register) => Term::Register(register),
            Argument::Number(number) => Term::Number(number),
        };
        Step { instr, terms: self.instrs[instr].slots().map(term).collect() }
    }

    fn plan_delay_slots(&mut self) {
        if let Some(nop) = self.isa.syntax.nops.first() {
            self.fact("Nothing", Fact::Recipe(vec![self.step_of(nop)]));
        } else if let Some(row) = self.isa.rows.position(|row| row.delay_slots > 0) {
            let cause = "C needs an instruction that does nothing, for this delay slot";
            self.refuse(InstrId::new(row.index()), Column::Delay, cause, "name one as `nop` in [assembly]");
        }
    }
}
