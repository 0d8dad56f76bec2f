// What every module may use.

// The clock's frequency, which only the timer operations need.
`ifndef TRAM_CLOCK_MHZ
`define TRAM_CLOCK_MHZ 16'd@megahertz@
`endif
