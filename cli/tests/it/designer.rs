//! `tram designer`, as far as it goes without a display. The window has its own tests.

use crate::harness::{Outcome, Sandbox};

#[test]
fn it_says_what_is_missing() {
    let sandbox = Sandbox::new();
    let complaint = |machine, display: &std::path::Path| {
        let mut command = sandbox.tram_command(&["designer", machine]);
        command.env_remove("DISPLAY").env_remove("WAYLAND_SOCKET").env("WAYLAND_DISPLAY", display);
        Outcome::of(command.env("XDG_STATE_HOME", sandbox.path("state"))).expect_status(1).stderr
    };
    assert!(complaint("quad", "".as_ref()).contains("there is no display"));
    assert!(complaint("quad", &sandbox.path("no-socket")).contains("check WAYLAND_DISPLAY"));
    assert!(complaint("absent.adf", "".as_ref()).contains("absent.adf"));
}
