//! New values for a form of a block that may be thrown away.

use tram_ir::Value;

/// The function's count of values, as it would be if this form were kept.
#[derive(Clone, Copy)]
pub(super) struct Values(pub u32);

impl Values {
    pub fn fresh(&mut self) -> Value {
        self.0 += 1;
        Value::from_raw(self.0 - 1)
    }
}
