//! Where each variable of a compilette lives.

use index_vec::{IndexVec, index_vec};

use crate::plan::Node;
use crate::syntax::{Expression, Statement, VariableId};
use crate::trace::Instance;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    /// It holds nothing from one stencil to another.
    Local,
    /// Every stencil passes it to the next.
    Argument,
    /// The registers for arguments are taken. A compilette calls nothing, so one copy serves all its code.
    Static,
}

#[derive(Clone, Default)]
struct Use {
    /// The first stencil that mentions it.
    stencil: Option<usize>,
    crosses: bool,
    weight: f32,
}

struct Survey {
    uses: IndexVec<VariableId, Use>,
    stencil: usize,
}

/// The first node is the entry's stretch. `registers` words can be arguments.
pub(crate) fn homes(instance: &Instance, nodes: &[Node], mut registers: usize) -> IndexVec<VariableId, Home> {
    let function = instance.function;
    let mut survey = Survey { uses: index_vec![Use::default(); function.variables.len()], stencil: 0 };
    survey.uses.iter_mut().take(function.parameters).for_each(|parameter| parameter.stencil = Some(1));
    survey.nodes(nodes, 1.0);

    let mut homes = index_vec![Home::Local; function.variables.len()];
    let mut crossing: Vec<_> = survey.uses.indices().filter(|&variable| survey.uses[variable].crosses).collect();
    crossing.sort_by(|&a, &b| survey.uses[b].weight.total_cmp(&survey.uses[a].weight));
    for variable in crossing {
        let ty = instance.type_of(variable);
        let rest = registers.checked_sub(ty.most_registers()).filter(|_| !ty.is_vector());
        homes[variable] = if rest.is_some() { Home::Argument } else { Home::Static };
        registers = rest.unwrap_or(registers);
    }
    homes
}

impl Survey {
    fn nodes(&mut self, nodes: &[Node], weight: f32) {
        for node in nodes {
            self.stencil += 1;
            match node {
                Node::Stretch(statements) => statements.iter().for_each(|statement| self.statement(statement, weight)),
                Node::LateIf(test, then, otherwise) | Node::If(test, then, otherwise) => {
                    test.visit(&mut |it| self.mention(it, weight, false));
                    self.nodes(then, weight);
                    self.nodes(otherwise, weight);
                }
                Node::While(test, body) => {
                    test.visit(&mut |it| self.mention(it, 8.0 * weight, false));
                    self.nodes(body, 8.0 * weight);
                }
                Node::Unrolled { counter, body, .. } => {
                    self.uses[*counter].crosses |= self.uses[*counter].stencil.is_some();
                    self.nodes(body, 8.0 * weight);
                }
            }
        }
    }

    fn statement(&mut self, statement: &Statement, weight: f32) {
        match statement {
            Statement::Assign(place, value) if place.variable().is_some() => {
                value.visit(&mut |it| self.mention(it, weight, false));
                self.mention(place, weight, true);
            }
            _ => statement.visit_expressions(&mut |it| self.mention(it, weight, false)),
        }
    }

    /// A variable is local to the one stencil that mentions it, if that sets it first. The entry's stencil runs only once.
    fn mention(&mut self, expression: &Expression, weight: f32, is_set: bool) {
        let Some(variable) = expression.variable() else { return };
        let known = &mut self.uses[variable];
        known.crosses |= known.stencil.map_or(!is_set && self.stencil != 1, |first| first != self.stencil);
        known.stencil = known.stencil.or(Some(self.stencil));
        known.weight += weight;
    }
}
