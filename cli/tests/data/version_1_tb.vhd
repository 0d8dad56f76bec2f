-- Gives all that `tram cosim --rtl` reads of a testbench of version 1, for a program that prints "hi" on `minimal`.
use std.textio.all;

entity tram_tb is
  generic (STALL_PERCENT : natural := 0; SEED : positive := 1; TRACE : boolean := false);
end entity;

architecture recorded of tram_tb is
begin
  process is
    type bytes_t is file of character;
    file stdout_file : bytes_t open write_mode is "stdout.bin";
  begin
    write(output, "trace version 1" & LF);
    write(output, "trace 0 00000068" & LF);
    write(output, "trace 1 00000068" & LF);
    write(output, "trace 2 00000069" & LF);
    write(stdout_file, 'h');
    write(stdout_file, 'i');
    file_close(stdout_file);
    wait;
  end process;
end architecture;
