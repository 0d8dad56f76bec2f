//! The shape of a function: order, predecessors, dominators and natural loops.

use index_vec::{IndexVec, index_vec};

use super::{BlockId, Function};

/// Facts about the reachable blocks of a function, valid until an edge changes.
pub struct Cfg {
    /// Reverse post-order.
    pub order: Vec<BlockId>,
    /// One entry for each edge, so a block may be listed twice.
    pub predecessors: IndexVec<BlockId, Vec<BlockId>>,
    /// The immediate dominator; the entry has itself.
    pub dominator: IndexVec<BlockId, BlockId>,
    /// The header of the innermost loop around each block. A header is in its own loop.
    pub header: IndexVec<BlockId, Option<BlockId>>,
    /// For a header, the header of the loop around its own.
    pub outer: IndexVec<BlockId, Option<BlockId>>,
    position: IndexVec<BlockId, usize>,
    /// Each block's descendants in the dominator tree, as a range of pre-order numbers.
    subtree: IndexVec<BlockId, (u32, u32)>,
}

const UNREACHABLE: usize = usize::MAX;

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let order = reverse_post_order(function);
        let mut position = index_vec![UNREACHABLE; count];
        let mut predecessors = index_vec![Vec::new(); count];
        for (index, &block) in order.iter().enumerate() {
            position[block] = index;
            for edge in function.blocks[block].end.edges() {
                predecessors[edge.target].push(block);
            }
        }
        let mut cfg = Self {
            order,
            predecessors,
            dominator: index_vec![Function::ENTRY; count],
            header: index_vec![None; count],
            outer: index_vec![None; count],
            position,
            subtree: index_vec![(0, 1); count],
        };
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg.find_loops();
        cfg
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position[block] != UNREACHABLE
    }

    /// Whether the edge leads back in the order, as the closing edge of every cycle does.
    pub fn is_retreating(&self, from: BlockId, to: BlockId) -> bool {
        self.position[to] <= self.position[from]
    }

    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (first, size) = self.subtree[above];
        (first..first + size).contains(&self.subtree[below].0)
    }

    /// The headers of the loops around a block, innermost first.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.header[block], |&header| self.outer[header])
    }

    /// The iteration of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        let mut known = index_vec![false; self.position.len()];
        known[Function::ENTRY] = true;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                let seen = self.predecessors[block].iter().copied().filter(|&from| known[from]);
                let common = seen.reduce(|a, b| self.common_dominator(a, b)).unwrap_or(Function::ENTRY);
                changed |= !known[block] || self.dominator[block] != common;
                (known[block], self.dominator[block]) = (true, common);
            }
        }
    }

    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if self.position[a] > self.position[b] { &mut a } else { &mut b };
            *later = self.dominator[*later];
        }
        a
    }

    fn number_dominator_tree(&mut self) {
        for &block in self.order[1..].iter().rev() {
            self.subtree[self.dominator[block]].1 += self.subtree[block].1;
        }
        let mut next_child = index_vec![1; self.position.len()];
        for &block in &self.order[1..] {
            let parent = self.dominator[block];
            self.subtree[block].0 = next_child[parent];
            next_child[parent] += self.subtree[block].1;
            next_child[block] = self.subtree[block].0 + 1;
        }
    }

    /// Inner headers come later in the order, so walking it backwards finds inner loops first.
    fn find_loops(&mut self) {
        for &header in self.order.iter().rev() {
            let latches = self.predecessors[header].iter().copied().filter(|&from| self.dominates(header, from));
            let mut pending: Vec<_> = latches.collect();
            if !pending.is_empty() {
                self.header[header] = Some(header);
            }
            while let Some(block) = pending.pop() {
                match self.loops_around(block).last() {
                    Some(outermost) if outermost == header => {}
                    Some(outermost) => {
                        self.outer[outermost] = Some(header);
                        pending.extend(&self.predecessors[outermost]);
                    }
                    None => {
                        self.header[block] = Some(header);
                        pending.extend(&self.predecessors[block]);
                    }
                }
            }
        }
    }
}

fn reverse_post_order(function: &Function) -> Vec<BlockId> {
    let mut seen = index_vec![false; function.blocks.len()];
    seen[Function::ENTRY] = true;
    let (mut order, mut stack) = (Vec::new(), vec![(Function::ENTRY, 0)]);
    while let Some((block, next)) = stack.pop() {
        let Some(edge) = function.blocks[block].end.edges().get(next) else {
            order.push(block);
            continue;
        };
        stack.push((block, next + 1));
        if !std::mem::replace(&mut seen[edge.target], true) {
            stack.push((edge.target, 0));
        }
    }
    order.reverse();
    order
}
