//! A module's lines, its functions' blocks, and how often each may run.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Instruction, Position, names};
use crate::Place;
use crate::tuning::{DEEPEST_LOOP, TRIPS};

pub struct Text<'a> {
    pub lines: Vec<&'a str>,
    /// By its name, such as `!12`.
    metadata: FxHashMap<&'a str, &'a str>,
}

pub struct Function<'a> {
    pub text: &'a Text<'a>,
    /// In the order of the text.
    blocks: Vec<Block>,
    by_label: FxHashMap<&'a str, usize>,
    /// The lines of the blocks that can be reached. A definition comes before its uses, but for those by phis.
    pub order: Vec<usize>,
    /// The line that defines each name.
    definitions: FxHashMap<&'a str, usize>,
}

struct Block {
    label: usize,
    /// The last line that is the label or a phi.
    head: usize,
    /// The first line of the terminator.
    end: usize,
    /// The last line.
    last: usize,
    loops: i32,
}

/// Whether a line is debug information, which must have no say in the code.
fn is_record(line: &str) -> bool {
    line.starts_with("    #dbg_")
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str) -> Self {
        let lines: Vec<_> = text.lines().collect();
        let metadata =
            lines.iter().filter_map(|line| line.split_once(" = ").filter(|_| line.starts_with('!'))).collect();
        Self { metadata, lines }
    }

    /// The functions that mention a vector.
    pub fn functions(&'a self) -> impl Iterator<Item = Function<'a>> {
        let starts = (0..self.lines.len()).filter(|&line| self.lines[line].starts_with("define "));
        let bodies =
            starts.filter_map(|start| Some(start + 1..start + self.lines[start..].iter().position(|&it| it == "}")?));
        bodies
            .filter(|body| body.clone().any(|line| self.has_vector(line)))
            .filter_map(|body| Function::new(self, body))
    }

    pub fn has_vector(&self, line: usize) -> bool {
        let text = self.lines[line];
        !is_record(text)
            && text.match_indices('<').any(|(at, _)| text[at + 1..].starts_with(|next: char| next.is_ascii_digit()))
    }

    pub fn instruction(&self, line: usize) -> Option<Instruction<'a>> {
        Instruction::parse(self.lines[line])
    }

    /// Where in the source a line comes from.
    pub fn place(&self, line: usize) -> Option<Place> {
        let location = self.instruction(line)?.metadata.iter().find_map(|entry| entry.strip_prefix("!dbg "))?;
        let field = |node: &str, name: &str| self.metadata.get(node)?.split_once(name)?.1.split([',', ')']).next();
        let number = |name| field(location, name)?.parse().ok();
        let file = self.metadata.get(field(field(location, "scope: ")?, "file: ")?)?;
        let file = Place::file_number(file.split('"').nth(1)?)?;
        Some(Place { file, line: number("line: ").filter(|&line| line > 0)?, column: number("column: ").unwrap_or(0) })
    }
}

impl<'a> Function<'a> {
    fn new(text: &'a Text<'a>, body: std::ops::Range<usize>) -> Option<Self> {
        let (mut blocks, mut by_label, mut definitions) = (Vec::new(), FxHashMap::default(), FxHashMap::default());
        for number in body.filter(|&number| !text.lines[number].is_empty()) {
            let line = text.lines[number];
            let Some(code) = line.strip_prefix("  ") else {
                by_label.insert(line.split("  ; preds").next()?.trim_end().strip_suffix(':')?, blocks.len());
                blocks.push(Block { label: number, head: number, end: number, last: number, loops: 0 });
                continue;
            };
            let block = blocks.last_mut()?;
            block.last = number;
            if !code.starts_with([' ', ']']) {
                block.end = number;
            }
            if let Some(name) = names(code).next().filter(|name| code.starts_with(name)) {
                definitions.insert(name, number);
                if code[name.len()..].starts_with(" = phi ") {
                    block.head = number;
                }
            }
        }
        let mut function = Self { text, blocks, by_label, order: Vec::new(), definitions };
        function.follow_control();
        Some(function)
    }

    /// Orders the lines, and counts the natural loops round each block.
    fn follow_control(&mut self) {
        let mut graph = DiGraph::<(), ()>::new();
        self.blocks.iter().for_each(|_| _ = graph.add_node(()));
        for (index, block) in self.blocks.iter().enumerate() {
            let labels = self.text.lines[block.end..=block.last].iter().flat_map(|line| names(line));
            for &next in labels.filter_map(|name| self.by_label.get(&name[1..])) {
                graph.add_edge(NodeIndex::new(index), NodeIndex::new(next), ());
            }
        }
        let entry = NodeIndex::new(0);
        let (dominators, mut walk) = (simple_fast(&graph, entry), DfsPostOrder::new(&graph, entry));
        let reached: Vec<_> = std::iter::from_fn(|| walk.next(&graph)).collect();
        let mut rank = vec![usize::MAX; self.blocks.len()];
        reached.iter().enumerate().for_each(|(at, block)| rank[block.index()] = at);
        for &header in reached.iter().rev() {
            let block = &self.blocks[header.index()];
            self.order.extend((block.label + 1..=block.last).filter(|&line| !is_record(self.text.lines[line])));
            let before = |block| graph.neighbors_directed(block, petgraph::Incoming);
            let is_latch = |&latch: &NodeIndex| {
                rank[latch.index()] <= rank[header.index()]
                    && dominators.dominators(latch).is_some_and(|mut above| above.any(|it| it == header))
            };
            let mut pending: Vec<_> = before(header).filter(is_latch).collect();
            let mut body = FxHashSet::from_iter(pending.first().map(|_| header));
            while let Some(block) = pending.pop() {
                if body.insert(block) {
                    pending.extend(before(block));
                }
            }
            body.into_iter().for_each(|block| self.blocks[block.index()].loops += 1);
        }
    }

    fn block_of(&self, line: usize) -> &Block {
        &self.blocks[self.blocks.partition_point(|block| block.label <= line) - 1]
    }

    pub fn definition(&self, name: &str) -> Option<usize> {
        self.definitions.get(name).copied()
    }

    /// A guess at how often a line runs for each call.
    pub fn weight(&self, line: usize) -> f32 {
        TRIPS.powi(self.block_of(line).loops.min(DEEPEST_LOOP))
    }

    /// The first place for code that needs what a line defines.
    pub fn after(&self, line: usize) -> Position {
        Position::after(line.max(self.block_of(line).head))
    }

    /// The last place for code in the block with this name, `%` included.
    pub fn end_of(&self, label: &str) -> Option<Position> {
        Some(Position::before(self.blocks[*self.by_label.get(&label[1..])?].end))
    }
}
