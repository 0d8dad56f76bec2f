-- Plays commands.txt, with a function, two inputs and a result on each line, and takes responses at irregular times.
library ieee;
use ieee.std_logic_1164.all;
use std.textio.all;

entity cfu_tb is
end entity;

architecture test of cfu_tb is
  signal clk, cmd_valid, cmd_ready, rsp_valid, rsp_ready : std_logic := '0';
  signal reset : std_logic := '1';
  signal id : std_logic_vector(11 downto 0) := (others => '0');
  signal a, b, result : std_logic_vector(31 downto 0) := (others => '0');
begin
  clk <= not clk after 5 ns;
  unit : entity work.Cfu port map (clk, reset, cmd_valid, cmd_ready, id(9 downto 0), a, b, rsp_valid, rsp_ready, result);

  commands : process
    file given : text open read_mode is "commands.txt";
    variable row : line;
    variable number : std_logic_vector(11 downto 0);
    variable first, second : std_logic_vector(31 downto 0);
  begin
    wait until rising_edge(clk);
    reset <= '0';
    while not endfile(given) loop
      readline(given, row);
      hread(row, number);
      hread(row, first);
      hread(row, second);
      id <= number;
      a <= first;
      b <= second;
      cmd_valid <= '1';
      wait until rising_edge(clk) and cmd_ready = '1';
    end loop;
    cmd_valid <= '0';
    wait;
  end process;

  responses : process
    file given : text open read_mode is "commands.txt";
    variable row : line;
    variable number : std_logic_vector(11 downto 0);
    variable wanted : std_logic_vector(31 downto 0);
    variable count : natural := 0;
  begin
    while not endfile(given) loop
      readline(given, row);
      hread(row, number);
      hread(row, wanted);
      hread(row, wanted);
      rsp_ready <= '0';
      for pause in 3 to count * count mod 7 loop
        wait until rising_edge(clk);
      end loop;
      rsp_ready <= '1';
      wait until rising_edge(clk) and rsp_valid = '1';
      count := count + 1;
      if row'length > 0 then
        hread(row, wanted);
        assert result = wanted report "line " & to_string(count) & " gives " & to_hstring(result) severity failure;
      end if;
    end loop;
    report to_string(count) & " responses";
    std.env.finish;
  end process;
end architecture;
