//! Reading and writing `.opp` files.

use proptest::prelude::*;
use tram_osal::{Module, OperandType, Opset};
use tram_support::Diagnostic;

use crate::{operation, seeded};

const SAMPLE: &str = r#"<?xml version="1.0" encoding="ISO-8859-1"?>
<!-- about the file -->
<osal version="0.1" vendor="acme">
  <!-- about the operation -->
  <operation>
    <name> gather </name>
    <description>Café &amp; "quotes"</description>
    <inputs>3</inputs>
    <outputs>1</outputs>
    <reads-memory/>
    <affects><operation name="st8"/></affects>
    <pipeline depth="3"><stage/></pipeline>
    <in id="3" type="RawData" element-width="8" element-count="4" lane="even"/>
    <in id="1" type="UIntWord"><mem-address/><mem-units>4</mem-units><can-swap><in id="2"/></can-swap></in>
    <out id="4" type="FloatWord"><mem-data/></out>
    <trigger-semantics>
        Var sum; // 1 &lt; 2

        <![CDATA[OP(ADD, IO(1), IO(2), sum);]]>
          OP(LD33, sum, IO(4));
    </trigger-semantics>
    <!-- closing -->
  </operation>
</osal>
"#;

#[test]
fn every_property_is_read() {
    let (module, warnings) = Module::parse("sample.opp", SAMPLE).unwrap();
    assert_eq!(warnings.iter().map(|warning| warning.code).collect::<Vec<_>>(), ["opp-unknown"; 3]);
    let [gather] = module.operations() else { panic!("{module:?}") };
    assert_eq!((&gather.name[..], &gather.description[..]), ("GATHER", "Café & \"quotes\""));
    assert_eq!(gather.signature(), "u32 s32 4xr8 -> f32");
    assert_eq!((gather.flags.names(), &gather.affects[0][..]), (vec!["reads-memory"], "ST8"));
    assert!(gather.inputs[0].is_address && gather.inputs[0].memory_units == 4 && gather.outputs[0].is_memory_data);
    assert!(gather.can_swap(1, 0) && !gather.can_swap(0, 2));
    assert_eq!(gather.dags, ["Var sum; // 1 < 2\n\nOP(ADD, IO(1), IO(2), sum);\n  OP(LD33, sum, IO(4));"]);
}

#[test]
fn an_error_in_a_dag_has_its_place_in_the_file() {
    for text in [SAMPLE.to_owned(), SAMPLE.replace('\n', "\r\n")] {
        let opset = Opset::shipped().with_module(Module::parse("sample.opp", &text).unwrap().0);
        let problem = Diagnostic::from(opset.flatten(opset.require("gather").unwrap()).unwrap_err());
        let span = &problem.labels[0].span;
        assert_eq!((span.text(), span.to_string().as_str()), ("LD33", "sample.opp:20:14"));
        assert_eq!(problem.remedy.unwrap(), "did you mean `LD32`?");
    }
}

#[test]
fn saving_an_edited_module_loses_nothing() {
    let (mut module, _) = Module::parse("sample.opp", SAMPLE).unwrap();
    module.push(operation("ODD\"<*/\nNAME", 0, 0, &["a;\n  b;\nc;", ""]));
    module.operations_mut()[0].inputs[2].ty = OperandType::UIntWord;
    let text = module.to_xml();
    for kept in ["about the file", "about the operation", "closing", "vendor=\"acme\"", "<stage/>", "lane=\"even\""] {
        assert!(text.contains(kept), "{kept} is missing from\n{text}");
    }
    let (again, _) = Module::parse("saved.opp", &text).unwrap();
    assert_eq!(again.operations(), module.operations());
    assert_eq!(again.to_xml(), text);

    module.remove(0);
    assert!(!module.to_xml().contains("pipeline"));
}

#[test]
fn shipped_modules_are_clean_and_survive_saving() {
    for (module, _) in Opset::shipped().modules() {
        let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../opsets").join(module.name());
        for (again, warnings) in
            [Module::load(file), Module::parse(module.name(), &module.to_xml())].map(Result::unwrap)
        {
            assert!(warnings.is_empty(), "{warnings}");
            assert_eq!(&again, module);
        }
    }
}

#[test]
fn faults_name_their_cause_and_line() {
    let cases = [
        ("<inputs>3", "<inputs>three", "opp-number", 8),
        ("<inputs>3", "<inputs>4000000000", "opp-number", 8),
        ("<outputs>1</outputs>", "", "opp-missing", 5),
        (" gather ", "", "opp-name", 6),
        ("<reads-memory/>", "<reads-memory>false</reads-memory>", "opp-text", 10),
        ("<reads-memory/>", "<inputs>3</inputs>", "opp-twice", 10),
        ("in id=\"3\"", "in id=\"1\"", "opp-twice", 14),
        ("out id=\"4\"", "out id=\"1\"", "opp-operand", 15),
        ("RawData", "IntWord", "opp-type", 13),
        ("element-count=\"4\"", "element-count=\"513\"", "opp-number", 13),
        ("Café", "<outputs>1</outputs>", "opp-text", 7),
        ("</affects>", "", "xml-syntax", 23),
        ("osal", "adf", "opp-root", 3),
    ];
    for (old, new, code, line) in cases {
        let problems = Module::parse("sample.opp", &SAMPLE.replace(old, new)).unwrap_err();
        let error = problems.iter().find(|problem| problem.is_error()).unwrap();
        assert_eq!((error.code, error.labels[0].span.line()), (code, line), "{error}");
    }
}

#[test]
fn a_small_file_cannot_ask_for_much_memory() {
    let wide = "<operation><name>X</name><inputs>256</inputs><outputs>256</outputs></operation>";
    let problems = Module::parse("wide.opp", &format!("<osal>{}</osal>", wide.repeat(3000))).unwrap_err();
    assert!(problems.iter().any(|problem| problem.code == "opp-limit"));
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_damaged_file_is_refused_or_survives_saving(at in 0..SAMPLE.len(), length in 0..12usize, new in "[0-9a-z<>/&\" \n]{0,2}") {
        let mut text = SAMPLE.to_owned();
        text.replace_range(text.floor_char_boundary(at)..text.floor_char_boundary(at + length), &new);
        if let Ok((module, _)) = Module::parse("damaged.opp", &text) {
            prop_assert_eq!(&Module::parse("saved.opp", &module.to_xml()).unwrap().0, &module);
            let opset = Opset::shipped().with_module(module.clone());
            for operation in module.operations() {
                let problems = opset.check(opset.require(&operation.name).unwrap());
                prop_assert!(problems.iter().all(|problem| !problem.labels.is_empty()));
            }
        }
    }
}
