//! Scheduled move programs: assembly, TPEF and the legality checker.
