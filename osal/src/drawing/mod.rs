//! A DAG laid out for drawing, top to bottom, with any of its calls opened in place.
//!
//! An opened call is laid out by itself and then takes part in its caller's layout as one large box. Units are pixels
//! at a 12-pixel monospace font; the origin is the top left corner.

mod export;
mod layers;

use layers::{Block, Wire};
use tram_support::Diagnostic;

use petgraph::graph::NodeIndex;

use crate::dag::{Function, constant_text};
use crate::{Dag, DagNode, OpId, Opset};

/// A DAG with more nodes is not drawn.
const MOST_NODES: usize = 500;

/// Calls stay closed once a drawing has this many nodes, or is nested this deeply.
const MOST_SHAPES: usize = 4000;
const DEEPEST: usize = 16;

const CHARACTER_WIDTH: f32 = 7.3;
const NODE_HEIGHT: f32 = 26.0;
const PORT_SPACING: f32 = 18.0;
const MARGIN: f32 = 14.0;

/// The height of the strip that holds an opened call's label.
pub const HEADER_HEIGHT: f32 = 20.0;

/// Shapes and the lines between them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drawing {
    /// Width and height.
    pub size: [f32; 2],
    /// In painting order: an opened call comes just before all that it holds.
    pub shapes: Vec<Shape>,
    /// To be painted over the shapes.
    pub lines: Vec<Line>,
}

/// One node.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// What it is.
    pub kind: ShapeKind,
    /// Its text.
    pub label: String,
    /// The operation that it calls, by `OP` or as a function.
    pub callee: Option<OpId>,
    /// The node indices of the opened calls around it, outermost first, and last its own.
    pub path: Vec<usize>,
    /// Its top left corner.
    pub position: [f32; 2],
    /// Width and height.
    pub size: [f32; 2],
}

/// What a [`Shape`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeKind {
    /// An input of the operation, or of an opened call.
    Input,
    /// An output of the operation, or of an opened call.
    Output,
    /// A constant.
    Constant,
    /// A read or a write of declared state.
    State,
    /// A look-up in a constant table.
    Table,
    /// A call with nothing to show inside.
    Leaf,
    /// A call that could be opened.
    Closed,
    /// A frame around the definition of a call.
    Opened,
}

/// A value on its way from one shape to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// The index of the shape that it leaves, and which of its outputs.
    pub from: (usize, usize),
    /// The index of the shape that it enters, and which of its inputs.
    pub to: (usize, usize),
    /// The number and type of its lanes, such as `4xu8`, if it is a vector.
    pub lanes: Option<String>,
    /// Points from top to bottom. Join neighbours with [`curves`](Self::curves).
    pub points: Vec<[f32; 2]>,
}

impl Line {
    /// The line as cubic Bézier curves that leave and enter vertically.
    pub fn curves(&self) -> impl Iterator<Item = [[f32; 2]; 4]> {
        self.points.windows(2).map(|pair| {
            let middle = (pair[0][1] + pair[1][1]) / 2.0;
            [pair[0], [pair[0][0], middle], [pair[1][0], middle], pair[1]]
        })
    }
}

impl Drawing {
    /// Lays out `dag`. A call is opened if `is_open` says so of its [path](Shape::path). Fails if it is too large.
    pub fn new(opset: &Opset, dag: &Dag, is_open: impl Fn(&[usize]) -> bool) -> Result<Self, Diagnostic> {
        if dag.graph().node_count() > MOST_NODES {
            let message = format!("the DAG has more than {MOST_NODES} nodes, too many to draw");
            return Err(Diagnostic::error("dag-drawing", message).with_remedy("move parts of it into other operations"));
        }
        Ok(Painter { opset, is_open: &is_open, path: Vec::new(), callers: Vec::new(), shapes: 0 }.draw(dag).drawing)
    }

    /// Adds `other`, moved by an offset. Gives the index of its first shape.
    fn absorb(&mut self, other: Drawing, [dx, dy]: [f32; 2]) -> usize {
        let first = self.shapes.len();
        let moved = |[x, y]: [f32; 2]| [x + dx, y + dy];
        self.shapes.extend(other.shapes.into_iter().map(|shape| Shape { position: moved(shape.position), ..shape }));
        self.lines.extend(other.lines.into_iter().map(|Line { from, to, lanes, points }| Line {
            from: (first + from.0, from.1),
            to: (first + to.0, to.1),
            lanes,
            points: points.into_iter().map(moved).collect(),
        }));
        first
    }
}

/// Where a line meets a shape.
#[derive(Clone, Copy)]
struct Terminal {
    shape: usize,
    port: usize,
    point: [f32; 2],
}

/// A drawing that lines can be attached to.
struct Figure {
    drawing: Drawing,
    inputs: Vec<Terminal>,
    outputs: Vec<Terminal>,
}

impl Figure {
    fn node(kind: ShapeKind, label: String, path: Vec<usize>, (inputs, outputs): (usize, usize)) -> Self {
        let width = text_width(&label).max(inputs.max(outputs) as f32 * PORT_SPACING);
        let terminals = |count: usize, y| {
            (0..count)
                .map(|port| Terminal { shape: 0, port, point: [width * (port as f32 + 0.5) / count as f32, y] })
                .collect()
        };
        let size = [width, NODE_HEIGHT];
        let shapes = vec![Shape { kind, label, callee: None, path, position: [0.0; 2], size }];
        let drawing = Drawing { size, shapes, lines: Vec::new() };
        Self { drawing, inputs: terminals(inputs, 0.0), outputs: terminals(outputs, NODE_HEIGHT) }
    }

    /// Puts a frame around the figure, with its label to the left of all lines that enter.
    fn framed(mut self, label: String, path: Vec<usize>) -> Self {
        let first_line = self.inputs.iter().map(|input| input.point[0]).fold(f32::INFINITY, f32::min);
        let offset = [(text_width(&label) - first_line).max(0.0), HEADER_HEIGHT - MARGIN / 2.0];
        let size = [(self.drawing.size[0] + offset[0]).max(text_width(&label)), self.drawing.size[1] + offset[1]];
        let frame = Shape { kind: ShapeKind::Opened, label, callee: None, path, position: [0.0; 2], size };
        let inner = std::mem::replace(&mut self.drawing, Drawing { size, shapes: vec![frame], lines: Vec::new() });
        let first = self.drawing.absorb(inner, offset);
        self.inputs.iter_mut().chain(&mut self.outputs).for_each(|it| *it = it.moved(first, offset));
        self
    }
}

impl Terminal {
    fn moved(self, first_shape: usize, [dx, dy]: [f32; 2]) -> Self {
        Self { shape: first_shape + self.shape, point: [self.point[0] + dx, self.point[1] + dy], ..self }
    }
}

fn text_width(label: &str) -> f32 {
    label.chars().count() as f32 * CHARACTER_WIDTH + 20.0
}

struct Painter<'a> {
    opset: &'a Opset,
    is_open: &'a dyn Fn(&[usize]) -> bool,
    path: Vec<usize>,
    /// The operations of the opened calls on `path`.
    callers: Vec<OpId>,
    shapes: usize,
}

impl Painter<'_> {
    fn draw(&mut self, dag: &Dag) -> Figure {
        let graph = dag.graph();
        self.shapes += graph.node_count();
        let input_count = graph.node_weights().filter(|node| matches!(node, DagNode::Input(_))).count();
        let mut figures = Vec::new();
        for node in graph.node_indices() {
            self.path.push(node.index());
            let mut figure = self.figure(dag, node, input_count);
            figure.drawing.shapes[0].callee = graph[node].operation();
            figures.push(figure);
            self.path.pop();
        }

        let mut wires = Vec::new();
        let mut ends = Vec::new();
        for to in graph.node_indices() {
            for (input, (from, output)) in dag.arguments(to).into_iter().enumerate() {
                let (source, target) = (figures[from.index()].outputs[output], figures[to.index()].inputs[input]);
                wires.push(Wire { from: (from.index(), source.point[0]), to: (to.index(), target.point[0]), output });
                ends.push((source, target));
            }
        }
        let blocks: Vec<_> = graph
            .node_weights()
            .zip(&figures)
            .map(|(&node, figure)| Block { node, size: figure.drawing.size })
            .collect();
        let layout = layers::arrange(&blocks, &wires);

        let mut whole =
            Figure { drawing: Drawing { size: layout.size, ..Drawing::default() }, inputs: vec![], outputs: vec![] };
        let mut firsts = Vec::new();
        for ((figure, block), &position) in figures.into_iter().zip(&blocks).zip(&layout.positions) {
            let first = whole.drawing.absorb(figure.drawing, position);
            firsts.push(first);
            match block.node {
                DagNode::Input(_) => whole.inputs.push(figure.inputs[0].moved(first, position)),
                DagNode::Output(_) => whole.outputs.push(figure.outputs[0].moved(first, position)),
                _ => {}
            }
        }
        for ((wire, (source, target)), route) in wires.iter().zip(ends).zip(layout.routes) {
            let source = source.moved(firsts[wire.from.0], layout.positions[wire.from.0]);
            let target = target.moved(firsts[wire.to.0], layout.positions[wire.to.0]);
            let mut points: Vec<_> = [source.point].into_iter().chain(route).chain([target.point]).collect();
            points.dedup_by(|a, b| (a[1] - b[1]).abs() < 0.01);
            let value = dag.shape((NodeIndex::new(wire.from.0), wire.output));
            whole.drawing.lines.push(Line {
                from: (source.shape, source.port),
                to: (target.shape, target.port),
                lanes: (value.count > 1).then(|| format!("{}x{}", value.count, value.element)),
                points,
            });
        }
        whole
    }

    fn figure(&mut self, dag: &Dag, node: NodeIndex, input_count: usize) -> Figure {
        let path = self.path.clone();
        let id = match dag.graph()[node] {
            DagNode::Input(index) => return Figure::node(ShapeKind::Input, format!("IO({})", index + 1), path, (1, 1)),
            DagNode::Output(index) => {
                return Figure::node(ShapeKind::Output, format!("IO({})", input_count + index + 1), path, (1, 1));
            }
            DagNode::Constant(bits) => return Figure::node(ShapeKind::Constant, constant_text(bits), path, (0, 1)),
            DagNode::Intrinsic(intrinsic) => {
                let arity = (dag.arguments(node).len(), dag.shapes(node).len());
                let kind = match dag.graph()[node].function() {
                    Some(Function::Read(_) | Function::Write(_)) => ShapeKind::State,
                    Some(Function::Lookup(_)) => ShapeKind::Table,
                    _ => ShapeKind::Leaf,
                };
                return Figure::node(kind, dag.label(node, intrinsic, self.opset), path, arity);
            }
            DagNode::Call(id) => id,
        };
        let operation = self.opset.operation(id);
        let (label, arity) = (operation.name.clone(), (operation.inputs.len(), operation.outputs.len()));
        let has_room = self.shapes < MOST_SHAPES && self.callers.len() < DEEPEST && !self.callers.contains(&id);
        let definition = self.opset.defining_dag(id).and_then(|index| self.opset.dag(id, index).ok());
        match definition.filter(|dag| dag.calls().next().is_some() && dag.graph().node_count() <= MOST_NODES) {
            Some(dag) if has_room && (self.is_open)(&path) => {
                self.callers.push(id);
                let inner = self.draw(&dag);
                self.callers.pop();
                inner.framed(label, path)
            }
            Some(_) => Figure::node(ShapeKind::Closed, label, path, arity),
            None => Figure::node(ShapeKind::Leaf, label, path, arity),
        }
    }
}
