//! Finds custom operations and searches machines.
