use tram_adf::*;
use tram_support::Source;

use crate::{EVERYTHING, assert_survives_saving, everything};

#[test]
fn every_element_is_read() {
    let machine = everything();
    let (main, fu, rf) = (BusId::new(0), machine.find_unit("fu").unwrap(), machine.find_file("rf").unwrap());
    assert!(machine.trigger_invalidates_results && machine.always_write_back_results && machine.fu_ordered);
    assert!(machine.little_endian && machine.bitness64);
    assert_eq!(machine.buses[main].segments, ["head", "tail"]);
    assert_eq!(machine.sockets[0].connections, [Connection { bus: main, segment: 1 }]);
    assert_eq!(machine.sockets[3].direction, Direction::Output, "guessed from the result bound to its port");
    let tested = machine.buses[main].conditions().map(|test| (machine.endpoint_name(test.source), test.inverted));
    assert_eq!(tested.collect::<Vec<_>>(), [("rf.3".to_owned(), false), ("fu.r".to_owned(), true)]);
    assert_eq!(machine.guard_delay(Endpoint::Register(rf, 3)), 2);
    assert_eq!(machine.guard_delay(Endpoint::Port(fu, PortId::new(2))), 0);
    assert_eq!(machine.data_space(7), machine.find_space("data"));
    assert_eq!(machine.spaces[1].max_address, (1 << 33) - 1);
    assert_eq!((machine.delay_slots(), machine.endpoint_name(machine.return_address().unwrap())), (4, "gcu.ra".into()));

    let (unit, addsub) = (&machine.units[fu], OperationId::new(0));
    assert_eq!(unit.trigger_operand(addsub), Some(2));
    assert_eq!([1, 3, 4].map(|operand| unit.operations[addsub].latency(operand)), [None, Some(2), Some(4)]);
    let port = |index| Row::Port(PortId::new(index));
    let adder = Row::Resource(0);
    let cells = [(port(0), 0), (port(1), 0), (port(1), 1), (port(2), 1), (port(3), 3), (adder, 1), (adder, 2)];
    assert_eq!(unit.reservations(addsub), cells);

    let names: Vec<&str> = machine.templates.iter().map(|template| template.name.as_str()).collect();
    assert_eq!(names, ["pair", "plain", "padding"]);
    let pair = &machine.templates[0];
    assert_eq!(pair.destinations().iter().map(|&unit| pair.width(unit)).collect::<Vec<_>>(), [12, 24]);
    assert_eq!(machine.long_immediate_width(Field::Slot(SlotId::new(0))), 10);
}

#[test]
fn saving_loses_nothing() {
    let machine = everything();
    assert_survives_saving(&machine);
    let text = machine.to_xml();
    assert!(text.contains("<!-- the main bus -->\n  <bus name=\"main\">") && text.contains("<and-expr>"));
}

#[test]
fn other_spellings_of_a_file_give_the_same_machine() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let spellings = [
        format!("\u{feff}{EVERYTHING}").into_bytes(),
        EVERYTHING.replace('\n', "\r\n").into_bytes(),
        utf16(&format!("\u{feff}{}", EVERYTHING.replace("UTF-8", "UTF-16"))),
        EVERYTHING.replace(">main<", ">\n main <").replace(">32<", "> 32 <").into_bytes(),
        EVERYTHING.replace(">rf<", "><![CDATA[rf]]><").into_bytes(),
        EVERYTHING.replace(r#"version="1.7" required-version="1.5""#, "required-version='1.5' version='99.5'").into(),
    ];
    for bytes in spellings {
        assert_eq!(Machine::from_source(&Source::decode("other.adf", &bytes).unwrap()).unwrap().0, everything());
    }
}

/// Each pair of neighbouring leaves with these tags, the other way round.
fn with_swapped(text: &str, first: &str, second: &str) -> String {
    let (open, joint, close) = (format!("<{first}>"), format!("</{first}><{second}>"), format!("</{second}>"));
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(&joint) {
        let ((before, one), (other, after)) = (before.rsplit_once(&open).unwrap(), after.split_once(&close).unwrap());
        done += &format!("{before}<{second}>{other}{close}{open}{one}</{first}>");
        rest = after;
    }
    assert!(!done.is_empty(), "no {joint}");
    done + rest
}

#[test]
fn leaves_that_stand_once_come_in_any_order() {
    let packed: String = everything().to_xml().lines().map(str::trim).collect();
    let pairs = [
        ("name", "index"),
        ("name", "port"),
        ("name", "width"),
        ("extension", "width"),
        ("bus", "segment"),
        ("start-cycle", "cycles"),
        ("reads-from", "writes-to"),
    ];
    for (first, second) in pairs {
        assert_eq!(Machine::parse("order.adf", &with_swapped(&packed, first, second)).unwrap().0, everything());
    }
}

#[test]
fn empty_elements_booleans_and_numbers_mean_what_the_schema_says() {
    let minimal = shipped("minimal").unwrap();
    let read = |from: &str, to: &str| {
        assert!(minimal.to_xml().contains(from), "{from}");
        let machine = Machine::parse("values.adf", &minimal.to_xml().replace(from, to)).unwrap().0;
        assert_survives_saving(&machine);
        machine
    };
    assert!(minimal.spaces[0].shared && !minimal.files[0].zero_register);
    for (text, value) in [("", false), (" ", false), ("0", false), ("false", false), ("1", true), (" true ", true)] {
        let shared = read("</max-address>", &format!("</max-address><shared-memory>{text}</shared-memory>"));
        let zero = read("</register-file>", &format!("<zero-register>{text}</zero-register></register-file>"));
        assert_eq!([shared.spaces[0].shared, zero.files[0].zero_register], [value; 2], "{text:?}");
    }
    for (from, to) in [(">32<", ">+032<"), (">0<", ">-0<"), ("name=\"1\"", "name=\" +01 \"")] {
        assert_eq!(read(from, to), minimal);
    }
    assert_eq!(
        Machine::parse("latency.adf", &EVERYTHING.replace("<latency>1<", "<latency><")).unwrap().0,
        everything()
    );
}

#[test]
fn an_accented_name_is_kept_with_a_warning() {
    let (machine, warnings) = Machine::parse("é.adf", &EVERYTHING.replace("across", "passerelle_é")).unwrap();
    assert_eq!(machine.bridges[0].name, "passerelle_é");
    assert!(warnings.iter().any(|warning| warning.code == "adf-accented-name"));
}

#[test]
fn each_broken_rule_is_named_with_its_place_and_a_remedy() {
    let cases = [
        ("<fu-ordered/>", "<fu-ordered/><cores>2</cores>", "adf-unknown-element"),
        ("<bus name=\"side\"", "<bus colour=\"red\" name=\"side\"", "adf-unknown-attribute"),
        ("<fu-ordered/><little-endian/>", "<little-endian/><fu-ordered/>", "adf-order"),
        ("<little-endian/>", "<little-endian>false</little-endian>", "adf-stray-text"),
        ("<size>4</size>", "<size>4</size><size>8</size>", "adf-repeated"),
        ("<size>4</size>", "", "adf-missing"),
        ("version=\"1.7\" ", "", "adf-missing"),
        ("<guard><always-true/></guard>", "<guard/>", "adf-missing"),
        ("<size>4</size>", "<size>0x4</size>", "adf-value"),
        ("<guard-latency>2<", "<guard-latency>0<", "adf-value"),
        ("<latency>1<", "<latency>2<", "adf-value"),
        ("<size>4</size>", "<size>4000000000</size>", "adf-limit"),
        ("<cycles>2</cycles></resource>", "<cycles>4294967295</cycles></resource>", "adf-limit"),
        ("<connects-to>in2<", "<connects-to>in3<", "adf-unknown-name"),
        ("\"across\"", "\"a*/b\"", "adf-name"),
        ("<name>addsub<", "<name>ADDSUB<", "adf-name"),
        ("name=\"gcu\"", "name=\"fu\"", "adf-duplicate-name"),
        ("<always-false/>", "<always-true/>", "adf-duplicate-guard"),
        ("<index>3<", "<index>4<", "adf-guard"),
        ("<name>fu</name><port>r<", "<name>gcu</name><port>ra<", "adf-guard"),
        ("<width>6</width>", "<width>65</width>", "adf-short-immediate"),
        ("\"tail\"><writes-to/>", "\"tail\"><writes-to>head</writes-to>", "adf-segments"),
        (
            "only</segment></reads-from>",
            "only</segment></reads-from><writes-to><bus>side</bus><segment>only</segment></writes-to>",
            "adf-socket-direction",
        ),
        (
            "<connects-to>in2</connects-to>",
            "<connects-to>in2</connects-to><connects-to>in</connects-to>",
            "adf-port-sockets",
        ),
        ("<writes-to>side<", "<writes-to>main<", "adf-bridge"),
        ("<no-register/>", "<triggers/>", "adf-trigger"),
        ("<triggers/><sets-opcode/>", "<sets-opcode/>", "adf-trigger"),
        ("\"4\">r2<", "\"4\">r<", "adf-binding"),
        ("<reads name=\"2\">", "<reads name=\"1\">", "adf-pipeline"),
        ("<writes name=\"3\">", "<writes name=\"2\">", "adf-pipeline"),
        ("<return-address>ra<", "<return-address>pc<", "adf-return-address"),
        ("<max-address>1023<", "<max-address>0<", "adf-value"),
        ("<max-address>8589934591<", "<max-address>64<", "adf-address-range"),
        ("\"rd\"><connects-to>out<", "\"rd\"><connects-to>in<", "adf-immediate-unit"),
        ("<name>side</name><width>12<", "<name>main</name><width>12<", "adf-template"),
        ("<template name=\"plain\"/>", "<template name=\"pair\"/>", "adf-template"),
    ];
    for (right, wrong, code) in cases {
        assert!(EVERYTHING.contains(right), "{right}");
        let problems = Machine::parse("bad.adf", &EVERYTHING.replacen(right, wrong, 1)).expect_err(wrong);
        let first = problems.iter().find(|problem| problem.is_error()).unwrap();
        assert_eq!(first.code, code, "{problems}");
        assert!(first.remedy.is_some() && first.to_string().contains("bad.adf:"), "{problems}");
    }
}

/// Swaps, drops and repeats whole tags and values, which gets much further than changing bytes.
#[test]
fn a_mangled_file_is_refused_or_survives_saving() {
    let pieces: Vec<&str> = EVERYTHING.split_inclusive(['>', '<', '"']).collect();
    let lines: Vec<&str> = EVERYTHING.split_inclusive('\n').collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for round in 0..4000 {
        let mut parts = if round % 2 == 0 { pieces.clone() } else { lines.clone() };
        let (a, b) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
        match rng.u32(..3) {
            0 => parts[a] = parts[b],
            1 => parts[a] = "",
            _ => parts.insert(a, parts[a]),
        }
        if let Ok((machine, _)) = Machine::parse("mangled.adf", &parts.concat()) {
            assert_survives_saving(&machine);
            machine.to_svg();
            accepted += 1;
        }
    }
    assert!(accepted > 100, "only {accepted} cases got past the reader");
}
