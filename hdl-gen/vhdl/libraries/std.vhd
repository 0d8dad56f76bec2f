-- What generated code needs of VHDL's library `std`: declarations only, for analysis.
-- vhdl_lang finds the predefined types only if their names are in capitals here.

package standard is
  type BOOLEAN is (false, true);
  type BIT is ('0', '1');
  type CHARACTER is (
    nul, soh, stx, etx, eot, enq, ack, bel, bs, ht, lf, vt, ff, cr, so, si,
    dle, dc1, dc2, dc3, dc4, nak, syn, etb, can, em, sub, esc, fsp, gsp, rsp, usp,
    ' ', '!', '"', '#', '$', '%', '&', ''', '(', ')', '*', '+', ',', '-', '.', '/',
    '0', '1', '2', '3', '4', '5', '6', '7', '8', '9', ':', ';', '<', '=', '>', '?',
    '@', 'A', 'B', 'C', 'D', 'E', 'F', 'G', 'H', 'I', 'J', 'K', 'L', 'M', 'N', 'O',
    'P', 'Q', 'R', 'S', 'T', 'U', 'V', 'W', 'X', 'Y', 'Z', '[', '\', ']', '^', '_',
    '`', 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l', 'm', 'n', 'o',
    'p', 'q', 'r', 's', 't', 'u', 'v', 'w', 'x', 'y', 'z', '{', '|', '}', '~', del
  );
  type SEVERITY_LEVEL is (note, warning, error, failure);
  type INTEGER is range -2147483647 to 2147483647;
  type REAL is range -1.0e308 to 1.0e308;
  type TIME is range -9223372036854775807 to 9223372036854775807
    units
      fs;
      ps  = 1000 fs;
      ns  = 1000 ps;
      us  = 1000 ns;
      ms  = 1000 us;
      sec = 1000 ms;
    end units;
  subtype NATURAL is integer range 0 to integer'high;
  subtype POSITIVE is integer range 1 to integer'high;
  type STRING is array (positive range <>) of character;
  type BOOLEAN_VECTOR is array (natural range <>) of boolean;
  type BIT_VECTOR is array (natural range <>) of bit;
  type INTEGER_VECTOR is array (natural range <>) of integer;
  type FILE_OPEN_KIND is (read_mode, write_mode, append_mode);
  type FILE_OPEN_STATUS is (open_ok, status_error, name_error, mode_error);
end package;

package textio is
  type line is access string;
  type text is file of string;
  file input : text open read_mode is "STD_INPUT";
  file output : text open write_mode is "STD_OUTPUT";
  procedure readline (file f : text; l : inout line);
  procedure writeline (file f : text; l : inout line);
  procedure read (l : inout line; value : out character);
  procedure read (l : inout line; value : out integer);
  procedure write (l : inout line; value : in string);
end package;
