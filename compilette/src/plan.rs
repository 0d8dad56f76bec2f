//! Cuts a compilette into stretches that each become one stencil.
//!
//! A long stretch gets better code, since the compiler sees whole loops, but its variants multiply. So a stretch grows
//! until they are too many, and a statement that has too many alone is taken apart.

use tram_support::Diagnostic;

use crate::syntax::{Expression, Statement, VariableId};
use crate::trace::{Instance, Trace};

/// The most variants of a stretch.
pub(crate) const MOST_VARIANTS: usize = 32;
/// The most characters of C in all variants of several statements.
const MOST_TEXT: usize = 1 << 16;

pub(crate) enum Node<'a> {
    Stretch(&'a [Statement]),
    /// The generator decides.
    LateIf(&'a Expression, Vec<Node<'a>>, Vec<Node<'a>>),
    If(&'a Expression, Vec<Node<'a>>, Vec<Node<'a>>),
    While(&'a Expression, Vec<Node<'a>>),
    Unrolled {
        counter: VariableId,
        head: [&'a Expression; 3],
        body: Vec<Node<'a>>,
    },
}

pub(crate) fn plan<'a>(instance: &Instance, statements: &'a [Statement]) -> Result<Vec<Node<'a>>, Diagnostic> {
    let (mut nodes, mut start, mut product, mut text) = (Vec::new(), 0, 1, 0);
    for (index, statement) in statements.iter().enumerate() {
        let measured = measure(instance, statement)?;
        let (count, length) = measured.unwrap_or((MOST_VARIANTS + 1, 0));
        let is_full =
            product * count > MOST_VARIANTS || product * count > 1 && product * count * (text + length) > MOST_TEXT;
        if is_full && start < index {
            nodes.push(Node::Stretch(&statements[start..index]));
            (start, product, text) = (index, 1, 0);
        }
        (product, text) = (product * count, text + length);
        if measured.is_some() {
            continue;
        }
        nodes.push(match statement {
            Statement::If(test, then, otherwise) => {
                let node = if test.is_late() { Node::LateIf } else { Node::If };
                node(test, plan(instance, then)?, plan(instance, otherwise)?)
            }
            Statement::While(test, body) => Node::While(test, plan(instance, body)?),
            Statement::Unrolled { counter, start, test, step, body } => {
                Node::Unrolled { counter: *counter, head: [start, test, step], body: plan(instance, body)? }
            }
            Statement::Assign(..) | Statement::Return(..) => Node::Stretch(&statements[index..=index]),
        });
        (start, product, text) = (index + 1, 1, 0);
    }
    nodes.extend((start < statements.len()).then(|| Node::Stretch(&statements[start..])));
    Ok(nodes)
}

/// The variants of a statement and the length of the longest, if it can be in a stencil with all of those.
fn measure(instance: &Instance, statement: &Statement) -> Result<Option<(usize, usize)>, Diagnostic> {
    let mut is_unrolled = false;
    statement.visit(&mut |inner| is_unrolled |= matches!(inner, Statement::Unrolled { .. }));
    if is_unrolled {
        return Ok(None);
    }
    let write = |trace: &mut Trace| trace.statements(std::slice::from_ref(statement));
    let traces = instance.variants(usize::MAX, MOST_VARIANTS, write)?;
    Ok(traces.map(|traces| (traces.len(), traces.iter().map(|trace| trace.code.len()).max().unwrap_or(0))))
}
