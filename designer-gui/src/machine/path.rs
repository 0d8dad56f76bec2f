//! The slowest way from one register to the next.

use tram_adf::{BusId, Place, SocketId};

/// The hops of a signal, in its order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CriticalPath {
    pub hops: Vec<Hop>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hop {
    pub site: Site,
    /// The time spent at this site alone; 0 if it is not known.
    pub nanoseconds: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Site {
    Place(Place),
    Connection(SocketId, BusId),
    /// Hardware that the diagram does not show, such as the decoder.
    Outside(String),
}
