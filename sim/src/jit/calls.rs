//! Calls from compiled code to the host: output, streams and behaviour plugins.
//!
//! A call cannot be undone, so a block makes one only when all that it has done so far is known to be right. If it then
//! gives up, the interpreter runs its cycles again and is handed the recorded answers of the calls that were made.

use crate::host::Host;
use crate::memory::Memories;
use crate::step::Code;

/// What [`call`] works on. The dispatcher keeps it alive, and its address in a slot, while compiled code runs.
pub(super) struct Caller {
    pub host: *mut Host,
    pub memories: *const Memories,
    pub code: *const Code,
    /// The cycle at which the fuel runs out.
    pub limit: u64,
}

/// Runs the entry `index` of [`Code::calls`], unless `is_taken` is 0. `operands` holds its inputs, and gets its outputs.
/// It is the block's call number `rank`, made when `fuel` cycles are left. Gives 1 if the interpreter must take over.
///
/// # Safety
///
/// The pointers must be valid and not otherwise in use, and `operands` must have room for the inputs and the outputs.
pub(super) unsafe extern "C" fn call(
    caller: *const Caller,
    operands: *mut u64,
    index: u64,
    rank: u64,
    fuel: u64,
    is_taken: u64,
) -> u64 {
    // SAFETY: see above.
    let (host, memories, call, operands, cycle) = unsafe {
        let Caller { host, memories, code, limit } = *caller;
        let call = &(&*code).calls[index as usize];
        (&mut *host, &*memories, call, std::slice::from_raw_parts_mut(operands, call.width()), limit - fuel)
    };
    host.call_and_record(rank as usize, (is_taken != 0).then_some(call), cycle, operands, memories).into()
}
