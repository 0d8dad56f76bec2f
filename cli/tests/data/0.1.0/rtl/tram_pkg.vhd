-- Small helpers for the processor's logic.

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

package tram_pkg is
  -- The clock's frequency, which only the timer operations need.
  constant CLOCK_MHZ : unsigned(15 downto 0) := to_unsigned(100, 16);

  function to_flag (condition : boolean) return std_logic;
  function to_vector (value : std_logic) return unsigned;

  -- The value as an integer, with no warning while it is still undefined.
  function to_index (value : unsigned) return natural;

  -- The value at another width. Both keep the low bits of a value that is too wide.
  function zero_extend (value : unsigned; width : positive) return unsigned;
  function zero_extend (value : std_logic; width : positive) return unsigned;
  function sign_extend (value : unsigned; width : positive) return unsigned;
  function sign_extend (value : std_logic; width : positive) return unsigned;
end package;

package body tram_pkg is
  function to_flag (condition : boolean) return std_logic is
  begin
    if condition then
      return '1';
    else
      return '0';
    end if;
  end function;

  function to_vector (value : std_logic) return unsigned is
    variable result : unsigned(0 downto 0);
  begin
    result(0) := value;
    return result;
  end function;

  function to_index (value : unsigned) return natural is
  begin
    return to_integer(to_01(value));
  end function;

  function zero_extend (value : unsigned; width : positive) return unsigned is
  begin
    return resize(value, width);
  end function;

  function zero_extend (value : std_logic; width : positive) return unsigned is
  begin
    return resize(to_vector(value), width);
  end function;

  function sign_extend (value : unsigned; width : positive) return unsigned is
  begin
    if width <= value'length then
      return resize(value, width);
    else
      return unsigned(resize(signed(value), width));
    end if;
  end function;

  function sign_extend (value : std_logic; width : positive) return unsigned is
  begin
    return sign_extend(to_vector(value), width);
  end function;
end package body;
