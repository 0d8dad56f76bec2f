-- Powers up an iCEBreaker's tram_board, and reports the first line that it sends, at 8 cycles to a bit.

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity terminal is
end entity;

architecture test of terminal is
  constant CYCLE    : time := 80 ns;
  constant BIT_TIME : time := 8 * CYCLE;
  signal clk : std_logic := '0';
  signal tx  : std_logic;
begin
  clk <= not clk after CYCLE / 2;

  board : entity work.tram_board
    port map (clk => clk, rx => '1', tx => tx, reset => '1', button_0 => '0', button_1 => '0', button_2 => '0');

  process is
    variable byte : unsigned(7 downto 0);
    variable text : string(1 to 80);
  begin
    for count in text'range loop
      wait until falling_edge(tx) for 5000 * CYCLE;
      assert tx = '0' report "the board is silent" severity failure;
      wait for BIT_TIME / 2;
      for place in 0 to 7 loop
        wait for BIT_TIME;
        byte(place) := tx;
      end loop;
      wait for BIT_TIME;
      if byte = 10 then
        report "heard " & text(1 to count - 1);
        exit;
      end if;
      text(count) := character'val(to_integer(byte));
    end loop;
    std.env.finish;
  end process;
end architecture;
