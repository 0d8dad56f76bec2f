-- Plays steps.txt on the Wishbone port, and prints what the program prints.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use std.textio.all;

entity host is
end entity;

architecture simulation of host is
  signal clk, strobe, writes : std_logic := '0';
  signal rst                 : std_logic := '1';
  signal ack, err, prints    : std_logic;
  signal address, value, got : std_logic_vector(31 downto 0);
  signal letter              : std_logic_vector(7 downto 0);
  signal over                : boolean := false;
begin
  system : entity work.tram_system
    port map (
      clk => clk, rst => rst, wb_cyc => strobe, wb_stb => strobe, wb_we => writes, wb_adr => address(@top@ downto 0),
      wb_sel => "1111", wb_dat_w => value, wb_dat_r => got, wb_ack => ack, wb_err => err,
      IO_stdout_tvalid => prints, IO_stdout_tready => '1', IO_stdout_tdata => letter
    );

  clk <= not clk after 5 ns when not over;
  rst <= '0' after 20 ns;

  process (clk) is
  begin
    if rising_edge(clk) and prints = '1' then
      write(output, (1 => character'val(to_integer(unsigned(letter)))));
    end if;
    assert now < 100 us report "it does not end" severity failure;
  end process;

  process is
    file steps              : text open read_mode is "steps.txt";
    variable row            : line;
    variable kind, at, word : unsigned(31 downto 0);
  begin
    wait until rst = '0';
    while not endfile(steps) loop
      readline(steps, row);
      hread(row, kind);
      hread(row, at);
      hread(row, word);
      address <= std_logic_vector(at);
      value   <= std_logic_vector(word);
      writes  <= (kind ?= 0) or (kind ?= 3);
      strobe  <= '1';
      wait until rising_edge(clk) and (ack or err) = '1' and (kind /= 2 or got = value);
      assert err = (kind ?= 3) and (kind /= 1 or got = value)
        report to_hstring(at) & " gives " & to_hstring(got) & ", not " & to_hstring(word) severity failure;
      strobe <= '0';
      wait until falling_edge(clk);
    end loop;
    over <= true;
    wait;
  end process;
end architecture;
