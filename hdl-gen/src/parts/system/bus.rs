//! Wishbone and AXI4-Lite, as slave and as master. The rest of the system sees only requests and answers.

use super::HOST_BITS;
use crate::netlist::Bits;
use crate::rtl::{ModuleBuilder, Pin, Type};

/// The protocol of the host's port and of the master ports. Both have 32 bits of data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HostBus {
    /// Wishbone B4, with classic cycles.
    #[default]
    Wishbone,
    /// AXI4-Lite.
    AxiLite,
}

/// An access. Nothing in it changes while it is open, which is up to and including the cycle of its answer.
#[derive(Clone, Copy)]
pub(super) struct Request<'m> {
    pub is_open: Bits<'m>,
    pub writes: Bits<'m>,
    /// It counts words.
    pub address: Bits<'m>,
    pub select: Bits<'m>,
    pub data: Bits<'m>,
}

/// The end of an access. The other two count only in the cycle in which it comes.
#[derive(Clone, Copy)]
pub(super) struct Answer<'m> {
    pub comes: Bits<'m>,
    pub fails: Bits<'m>,
    pub data: Bits<'m>,
}

/// Declares the pins of one port, by the last words of their names.
struct Pins<'m, 'n> {
    module: &'m ModuleBuilder,
    name: &'n dyn Fn(&str) -> String,
}

impl<'m> Pins<'m, '_> {
    fn input(&self, signal: &str, width: u32) -> Bits<'m> {
        self.module.port(&Pin::input((self.name)(signal), Self::type_of(width)))
    }

    fn output(&self, signal: &str, width: u32) -> Bits<'m> {
        self.module.port(&Pin::output((self.name)(signal), Self::type_of(width)))
    }

    fn drive(&self, signal: &str, value: Bits) {
        self.module.assign(self.output(signal, value.width), value);
    }

    fn type_of(width: u32) -> Type {
        if width == 1 { Type::Bit } else { Type::Word(width) }
    }
}

impl HostBus {
    /// Builds the host's port. Every output and the whole request come from registers.
    pub(super) fn slave<'m>(
        self,
        module: &'m ModuleBuilder,
        reset: Bits<'m>,
        address_bits: u32,
        answer: Answer<'m>,
    ) -> Request<'m> {
        module.section("The host's port");
        let (always, never, is_open) = (module.bit(true), module.bit(false), module.signal("request_open", 1));
        let writes = module.signal("request_writes", 1);
        let offered = match self {
            Self::Wishbone => {
                wishbone_slave(&Pins { module, name: &|it| format!("wb_{it}") }, reset, address_bits, is_open, answer)
            }
            Self::AxiLite => {
                let pins = Pins { module, name: &|it| format!("s_axi_{it}") };
                axi_slave(&pins, reset, address_bits, [is_open, writes], answer)
            }
        };
        let accepts = offered.is_open.named("accepts");
        module.load(is_open, accepts | (is_open & !answer.comes), always, reset);
        module.load(writes, offered.writes, accepts, reset);
        let [address, select, data] =
            [("address", offered.address), ("select", offered.select), ("data", offered.data)]
                .map(|(name, value)| module.register(format!("request_{name}"), value, !is_open, never));
        Request { is_open, writes, address, select, data }
    }

    /// Builds a master port. `name` gives a pin's name from the protocol's and the signal's.
    pub(super) fn master<'m>(
        self,
        module: &'m ModuleBuilder,
        reset: Bits<'m>,
        name: impl Fn(&str, &str) -> String,
        request: Request<'m>,
        answer: Answer<'m>,
    ) {
        let protocol = if self == Self::Wishbone { "m_wb" } else { "m_axi" };
        let pins = Pins { module, name: &|signal| name(protocol, signal) };
        let given = match self {
            Self::Wishbone => wishbone_master(&pins, request),
            Self::AxiLite => axi_master(&pins, reset, request),
        };
        module.assign(answer.comes, given.comes & request.is_open);
        module.assign(answer.fails, given.fails);
        module.assign(answer.data, given.data);
    }
}

/// Gives the request that is accepted in this cycle.
fn wishbone_slave<'m>(
    pins: &Pins<'m, '_>,
    reset: Bits<'m>,
    address_bits: u32,
    is_open: Bits<'m>,
    answer: Answer<'m>,
) -> Request<'m> {
    let (module, always) = (pins.module, pins.module.bit(true));
    let (asks, writes) = ((pins.input("cyc", 1) & pins.input("stb", 1)).named("asks"), pins.input("we", 1));
    let (address, select) = (pins.input("adr", address_bits), pins.input("sel", HOST_BITS / 8));
    let data = pins.input("dat_w", HOST_BITS);
    module.load(pins.output("dat_r", HOST_BITS), answer.data, always, module.bit(false));
    // A master may give a cycle up, and must not take the answer for that of its next one.
    let given_up = module.signal("given_up", 1);
    module.load(given_up, is_open & (given_up | !asks), always, reset);
    let (ack, error, ends) = (pins.output("ack", 1), pins.output("err", 1), answer.comes & asks & !given_up);
    module.load(ack, ends & !answer.fails, always, reset);
    module.load(error, ends & answer.fails, always, reset);
    Request { is_open: asks & !is_open & !ack & !error, writes, address, select, data }
}

/// Likewise. Where both a read and a write wait, they take turns.
fn axi_slave<'m>(
    pins: &Pins<'m, '_>,
    reset: Bits<'m>,
    address_bits: u32,
    [is_open, is_write]: [Bits<'m>; 2],
    answer: Answer<'m>,
) -> Request<'m> {
    let (module, always, never) = (pins.module, pins.module.bit(true), pins.module.bit(false));
    let handshake = |name: &str| (pins.input(&format!("{name}valid"), 1), pins.output(&format!("{name}ready"), 1));
    let address_channel = |name: &str| {
        let address = pins.input(&format!("{name}addr"), address_bits + 2);
        pins.input(&format!("{name}prot"), 3);
        (address.top(address_bits), handshake(name))
    };
    let failed = module.register("failed", answer.fails, answer.comes, reset);
    let response_channel = |name: &str, is_its_turn: Bits<'m>| {
        // OKAY or SLVERR.
        pins.drive(&format!("{name}resp"), failed.padded(1));
        let (valid, ready) = (pins.output(&format!("{name}valid"), 1), pins.input(&format!("{name}ready"), 1));
        module.load(valid, (answer.comes & is_its_turn) | (valid & !ready), always, reset);
        valid
    };
    let (write_address, (has_address, takes_address)) = address_channel("aw");
    let (data, select) = (pins.input("wdata", HOST_BITS), pins.input("wstrb", HOST_BITS / 8));
    let (has_data, takes_data) = handshake("w");
    let answers_write = response_channel("b", is_write);
    let (read_address, (has_read, takes_read)) = address_channel("ar");
    module.load(pins.output("rdata", HOST_BITS), answer.data, answer.comes, never);
    let answers_read = response_channel("r", !is_write);

    let writes = (has_address & has_data & !(has_read & is_write)).named("chooses_write");
    let accepts = (writes | has_read) & !is_open & !answers_write & !answers_read;
    module.load(takes_address, accepts & writes, always, reset);
    module.assign(takes_data, takes_address);
    module.load(takes_read, accepts & !writes, always, reset);
    Request { is_open: accepts, writes, address: writes.mux(write_address, read_address), select, data }
}

fn wishbone_master<'m>(pins: &Pins<'m, '_>, request: Request<'m>) -> Answer<'m> {
    let Request { is_open, writes, address, select, data } = request;
    for (signal, value) in
        [("cyc", is_open), ("stb", is_open), ("we", writes), ("adr", address), ("sel", select), ("dat_w", data)]
    {
        pins.drive(signal, value);
    }
    let (data, ack, fails) = (pins.input("dat_r", HOST_BITS), pins.input("ack", 1), pins.input("err", 1));
    Answer { comes: ack | fails, fails, data }
}

fn axi_master<'m>(pins: &Pins<'m, '_>, reset: Bits<'m>, request: Request<'m>) -> Answer<'m> {
    let (module, always) = (pins.module, pins.module.bit(true));
    let comes = module.signal("responds", 1);
    let handshake = |name: &str, is_used: Bits<'m>| {
        let is_sent = module.signal(format!("{name}_sent"), 1);
        let valid = request.is_open & is_used & !is_sent;
        pins.drive(&format!("{name}valid"), valid);
        module.load(is_sent, is_sent | (valid & pins.input(&format!("{name}ready"), 1)), always, reset | comes);
    };
    let address_channel = |name: &str, is_used| {
        pins.drive(&format!("{name}addr"), request.address.padded(2));
        // Data, neither privileged nor secure.
        pins.drive(&format!("{name}prot"), module.constant(0b010, 3));
        handshake(name, is_used);
    };
    let response_channel = |name: &str| {
        let (response, valid) = (pins.input(&format!("{name}resp"), 2), pins.input(&format!("{name}valid"), 1));
        pins.drive(&format!("{name}ready"), always);
        (valid, valid & response.sign())
    };
    address_channel("aw", request.writes);
    pins.drive("wdata", request.data);
    pins.drive("wstrb", request.select);
    handshake("w", request.writes);
    let (is_written, write_fails) = response_channel("b");
    address_channel("ar", !request.writes);
    let data = pins.input("rdata", HOST_BITS);
    let (is_read, read_fails) = response_channel("r");
    module.assign(comes, is_written | is_read);
    Answer { comes, fails: write_fails | read_fails, data }
}
