//! The signals of a unit that are not ports of the machine.

use tram_osal::StateRegister;

/// A signal between a unit and memory, the outside world, the fetch logic or a user's entity.
///
/// An operation that accesses memory or prints several times uses several ports, numbered from 0. Plugin operations
/// are numbered by their place in [`Datapath::plugins`](super::Datapath::plugins).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wire {
    MemoryEnable(usize),
    MemoryAddress(usize),
    /// The address of the following word, and the lanes that are taken from there, where an access may straddle two.
    NextAddress(usize),
    WrapMask(usize),
    /// The lanes that a load reads, in a space that has a master port.
    ReadMask(usize),
    WriteMask(usize),
    WriteData(usize),
    ReadData(usize),
    PrintValid(usize),
    PrintData(usize),
    StreamOutValid(usize),
    StreamOutData(usize),
    /// Writes 32 bits to one part of a word of the instruction memory.
    CodeEnable(usize),
    CodeAddress(usize),
    CodePart(usize),
    CodeData(usize),
    StreamInTake,
    StreamInData,
    StreamInAvailable,
    /// Asks for a word of the input stream. As from a memory, the word and its mark come in the next cycle.
    Receive,
    ReceivedData,
    ReceivedLast,
    /// The port of a state register that belongs to the board.
    Board(StateRegister),
    ProgramCounter,
    Jump,
    JumpTarget,
    LoopStart,
    LoopCount,
    LoopLength,
    PluginStart(usize),
    PluginInput(usize, usize),
    PluginOutput(usize, usize),
}

impl Wire {
    /// Whether it says that something happens in this cycle. It is 0 during a stall, so that it happens once.
    pub fn is_strobe(self) -> bool {
        use Wire::*;
        matches!(self, MemoryEnable(_) | PrintValid(_) | StreamOutValid(_) | StreamInTake | Receive)
            || matches!(self, Jump | LoopStart | PluginStart(_) | CodeEnable(_))
    }

    /// Whether it is a `std_logic` and not a vector.
    pub fn is_bit(self) -> bool {
        self.is_strobe()
            || matches!(self, Self::StreamInAvailable | Self::ReceivedLast)
            || matches!(self, Self::Board(state) if state.is_request())
    }

    pub fn is_input(self) -> bool {
        use Wire::*;
        matches!(self, ReadData(_) | StreamInData | StreamInAvailable | ProgramCounter | PluginOutput(..))
            || matches!(self, ReceivedData | ReceivedLast)
            || matches!(self, Board(state) if state.is_input())
    }

    /// The same wire of another plugin operation.
    pub fn of_plugin(self, plugin: usize) -> Self {
        match self {
            Self::PluginStart(_) => Self::PluginStart(plugin),
            Self::PluginInput(_, input) => Self::PluginInput(plugin, input),
            Self::PluginOutput(_, output) => Self::PluginOutput(plugin, output),
            other => other,
        }
    }

    /// Whether it joins the control unit to the fetch logic.
    pub fn is_control(self) -> bool {
        use Wire::*;
        matches!(self, ProgramCounter | Jump | JumpTarget | LoopStart | LoopCount | LoopLength)
    }

    /// The plugin operation that it belongs to. Such a wire stays inside the unit.
    pub fn plugin(self) -> Option<usize> {
        match self {
            Self::PluginStart(plugin) | Self::PluginInput(plugin, _) | Self::PluginOutput(plugin, _) => Some(plugin),
            _ => None,
        }
    }

    pub fn name(self) -> String {
        let numbered = |group: &str, port: usize, signal: &str| match port {
            0 => format!("{group}_{signal}"),
            _ => format!("{group}{port}_{signal}"),
        };
        match self {
            Self::MemoryEnable(port) => numbered("mem", port, "enable"),
            Self::MemoryAddress(port) => numbered("mem", port, "address"),
            Self::NextAddress(port) => numbered("mem", port, "next_address"),
            Self::WrapMask(port) => numbered("mem", port, "wrap_mask"),
            Self::ReadMask(port) => numbered("mem", port, "read_mask"),
            Self::WriteMask(port) => numbered("mem", port, "write_mask"),
            Self::WriteData(port) => numbered("mem", port, "write_data"),
            Self::ReadData(port) => numbered("mem", port, "read_data"),
            Self::PrintValid(port) => numbered("stdout", port, "valid"),
            Self::PrintData(port) => numbered("stdout", port, "data"),
            Self::StreamOutValid(port) => numbered("stream_out", port, "valid"),
            Self::StreamOutData(port) => numbered("stream_out", port, "data"),
            Self::CodeEnable(port) => numbered("code", port, "enable"),
            Self::CodeAddress(port) => numbered("code", port, "address"),
            Self::CodePart(port) => numbered("code", port, "part"),
            Self::CodeData(port) => numbered("code", port, "data"),
            Self::StreamInTake => "stream_in_take".into(),
            Self::StreamInData => "stream_in_data".into(),
            Self::StreamInAvailable => "stream_in_available".into(),
            Self::Receive => "receive_enable".into(),
            Self::ReceivedData => "receive_data".into(),
            Self::ReceivedLast => "receive_last".into(),
            Self::Board(StateRegister::ButtonsOff) => "buttons".into(),
            Self::Board(StateRegister::SwitchesOff) => "switches".into(),
            Self::Board(state) => state.name().into(),
            Self::ProgramCounter => "execute_address".into(),
            Self::Jump => "jump".into(),
            Self::JumpTarget => "jump_target".into(),
            Self::LoopStart => "loop_start".into(),
            Self::LoopCount => "loop_count".into(),
            Self::LoopLength => "loop_length".into(),
            Self::PluginStart(plugin) => numbered("plugin", plugin, "start"),
            Self::PluginInput(plugin, input) => numbered("plugin", plugin, &format!("in{}", input + 1)),
            Self::PluginOutput(plugin, output) => numbered("plugin", plugin, &format!("out{}", output + 1)),
        }
    }
}
