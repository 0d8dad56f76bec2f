-- What generated code needs of the library `ieee`: declarations only, for analysis.

use std.textio.all;

package std_logic_1164 is
  type std_ulogic is ('U', 'X', '0', '1', 'Z', 'W', 'L', 'H', '-');
  type std_ulogic_vector is array (natural range <>) of std_ulogic;
  subtype std_logic is std_ulogic;
  subtype std_logic_vector is std_ulogic_vector;
  function "and" (l, r : std_ulogic) return std_ulogic;
  function "or" (l, r : std_ulogic) return std_ulogic;
  function "xor" (l, r : std_ulogic) return std_ulogic;
  function "not" (l : std_ulogic) return std_ulogic;
  function "??" (l : std_ulogic) return boolean;
  function rising_edge (signal s : std_ulogic) return boolean;
  function falling_edge (signal s : std_ulogic) return boolean;
  procedure read (l : inout line; value : out std_ulogic);
end package;

use std.textio.all;
use work.std_logic_1164.all;

package numeric_std is
  type unsigned is array (natural range <>) of std_ulogic;
  type signed is array (natural range <>) of std_ulogic;
  function "and" (l, r : unsigned) return unsigned;
  function "and" (l : std_ulogic; r : unsigned) return unsigned;
  function "or" (l, r : unsigned) return unsigned;
  function "xor" (l, r : unsigned) return unsigned;
  function "+" (l, r : unsigned) return unsigned;
  function "-" (l, r : unsigned) return unsigned;
  function "*" (l, r : unsigned) return unsigned;
  function "*" (l, r : signed) return signed;
  function "+" (l : unsigned; r : natural) return unsigned;
  function "-" (l : unsigned; r : natural) return unsigned;
  function "+" (l : unsigned; r : std_ulogic) return unsigned;
  function "not" (l : unsigned) return unsigned;
  function "or" (l : unsigned) return std_ulogic;
  function "?<" (l, r : unsigned) return std_ulogic;
  function shift_left (arg : unsigned; count : natural) return unsigned;
  function shift_right (arg : unsigned; count : natural) return unsigned;
  function resize (arg : unsigned; new_size : natural) return unsigned;
  function resize (arg : signed; new_size : natural) return signed;
  function to_integer (arg : unsigned) return natural;
  function to_unsigned (arg, size : natural) return unsigned;
  function to_01 (s : unsigned) return unsigned;
  function std_match (l, r : unsigned) return boolean;
  function to_hstring (value : unsigned) return string;
  procedure read (l : inout line; value : out unsigned);
  procedure hread (l : inout line; value : out unsigned);
end package;

package math_real is
  procedure uniform (variable seed1, seed2 : inout positive; variable x : out real);
end package;
