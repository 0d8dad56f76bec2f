//! `tram designer`, as far as it goes without a display. The window has its own tests.

use crate::harness::{Outcome, Sandbox};

#[test]
fn it_says_what_is_missing() {
    let sandbox = Sandbox::new();
    let complaint = |machine| {
        let mut command = sandbox.tram_command(&["designer", machine]);
        Outcome::of(command.env_remove("DISPLAY").env("XDG_STATE_HOME", sandbox.path("state"))).expect_status(1).stderr
    };
    assert!(complaint("quad").contains("there is no display"));
    assert!(complaint("absent.adf").contains("absent.adf"));
}
