//! The ways out of a region: jumps, branches, switches, calls and returns.

use smallvec::SmallVec;
use tram_compilette::stencil::NEXT;
use tram_osal::{BinaryOp, Comparison};
use tram_support::Diagnostic;

use super::{Builder, Jump, Mark};
use crate::generate::allocate::source;
use crate::generate::convention::Place;
use crate::generate::heat;
use crate::generate::stencils::continuation;
use crate::generate::traces::{closing_call, jumped_edge, loop_count};
use crate::tuning::regions::LIKELY_JUMP;
use tram_ir::{BlockId, Condition, Edge, End, Inst, Operand, Type};
use tram_schedule::{Exit, Guard, Immediate, Label, Node, Outlook, Val};
use tram_target::{Argument, Branch, CellId, ClassId, Meaning, Range, Recipe, Source, Test, inadequate};

type Bindings = Vec<(CellId, Val)>;

impl Builder<'_, '_> {
    /// Adds the exits at the end of a block.
    pub fn end(&mut self, id: BlockId) -> Result<(), Diagnostic> {
        let block = &self.plan.function.blocks[id];
        self.line = block.line;
        match (&block.end, closing_call(block)) {
            (End::Jump(edge), Some(call)) => self.call(call, edge),
            (End::Jump(edge), None) => match loop_count(block) {
                Some(count) => self.start_loop(count, edge),
                None => self.go_on(id, edge),
            },
            (End::Branch(_, _, edges), _) if self.plan.loop_ends.contains_key(&id) => {
                let back = usize::from(edges[0].target != id);
                let bindings = self.bind_entry(&edges[back], &[]);
                self.mark(self.plan.loop_ends[&id], 0);
                self.exit(None, bindings);
                self.origin = (edges[1 - back].target, block.frequency * block.end.probability(1 - back));
                self.go_on(id, &edges[1 - back]);
            }
            (End::Branch(_, _, edges), _) => {
                let (index, condition) = jumped_edge(&block.end, self.plan.traces.next[id]).expect("this is a branch");
                let edge = self.past_stub(&edges[index]);
                let bindings = self.bind_entry(edge, &[]);
                let label = self.jump_label(edge.target);
                let transfer = self.branch(condition, label)?;
                self.exit(Some(transfer), bindings);
                if block.end.probability(index) >= LIKELY_JUMP {
                    self.expect_jump(id, edge.target);
                }
                self.origin = (edges[1 - index].target, block.frequency * block.end.probability(1 - index));
                self.go_on(id, &edges[1 - index]);
            }
            (End::Switch(index, edges), _) if !edges.is_empty() => {
                let address = self.table_entry(*index, edges);
                let bindings = self.bind_entry(&edges[0], &[]);
                self.jump(address, bindings);
            }
            (End::Return(results), _)
                if let [arguments @ .., to] = &results[..]
                    && let Some(hole) = continuation(self.shared.module, *to) =>
            {
                self.continue_at(id, *to, hole, arguments);
            }
            (End::Return(results), _) => {
                let bindings = self.pass(results);
                self.stack_pointer = self.stack_pointer.map(|pointer| self.offset(pointer, self.plan.frame.size));
                self.jump(self.values[&self.plan.link], bindings);
            }
            (&End::Resume { address, result }, _) => {
                let (address, bindings) = (self.operand(address), self.pass(&[result]));
                self.jump(address, bindings);
            }
            (End::Switch(..) | End::Unreachable, _) => {
                self.stack_pointer = None;
                self.exit(None, Vec::new());
            }
        }
        Ok(())
    }

    /// Leaves a stencil for another, which gets the return address too. The next one follows its last instruction.
    fn continue_at(&mut self, from: BlockId, to: Operand, hole: usize, arguments: &[Operand]) {
        let (plan, mut bindings) = (self.plan, self.pass(arguments));
        bindings.push((self.shared.convention.link, self.values[&plan.link]));
        let mut later = plan.allocation.is_dissolved.iter().skip(plan.traces.trace_of[from].index() + 1);
        if hole == NEXT && later.all(|&is_dissolved| is_dissolved) {
            return self.exit(None, bindings);
        }
        let address = self.operand(to);
        self.jump(address, bindings);
    }

    fn past_stub<'e>(&self, edge: &'e Edge) -> &'e Edge
    where
        Self: 'e,
    {
        let is_dissolved = self.plan.allocation.is_dissolved[self.plan.traces.trace_of[edge.target]];
        if is_dissolved { &self.plan.function.blocks[edge.target].end.edges()[0] } else { edge }
    }

    fn label(&self, block: BlockId) -> Label {
        self.plan.labels[self.plan.traces.trace_of[block]]
    }

    /// The label for the next exit to jump to.
    fn jump_label(&mut self, block: BlockId) -> Label {
        let label = self.shared.new_label();
        self.jumps.push(Jump { exit: self.region.exits.len(), label, to: self.label(block), skipped: 0 });
        label
    }

    fn mark(&mut self, label: Label, before: usize) {
        self.marks.push(Mark { label, exit: self.region.exits.len(), before });
    }

    fn start_loop(&mut self, count: Operand, edge: &Edge) {
        let op = self.target.find(Meaning::HardwareLoop).expect("only a machine with hardware loops starts one");
        let length = Immediate::Distance { to: self.plan.loop_ends[&edge.target], from: self.label(edge.target) };
        let inputs = [self.operand(count), self.constant(length, self.shared.code_range)];
        let bindings = self.bind_entry(edge, &[]);
        self.exit(Some(self.transfer(op, &inputs)), bindings);
    }

    fn code_address(&mut self, label: Label) -> Val {
        self.constant(Immediate::Address(label), self.shared.code_range)
    }

    fn go_on(&mut self, from: BlockId, edge: &Edge) {
        if self.plan.traces.runs_on(from, edge.target) {
            for (&param, &arg) in self.plan.function.blocks[edge.target].params.iter().zip(&edge.args) {
                let value = self.operand_for(arg, self.class(param));
                self.values.insert(param, value);
            }
            return;
        }
        let bindings = self.bind_entry(edge, &[]);
        if self.plan.traces.next[from] == Some(edge.target) {
            return self.exit(None, bindings);
        }
        let label = self.jump_label(edge.target);
        let address = self.code_address(label);
        self.jump(address, bindings);
        self.expect_jump(from, edge.target);
    }

    /// Says of the last exit that it is mostly taken.
    fn expect_jump(&mut self, from: BlockId, to: BlockId) {
        let traces = &self.plan.traces.trace_of;
        if let Some(exit) = self.region.exits.last_mut().filter(|_| self.shared.fills_slots) {
            exit.outlook = if traces[from] == traces[to] { Outlook::Repeats } else { Outlook::Leaves };
        }
    }

    fn put(&mut self, operand: Operand, class: ClassId, place: Place, bindings: &mut Bindings) {
        if operand != Operand::Undefined && place != Place::default() {
            let value = self.operand_for(operand, class);
            place.slot.into_iter().for_each(|slot| self.store(slot, value));
            bindings.extend(place.cell.map(|cell| (cell, value)));
        }
    }

    /// Puts in place what is live at the end of an edge, but for the results of a call that is still to come.
    fn bind_entry(&mut self, edge: &Edge, results: &[tram_ir::Value]) -> Bindings {
        let (plan, mut bindings) = (self.plan, Vec::new());
        let live = plan.allocation.places[plan.traces.entry_of(edge.target)].iter();
        for &(value, place) in live.filter(|(value, _)| !results.contains(value)) {
            self.put(source(plan.function, edge, value), self.class(value), place, &mut bindings);
        }
        bindings
    }

    fn pass(&mut self, operands: &[Operand]) -> Bindings {
        let mut bindings = Vec::new();
        for (index, &operand) in operands.iter().enumerate() {
            let class = operand.value().map_or(ClassId::WORDS, |value| self.class(value));
            let place = self.shared.convention.place(index, class, &mut self.shared.pool);
            self.put(operand, class, place, &mut bindings);
        }
        bindings
    }

    pub fn exit(&mut self, transfer: Option<Node>, mut bindings: Bindings) {
        bindings.extend(self.shared.convention.stack_pointer.zip(self.stack_pointer));
        bindings.iter().for_each(|&(_, value)| self.make(value));
        let transfer = transfer.map(|node| self.add_node(node));
        transfer.into_iter().for_each(|node| self.keep_in_place(node));
        let (effects, frequency) = (std::mem::take(&mut self.effects), heat(self.plan.frequency, self.origin.1));
        self.origins.push(self.origin);
        self.region.exits.push(Exit { transfer, effects, bindings, frequency, outlook: Outlook::Stays });
    }

    fn transfer(&self, op: tram_osal::OpId, inputs: &[Val]) -> Node {
        let bindings =
            self.target.operations[&op].bindings_where(|it| self.target.machine.units[it.unit].control.is_some());
        Node::new(tram_schedule::Work::Operation(op, bindings), inputs, &[], self.line)
    }

    fn jump(&mut self, address: Val, bindings: Bindings) {
        self.exit(Some(self.transfer(self.target.control.jump, &[address])), bindings);
    }

    fn call(&mut self, call: &Inst, edge: &Edge) {
        self.line = call.line;
        let mut bindings = self.bind_entry(edge, &call.outputs);
        if let Some((symbol, cells)) = self.shared.sequence(call).map(|(symbol, it)| (symbol, it.inputs.clone())) {
            for (&operand, cell) in call.inputs[1..].iter().zip(cells) {
                let class = self.target.bank_of(cell).class.unwrap_or(ClassId::WORDS);
                self.put(operand, class, Place { cell: Some(cell), slot: None }, &mut bindings);
            }
            self.sequel = Some((symbol, call.line));
            return self.exit(None, bindings);
        }
        bindings.extend(self.pass(&call.inputs[1..]));
        let address = self.operand(call.inputs[0]);
        match self.target.control.call {
            Some(op) => self.exit(Some(self.transfer(op, &[address])), bindings),
            None => {
                bindings.push((self.shared.convention.link, self.code_address(self.label(edge.target))));
                self.jump(address, bindings);
            }
        }
    }

    fn table_entry(&mut self, index: Operand, edges: &[Edge]) -> Val {
        let labels: Vec<_> = edges.iter().map(|edge| Immediate::Address(self.label(edge.target))).collect();
        let (table, mut recipe) = (self.shared.pool.table(labels), Recipe::new());
        self.target
            .shift_left(&mut recipe, &mut Source::Previous, self.target.words().bytes().ilog2())
            .expect("the verdict demands addition");
        let (index, scaled, target) = (
            self.operand(index),
            self.new_value(Type::WORD),
            self.new_narrow_value(Type::WORD, self.shared.code_range.bits(self.target.word_bits)),
        );
        self.follow_recipe(recipe, Some(index), Some(scaled));
        let entry = self.offset(scaled, table);
        let load = self.emit(self.target.class_of(Type::WORD).load, &[entry], &[target]);
        self.keep_in_place(load);
        target
    }

    /// The transfer to a label where a condition holds.
    fn branch(&mut self, condition: Condition, to: Label) -> Result<Node, Diagnostic> {
        let control = &self.target.control;
        let mut guard = Guard { value: self.operand(condition.operand), inverted: condition.inverted };
        if let Some((branch, inputs)) = self.comparing_branch(guard) {
            return Ok(self.branch_operation(branch, inputs.into_iter().collect(), to));
        }
        if !control.decides()[usize::from(guard.inverted)] {
            guard = Guard { value: self.negate(guard.value)?, inverted: !guard.inverted };
        }
        let has_guard = control.guarded_jumps[usize::from(guard.inverted)];
        let is_quicker =
            |(branch, _): &(Branch, _)| !has_guard || (matches!(branch.test, Test::Flag(_)) && !branch.relative);
        Ok(match control.branch_on_flag(!guard.inverted).filter(is_quicker) {
            Some((branch, arguments)) => {
                let input = |argument| if let Argument::Word(word) = argument { self.word(word) } else { guard.value };
                let inputs = arguments.into_iter().map(input).collect();
                self.branch_operation(branch, inputs, to)
            }
            None => {
                let address = self.code_address(to);
                Node { guard: Some(guard), ..self.transfer(control.jump, &[address]) }
            }
        })
    }

    /// A branch that makes the comparison behind a condition by itself.
    fn comparing_branch(&self, guard: Guard) -> Option<(Branch, [Val; 2])> {
        use Comparison::{Eq, Ge, GeU, Gt, GtU, Ne};
        let &(mut comparison, mut operands) = self.comparisons.get(&guard.value)?;
        if guard.inverted {
            let opposites = [[Eq, Ne], [Gt, Ge], [GtU, GeU]].into_iter().find(|pair| pair.contains(&comparison))?;
            comparison = opposites[usize::from(opposites[0] == comparison)];
            operands.reverse();
        }
        self.target.control.branches.iter().find_map(|&branch| match branch.test {
            Test::Compare(test, swapped) if test == comparison => {
                Some((branch, if swapped { [operands[1], operands[0]] } else { operands }))
            }
            _ => None,
        })
    }

    fn branch_operation(&mut self, branch: Branch, mut inputs: SmallVec<[Val; 3]>, to: Label) -> Node {
        inputs.push(if branch.relative {
            let (from, reach) = (self.shared.new_label(), self.shared.code_range.max);
            self.mark(from, self.target.control.delay_slots as usize + 1);
            self.constant(Immediate::Distance { to, from }, Range { min: -reach, max: reach })
        } else {
            self.code_address(to)
        });
        self.transfer(branch.op, &inputs)
    }

    fn negate(&mut self, flag: Val) -> Result<Val, Diagnostic> {
        let forms = [Meaning::Binary(BinaryOp::Xor), Meaning::Binary(BinaryOp::Sub)].into_iter();
        let forms =
            forms.chain([Comparison::Gt, Comparison::GtU, Comparison::Ne].map(|it| Meaning::Compare(it, false)));
        let op = forms.into_iter().find_map(|meaning| self.target.find(meaning));
        let op = op.ok_or_else(|| {
            inadequate("a jump can test a condition one way only, and nothing negates one", "add XOR to a unit")
        })?;
        let (one, negated) = (self.word(1), self.new_narrow_value(Type::WORD, 1));
        self.emit(op, &[one, flag], &[negated]);
        Ok(negated)
    }
}
