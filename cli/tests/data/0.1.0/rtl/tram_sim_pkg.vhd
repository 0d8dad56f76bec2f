-- Memory and file models for the testbench. Not for synthesis.

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use std.textio.all;

use work.tram_pkg.all;

package tram_sim_pkg is
  type byte_file_t is file of character;

  procedure write_byte (file bytes : byte_file_t; valid : std_logic; data : unsigned);

  -- Adds a bus's value to a line of the trace, or a dash if it carries no move.
  procedure trace_bus (row : inout line; active : std_logic; value : unsigned);

  -- A memory that takes room only for the pages that are written. The others read as zero.
  type memory_t is protected
    -- An image has one hexadecimal word a line. A line of "@" and eight digits gives the next word's address.
    procedure load (image : string; address_bits : positive; word_bits : positive);
    impure function read (address : unsigned) return unsigned;
    procedure write (address : unsigned; mask : unsigned; data : unsigned);
  end protected;

  -- The bytes of a file, one at a time. A file that is missing has none.
  type stream_t is protected
    procedure advance (path : string; take : std_logic);
    impure function available return std_logic;
    impure function head return unsigned;
  end protected;
end package;

package body tram_sim_pkg is
  procedure write_byte (file bytes : byte_file_t; valid : std_logic; data : unsigned) is
  begin
    if valid then
      write(bytes, character'val(to_integer(data)));
    end if;
  end procedure;

  procedure trace_bus (row : inout line; active : std_logic; value : unsigned) is
  begin
    if active = '0' then
      write(row, string'(" -"));
    else
      write(row, " " & to_hstring(value));
    end if;
  end procedure;

  type memory_t is protected body
    constant PAGE_BITS : positive := 12;

    type page_t is access unsigned;
    type pages_t is array (natural range <>) of page_t;
    type directory_t is access pages_t;

    variable pages : directory_t;
    variable width : positive;

    procedure locate (address : unsigned; page : out natural; low : out natural) is
      constant full : unsigned(31 downto 0) := resize(address, 32);
    begin
      page := to_integer(full(31 downto PAGE_BITS));
      low  := to_integer(full(PAGE_BITS - 1 downto 0)) * width;
    end procedure;

    impure function read (address : unsigned) return unsigned is
      variable page, low : natural;
    begin
      locate(address, page, low);
      if pages(page) = null then
        return to_unsigned(0, width);
      end if;
      return pages(page)(low + width - 1 downto low);
    end function;

    procedure write (address : unsigned; mask : unsigned; data : unsigned) is
      constant lane_bits : positive := width / mask'length;
      variable page, low : natural;
    begin
      locate(address, page, low);
      for lane in 0 to mask'length - 1 loop
        if mask(lane) then
          if pages(page) = null then
            pages(page) := new unsigned(2 ** PAGE_BITS * width - 1 downto 0);
            for index in pages(page)'range loop
              pages(page)(index) := '0';
            end loop;
          end if;
          pages(page)(low + (lane + 1) * lane_bits - 1 downto low + lane * lane_bits) :=
            data((lane + 1) * lane_bits - 1 downto lane * lane_bits);
        end if;
      end loop;
    end procedure;

    procedure load (image : string; address_bits : positive; word_bits : positive) is
      file words       : text open read_mode is image;
      variable row     : line;
      variable mark    : character;
      variable address : unsigned(31 downto 0) := (others => '0');
      variable word    : unsigned(word_bits - 1 downto 0);
    begin
      width := word_bits;
      pages := new pages_t(0 to 2 ** maximum(address_bits - PAGE_BITS, 0) - 1);
      while not endfile(words) loop
        readline(words, row);
        if row(row'left) = '@' then
          read(row, mark);
          hread(row, address);
        else
          hread(row, word);
          write(address, to_vector('1'), word);
          address := address + 1;
        end if;
      end loop;
    end procedure;
  end protected body;

  type stream_t is protected body
    file bytes       : byte_file_t;
    variable started : boolean   := false;
    variable status  : file_open_status;
    variable filled  : boolean   := false;
    variable byte    : character := character'val(0);

    procedure advance (path : string; take : std_logic) is
    begin
      if not started then
        file_open(status, bytes, path, read_mode);
      end if;
      if (take = '1' or not started) and status = open_ok then
        filled := not endfile(bytes);
        if filled then
          read(bytes, byte);
        end if;
      end if;
      started := true;
    end procedure;

    impure function available return std_logic is
    begin
      return to_flag(filled);
    end function;

    impure function head return unsigned is
    begin
      return to_unsigned(character'pos(byte), 8);
    end function;
  end protected body;
end package body;
