//! What `tram cc --report` prints.

use std::fmt;

/// An account of a compilation for the designer of the machine. Print it to read it.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub sections: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.sections.join("\n"))
    }
}
