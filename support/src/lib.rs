//! Diagnostics, text and XML input, atomic files and caches for tram.
