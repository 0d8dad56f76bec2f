use tram_adf::diagram::{Diagram, Shape, distinct_labels};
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

#[test]
fn shortened_names_fit_and_stay_distinct() {
    let numbered = (0..40).map(|n| format!("cluster_{}_operand_bus_{}", ["north", "south"][n % 2], n / 2));
    let one_letter_off = (0..24).map(|n| format!("{}b{}", "a".repeat(n), "a".repeat(24 - n)));
    let nested = (1..24).map(|n| "é".repeat(n));
    for names in [numbered.collect::<Vec<_>>(), one_letter_off.collect(), nested.collect()] {
        for room in 3..32 {
            let labels = distinct_labels(&names.iter().map(|name| (name.as_str(), room)).collect::<Vec<_>>());
            assert_eq!(labels.iter().collect::<std::collections::HashSet<_>>().len(), names.len(), "{labels:?}");
            assert!(labels.iter().all(|label| label.chars().count() <= room), "{labels:?}");
        }
    }
    let names = ["cluster_north_operand_bus_1", "cluster_north_operand_bus_12", "cluster_south_operand_bus_1"];
    assert_eq!(distinct_labels(&names.map(|name| (name, 12)))[1], "clu…north…12");
}
