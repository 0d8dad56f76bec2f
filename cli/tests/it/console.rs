//! The debugger's console, as a user of gdb types at it.

use crate::harness::{Outcome, Sandbox};

const PROGRAM: &str = "CODE ;
    -2 -> RF.1 ;
    65 -> RF.2 ;
third: 3 -> RF.3 ;
    4 -> RF.4 ;
DATA data 16 ;
text: DA 8 104 105 10 0 33 ;
words: DA 12 4:-1 4:8 4:0x3fc00000 ;";

fn debug(commands: &[&str]) -> Outcome {
    let sandbox = Sandbox::new();
    sandbox.write("p.tceasm", PROGRAM);
    let options = ["break third", "continue"].iter().chain(commands).flat_map(|command| ["-e", command]);
    sandbox.tram(&["debug", "-a", "quad", "p.tceasm", "--batch"].into_iter().chain(options).collect::<Vec<_>>())
}

#[test]
fn formats_and_short_forms_mean_what_they_do_in_gdb() {
    let start = debug(&[]).success().stdout;
    let breakpoint = "breakpoint 1: instruction 2\n";
    let exchanges: [(&[&str], &str); 23] = [
        (&["p/d 1", "i b"], &format!("1 = 0\n{breakpoint}")),
        (&["p/d RF.1"], "RF.1 = -2\n"),
        (&["print /u RF.1"], "RF.1 = 4294967294\n"),
        (&["p/x RF.2"], "RF.2 = 0x00000041\n"),
        (&["p/o RF.2"], "RF.2 = 0101\n"),
        (&["pr/t RF.2"], "RF.2 = 1000001\n"),
        (&["p/c RF.2"], "RF.2 = 65 'A'\n"),
        (&["p/f words+8"], "words+8 = 1.5\n"),
        (&["x/2dw words"], "0x00000018: -1 8\n"),
        (&["x/2bx text", "x/u text"], "0x00000010: 0x68 0x69\n0x00000010: 104\n"),
        (&["x /3h words"], "0x00000018: 0xffff 0xffff 0x0008\n"),
        (&["x/2s text"], "0x00000010: \"hi\\n\"\n0x00000014: \"!\"\n"),
        (&["x/c text"], "0x00000010: 104 'h'\n"),
        (&["x/i 3"], "       3: 4 -> RF.4 ;\n"),
        (&["info break"], breakpoint),
        (&["i s"], "#0 instruction 2\n"),
        (&["i r BOOL"], "BOOL.0 0x0   BOOL.1 0x0\n"),
        (&["info print RF.2"], "RF.2 = 0x00000041 (65)\n"),
        (&["br 3", "d 1 2", "i b"], "breakpoint 2: instruction 3\n"),
        (&["p RF.1 * RF.2 + $pc"], "RF.1 * RF.2 + $pc = -128\n"),
        (&["set RF.1 = 7", "p/d RF.1"], "RF.1 = 7\n"),
        (&["condition 1 RF.2 == 65"], "breakpoint 1: instruction 2 if RF.2 == 65\n"),
        (&["run"], start.strip_prefix(breakpoint).unwrap()),
    ];
    for (commands, answer) in exchanges {
        assert_eq!(debug(commands).success().stdout, format!("{start}{answer}"), "{commands:?}");
    }
}

#[test]
fn what_would_mean_something_else_is_refused() {
    let start = debug(&[]).success().stdout;
    let suffixes = ["p/d", "x/s", "p/q 1", "p/2d 1", "p/xd 1", "p/d words", "step/2", "a/delete", "delete.x", "c/x"];
    let short_forms = ["i d", "info delete", "info step", "i l", "dis 1", "de", "u", "e"];
    let surplus = ["continue 2", "next x", "delete 1 x", "delete 1 7", "break 1 if", "finish 1", "run x", "p 1 2"];
    for command in suffixes.iter().chain(&short_forms).chain(&surplus) {
        let outcome = debug(&[command]);
        assert_eq!((outcome.status, &outcome.stdout), (1, &start), "{command}");
    }
}

/// Only a terminal repeats commands, and util-linux's `script` provides one.
#[test]
fn an_empty_line_goes_on_but_sets_and_removes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("p.tceasm", PROGRAM);
    sandbox.write("keys", "break third\n\nbreak 3\nstep\n\nx/dw words\n\ndelete 2\n\nquit\n");
    let mut command = sandbox.command("script");
    command.args(["-qec", "\"$TRAM\" debug -a quad p.tceasm", "/dev/null"]);
    command.env("TRAM", env!("CARGO_BIN_EXE_tram")).env("TERM", "dumb").env("XDG_STATE_HOME", sandbox.path("state"));
    let shown = Outcome::of(command.stdin(std::fs::File::open(sandbox.path("keys")).unwrap())).success().stdout;
    for part in ["breakpoint 2: instruction 3", "cycle 2", "0x0000001c: 8"] {
        assert!(shown.contains(part) && !shown.contains("error"), "{part}: {shown}");
    }
}

#[test]
fn a_vector_is_shown_whole_or_by_lanes() {
    let (sandbox, mut machine) = (Sandbox::new(), tram_adf::shipped("quad").unwrap());
    machine.buses.iter_mut().for_each(|bus| (bus.width, bus.immediate_extension) = (128, tram_adf::Extension::Sign));
    machine.add_register_file("V", 2, 128);
    machine.connect_fully();
    sandbox.write("wide.adf", machine.to_xml());
    sandbox.write("p.tceasm", "CODE ; -2 -> V.1 ; . . . ;");
    let answer = |command| {
        let arguments = ["debug", "-a", "wide.adf", "p.tceasm", "--batch", "-e", "step", "-e", command];
        sandbox.tram(&arguments).success().stdout.lines().last().unwrap().to_owned()
    };
    assert_eq!(answer("print V.1"), "V.1 = 0xfffffffffffffffffffffffffffffffe");
    assert_eq!(answer("print/dh V.1"), "V.1 = {-2, -1, -1, -1, -1, -1, -1, -1}");
    assert_eq!(answer("print/u V.1"), "V.1 = {4294967294, 4294967295, 4294967295, 4294967295}");
    assert_eq!(answer("print/g V.1"), "V.1 = {0xfffffffffffffffe, 0xffffffffffffffff}");
}
