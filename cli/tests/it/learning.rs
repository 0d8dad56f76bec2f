//! `tram isa learn`, `import` and `td --like`

use crate::harness::{Sandbox, assert_says};
use crate::manual::{follow, shell};

#[test]
fn the_chapter_works_and_nothing_of_the_user_is_replaced() {
    let sandbox = Sandbox::new();
    follow("docs/learning.md", &sandbox, |command| shell(&sandbox, command));
    let refusal = |args: &[&str]| sandbox.tram(args).expect_status(1).stderr;
    assert_says(&refusal(&["isa", "import", "Tiny.td", "-o", "tiny.csv"]), &["tiny.csv exists already", "--force"]);
    assert_says(&refusal(&["isa", "learn", "Tiny.td", "-o", "branch.td"]), &["branch.td"]);
    assert_says(&sandbox.read("branch.td"), &["class Branch"]);
    sandbox.write("bad.td", "def X : Instruction {\n  let Size = ;\n}\n");
    assert_says(&refusal(&["isa", "learn", "bad.td", "--add-to", "tiny.json"]), &["td-syntax", "bad.td:2:14"]);
}
