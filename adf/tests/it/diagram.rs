use tram_adf::diagram::{Diagram, Shape};
use tram_adf::*;
use tram_support::{Source, xml};

#[test]
fn blocks_never_overlap_and_each_connection_lies_on_its_crossing() {
    for (seed, scale) in (0..30).zip([[1.0, 1.0], [0.2, 0.8], [3.0, 3.0]].into_iter().cycle()) {
        let machine = random_machine(seed);
        let diagram = Diagram::new(&machine, scale);
        let (mut blocks, mut connections) = (Vec::<[[f32; 2]; 2]>::new(), 0);
        for mark in &diagram.marks {
            match (&mark.shape, mark.part, mark.bus) {
                (&Shape::Block([low, high]), ..) => {
                    assert!(
                        blocks.iter().all(|[a, b]| (0..2).any(|axis| high[axis] <= a[axis] || b[axis] <= low[axis]))
                    );
                    assert!(high[0] <= diagram.size[0] && high[1] <= diagram.size[1]);
                    blocks.push([low, high]);
                }
                (&Shape::Dot(centre, _), Part::Socket(socket), Some(bus)) => {
                    assert!(machine.sockets[socket].touches(bus));
                    assert_eq!(centre, [diagram.columns[socket], diagram.rows[bus]]);
                    connections += 1;
                }
                _ => {}
            }
        }
        assert_eq!(connections, machine.sockets.iter().map(|socket| socket.connections.len()).sum::<usize>());
    }
}

#[test]
fn names_stay_text_in_svg() {
    let mut machine = shipped("minimal").unwrap();
    machine.units[0].name = "<a>&\"".to_owned();
    let svg = xml::parse(&Source::new("minimal.svg", machine.to_svg())).unwrap();
    assert!(svg.children_named("text").any(|text| text.text() == "<a>&\""));
}
