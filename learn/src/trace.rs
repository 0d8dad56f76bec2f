//! Follows the references from where each field of an instruction is set back to the tokens that give it its value.
//!
//! This is the part of the token reference graph that belongs to one instruction: a token refers to the parameter that
//! it is an argument for, and that in turn to further parameters and at last to a field.

use std::collections::{BTreeMap, BTreeSet};

use crate::features::Role;
use crate::target::lexer::Kind;
use crate::target::outline::{Outline, Set, Statement, Token, Tokens, separated};
use crate::template::{Class, Layout, MOST_RECORDS, OPERAND_LISTS, Operand, Route, Through};

/// The fields of LLVM's `Instruction` for which a table may have a value.
const PROPERTIES: &str = "OutOperandList InOperandList AsmString Size Uses Defs Constraints Itinerary SchedRW \
    isBranch isIndirectBranch isCall isReturn isTerminator isBarrier hasDelaySlot mayLoad mayStore hasSideEffects \
    isCommutable isReMaterializable isAsCheapAsAMove isMoveReg isMoveImm isCompare isTrap";

/// A class as one instruction uses it, or that instruction's `def`.
struct Node<'a> {
    statement: &'a Statement<'a>,
    /// The node that derives from it, and the arguments that that gives.
    heir: usize,
    arguments: &'a [Tokens<'a>],
}

pub struct Trace<'a> {
    nodes: Vec<Node<'a>>,
    root: usize,
    /// For each field, what sets it last, and in which node.
    setters: BTreeMap<&'a str, (usize, Set<'a>)>,
    /// All that sets the encoding.
    encoding: Vec<(usize, Set<'a>)>,
}

/// The target-specific tokens that reach a field.
#[derive(Default)]
pub struct Flow<'a> {
    pub tokens: Vec<&'a str>,
    /// The parameters that they are arguments for.
    pub carriers: BTreeSet<&'a str>,
}

impl<'a> Trace<'a> {
    pub fn new(outline: &'a Outline<'a>, def: &'a Statement<'a>) -> Option<Self> {
        let mut trace = Self { nodes: Vec::new(), root: 0, setters: BTreeMap::new(), encoding: Vec::new() };
        trace.visit(outline, Node { statement: def, heir: 0, arguments: &[] })?;
        Some(trace)
    }

    /// In TableGen's order: the parents from left to right, and then the body.
    fn visit(&mut self, outline: &'a Outline<'a>, node: Node<'a>) -> Option<()> {
        let (index, statement) = (Some(self.nodes.len()).filter(|&it| it < MOST_RECORDS)?, node.statement);
        self.nodes.push(node);
        for (name, arguments) in &statement.parents {
            match (outline.classes.get(name), *name, &arguments[..]) {
                (Some(statement), ..) => self.visit(outline, Node { statement, heir: index, arguments })?,
                (_, "Instruction", _) => {
                    self.root = index;
                    PROPERTIES.split(' ').for_each(|field| _ = self.setters.remove(field));
                }
                (_, "Sched", &[value]) => {
                    let set = Set { field: value[0], bits: &[], value, is_declaration: false };
                    self.setters.insert("SchedRW", (index, set));
                }
                _ => {}
            }
        }
        for &set in statement.sets.iter().filter(|set| !set.value.is_empty()) {
            match set.field.text {
                "Inst" => self.encoding.push((index, set)),
                field => _ = self.setters.insert(field, (index, set)),
            }
        }
        Some(())
    }

    /// If a name is a parameter of a node, its argument. That is empty if it has its default.
    fn argument(&self, node: usize, name: &str) -> Option<Tokens<'a>> {
        let Node { statement, arguments, .. } = self.nodes[node];
        let index = statement.parameters.iter().position(|&it| it == name).filter(|_| node > 0)?;
        let is_named = |argument: &Tokens| argument.get(1).is_some_and(|it| it.text == "=");
        let named = arguments.iter().find(|it| is_named(it) && it[0].text == name).map(|it| &it[2..]);
        Some(named.or(arguments.get(index).copied().filter(|it| !is_named(it))).unwrap_or_default())
    }

    /// The parameters that a value has come through unchanged, the node where it is written, and how it is written.
    fn back(&self, mut node: usize, mut value: Tokens<'a>) -> (Through, usize, Tokens<'a>) {
        let mut through = Vec::new();
        while let [name] = value
            && let Some(argument) = self.argument(node, name.text)
        {
            through.insert(0, name.text.to_owned());
            (node, value) = (self.nodes[node].heir, argument);
        }
        (through, node, value)
    }

    /// The way of each parameter in an expression.
    fn ways(&self, node: usize, value: Tokens<'a>) -> impl Iterator<Item = Through> {
        value.chunks(1).map(move |token| self.back(node, token).0).filter(|through| !through.is_empty())
    }

    /// As in `let Inst{31-26} = Opcode`, where an heir has `let Opcode = op`: the field counts as a parameter.
    fn way_by_field(&self, mut node: usize, field: &Token) -> Option<Through> {
        let &(setter, set) = self.setters.get(field.text)?;
        let mut through = self.ways(setter, set.value).next()?;
        while node != setter {
            node = (node > 0).then(|| self.nodes[node].heir)?;
            through.push(through[through.len() - 1].clone());
        }
        Some(through)
    }

    /// `roles` has those of the results and of the inputs. `rename` takes what is specific out of a class's name.
    pub fn layout(&self, roles: [Vec<Role>; 2], is_opcode_low: bool, rename: impl Fn(&str) -> String) -> Layout {
        let class = |node: &Node| Class {
            name: rename(node.statement.name),
            parent_of: node.heir,
            parameters: node.statement.parameters.iter().map(|&name| name.into()).collect(),
        };
        let records = [Class::default()].into_iter().chain(self.nodes[1..].iter().map(class)).collect();
        let mut layout = Layout { records, root: self.root, ..Layout::default() };

        let mut written = BTreeMap::new();
        for field in PROPERTIES.split(' ') {
            let Some(&(set_in, set)) = self.setters.get(field) else { continue };
            let (through, node, value) = self.back(set_in, set.value);
            layout.properties.insert(field.into(), Route { set_in, through });
            written.insert(field, (node, value));
        }
        for (field, roles) in OPERAND_LISTS.into_iter().zip(roles) {
            let Some(&(node, [open, _, operands @ ..])) = written.get(field) else { continue };
            for (operand, role) in separated(operands, ",").into_iter().zip(roles).filter(|_| open.text == "(") {
                let (is_result, through) = (field == OPERAND_LISTS[0], self.back(node, &operand[..1]).0);
                layout.operands.push(Operand { is_result, role, through });
            }
        }
        if let Some(&(node, value)) = written.get("AsmString") {
            let names_operands = value.iter().any(|token| token.text.contains('$'));
            let mut ways = self.ways(node, value);
            layout.mnemonic = ways.next().unwrap_or_default();
            layout.syntax = ways.find(|way| !names_operands && *way != layout.mnemonic).unwrap_or_default();
            layout.uses_strconcat = value.first().is_some_and(|token| token.text == "!strconcat");
        }

        let in_node = |wanted: usize| self.encoding.iter().filter(move |(node, _)| *node == wanted);
        layout.format = self.encoding.iter().map(|it| it.0).max_by_key(|&node| in_node(node).count()).unwrap_or(0);
        let mut sets: Vec<_> = in_node(layout.format).map(|(_, set)| set).collect();
        sets.sort_by_key(|set| std::cmp::Reverse(set.bits.iter().filter_map(|it| it.text.parse::<u32>().ok()).max()));
        for token in sets.into_iter().flat_map(|set| set.value.chunks(1)) {
            let way = self.ways(layout.format, token).next().or_else(|| self.way_by_field(layout.format, &token[0]));
            layout.fixed.extend(way.filter(|way| !layout.fixed.contains(way)));
        }
        if is_opcode_low {
            layout.fixed.reverse();
        }
        layout.pruned()
    }

    /// Each field that a target-specific token reaches.
    pub fn flows(&self, is_specific: &impl Fn(&Token) -> bool) -> BTreeMap<&'a str, Flow<'a>> {
        let mut flows = BTreeMap::<_, Flow>::new();
        let encoding = self.encoding.iter().map(|setter| ("Inst", setter));
        for (field, &(node, set)) in self.setters.iter().map(|(&field, setter)| (field, setter)).chain(encoding) {
            let (mut pending, mut seen) = (vec![(node, set.value, None), (node, set.bits, None)], BTreeSet::new());
            while let Some((node, value, carrier)) = pending.pop() {
                for token in value {
                    match self.argument(node, token.text) {
                        Some(argument) if seen.insert((node, token.text)) => {
                            pending.push((self.nodes[node].heir, argument, Some(token.text)));
                        }
                        None if is_specific(token) => {
                            let flow = flows.entry(field).or_default();
                            flow.tokens.push(token.text);
                            flow.carriers.extend(carrier);
                        }
                        _ => {}
                    }
                }
            }
        }
        flows
    }

    /// What the authors say where they declare a field.
    pub fn comment(&self, field: &str) -> &'a str {
        let sets = self.nodes.iter().flat_map(|node| &node.statement.sets);
        let declared = sets.filter(|set| set.is_declaration && set.field.kind == Kind::Name && set.field.text == field);
        declared.map(|set| set.field.comment()).find(|comment| !comment.is_empty()).unwrap_or_default()
    }
}
