//! Layout and export of DAG drawings.

use proptest::prelude::*;
use tram_osal::Opset;
use tram_osal::drawing::{Drawing, Shape, ShapeKind};
use tram_support::{Source, xml};

use crate::flat::random_dag;
use crate::{operation, opset_with, seeded};

fn assert_tidy(drawing: &Drawing) {
    let end = |shape: &Shape, axis: usize| shape.position[axis] + shape.size[axis];
    for (index, a) in drawing.shapes.iter().enumerate() {
        assert!((0..2).all(|axis| a.position[axis] >= 0.0 && end(a, axis) <= drawing.size[axis]), "{a:?}");
        for b in &drawing.shapes[index + 1..] {
            let inside = (0..2).all(|axis| a.position[axis] < b.position[axis] && end(b, axis) < end(a, axis));
            let apart = (0..2).any(|axis| end(a, axis) < b.position[axis] || end(b, axis) < a.position[axis]);
            assert!(if b.path.starts_with(&a.path) { inside } else { apart }, "{a:?} {b:?}");
        }
    }
    for line in &drawing.lines {
        assert!(line.points.is_sorted_by(|a, b| a[1] < b[1]), "{line:?}");
        assert!((line.points[0][1] - end(&drawing.shapes[line.from.0], 1)).abs() < 0.1);
        assert!((line.points[line.points.len() - 1][1] - drawing.shapes[line.to.0].position[1]).abs() < 0.1);
    }
}

#[test]
fn every_shipped_dag_is_drawn_without_overlap() {
    let opset = Opset::shipped();
    for id in opset.ids() {
        for index in 0..opset.operation(id).dags.len() {
            let dag = opset.dag(id, index).unwrap();
            let closed = Drawing::new(&opset, &dag, |_| false).unwrap();
            assert_eq!((closed.shapes.len(), closed.lines.len()), (dag.graph().node_count(), dag.graph().edge_count()));
            assert_tidy(&closed);
            assert_tidy(&Drawing::new(&opset, &dag, |_| true).unwrap());
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn random_dags_are_drawn_without_overlap(text in random_dag()) {
        let opset = Opset::shipped();
        let dag = opset.parse_dag(&operation("RANDOM", 2, 1, &[]), &text).unwrap();
        assert_tidy(&Drawing::new(&opset, &dag, |path| path[path.len() - 1] % 2 == 0).unwrap());
    }
}

#[test]
fn opening_stops_at_a_cycle() {
    let opset =
        opset_with([operation("A", 1, 1, &["OP(B, IO(1), IO(2));"]), operation("B", 1, 1, &["OP(A, IO(1), IO(2));"])]);
    let drawing = Drawing::new(&opset, &opset.dag(opset.require("A").unwrap(), 0).unwrap(), |_| true).unwrap();
    assert_eq!(drawing.shapes.iter().filter(|shape| shape.kind == ShapeKind::Opened).count(), 2);
}

#[test]
fn lanes_state_and_tables_are_told_apart() {
    let opset = Opset::shipped();
    let text = "State s8 seen[2]; Table u4 t = {1, 2}; IO(2) = reduce(ADD, t[seen]); seen = IO(1);";
    let dag = opset.parse_dag(&operation("X", 1, 1, &[]), text).unwrap();
    let drawing = Drawing::new(&opset, &dag, |_| false).unwrap();
    let count = |kind| drawing.shapes.iter().filter(|shape| shape.kind == kind).count();
    assert_eq!((count(ShapeKind::State), count(ShapeKind::Table)), (2, 1));
    assert_eq!(Vec::from_iter(drawing.lines.iter().filter_map(|line| line.lanes.as_deref())), ["2xs8", "2xu4"]);
    assert_eq!(Vec::from_iter(drawing.shapes.iter().filter_map(|shape| shape.callee)), [opset.require("ADD").unwrap()]);
    assert_eq!(dag.reads_signed(tram_osal::Storage::new("seen", 8, 2)), Some(true));
}

#[test]
fn titles_stay_text() {
    let opset = Opset::shipped();
    let drawing = Drawing::new(&opset, &opset.dag(opset.require("XOR4").unwrap(), 0).unwrap(), |_| true).unwrap();
    let title = "</title>\"\\\n&";
    let svg = xml::parse(&Source::new("drawing.svg", drawing.to_svg(title))).unwrap();
    assert_eq!(svg.child("title").unwrap().text(), title);
    assert_eq!(svg.children_named("text").filter(|text| text.text() == "XOR").count(), 3);
    assert!(drawing.to_dot(title).starts_with(r#"digraph "</title>\"\\\n&amp;" {"#));
}
