-- Instruction fetch: the program counter, jumps and the hardware loop.
--
-- Each delay slot buys one register on the way from a jump to its target. They are spent in this order: the
-- program counter, the decoder's outputs, the instruction word, and then copies of the address. With no delay
-- slots, a jump drives the memory's address in its own cycle.

library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

entity tram_fetch is
  generic (
    ADDRESS_BITS     : positive;
    INSTRUCTION_BITS : positive;
    DELAY_SLOTS      : natural;
    HARDWARE_LOOP    : boolean
  );
  port (
    clk             : in  std_logic;
    rst             : in  std_logic;
    stall           : in  std_logic;
    imem_enable     : out std_logic;
    imem_address    : out unsigned(ADDRESS_BITS - 1 downto 0);
    imem_data       : in  std_logic_vector(INSTRUCTION_BITS - 1 downto 0);
    jump            : in  std_logic                           := '0';
    jump_target     : in  unsigned(ADDRESS_BITS - 1 downto 0) := (others => '0');
    loop_start      : in  std_logic                           := '0';
    loop_count      : in  unsigned(31 downto 0)               := (others => '0');
    loop_length     : in  unsigned(ADDRESS_BITS - 1 downto 0) := (others => '0');
    -- Whether an instruction has reached the buses since the reset, and the address of the one that is there.
    executing       : out std_logic;
    execute_address : out unsigned(ADDRESS_BITS - 1 downto 0);
    instruction     : out std_logic_vector(INSTRUCTION_BITS - 1 downto 0)
  );
end entity;

architecture rtl of tram_fetch is
  subtype address_t is unsigned(ADDRESS_BITS - 1 downto 0);
  type addresses_t is array (0 to DELAY_SLOTS) of address_t;

  -- The program counter, followed by its earlier values.
  signal addresses    : addresses_t;
  signal filled       : std_logic_vector(0 to maximum(DELAY_SLOTS, 1) - 1);
  signal onward       : address_t;
  signal next_address : address_t;
begin
  onward          <= jump_target when jump else addresses(0) + 1;
  imem_enable     <= not stall and not rst;
  executing       <= filled(filled'right);
  execute_address <= addresses(DELAY_SLOTS);

  advance : process (clk) is
  begin
    if rising_edge(clk) then
      if not stall then
        addresses(0) <= next_address;
        for slot in 1 to DELAY_SLOTS loop
          addresses(slot) <= addresses(slot - 1);
        end loop;
        filled(0) <= '1';
        for slot in 1 to filled'right loop
          filled(slot) <= filled(slot - 1);
        end loop;
      end if;

      if rst then
        -- Either way, the first address that the memory sees is 0.
        addresses(0) <= (others => '1') when DELAY_SLOTS = 0 else (others => '0');
        filled       <= (others => '0');
      end if;
    end if;
  end process;

  address_source : if DELAY_SLOTS = 0 generate
    imem_address <= next_address;
  else generate
    imem_address <= addresses(maximum(DELAY_SLOTS - 3, 0));
  end generate;

  instruction_register : if DELAY_SLOTS >= 3 generate
    process (clk) is
    begin
      if rising_edge(clk) then
        if not stall then
          instruction <= imem_data;
        end if;
      end if;
    end process;
  else generate
    instruction <= imem_data;
  end generate;

  -- The loop counts cycles, not addresses: at the end of each pass but the last, it steps back by its length.
  loop_counters : if HARDWARE_LOOP generate
    signal passes_left : unsigned(31 downto 0);
    signal body_length : address_t;
    signal cycles_left : address_t;
    signal looping     : std_logic;
    signal step_back   : std_logic;
  begin
    looping      <= or passes_left(31 downto 1);
    step_back    <= looping and (cycles_left ?= to_unsigned(1, ADDRESS_BITS));
    next_address <= onward - body_length when step_back else onward;

    count : process (clk) is
    begin
      if rising_edge(clk) then
        if not stall then
          if loop_start then
            passes_left <= loop_count;
            body_length <= loop_length;
            cycles_left <= loop_length;
          elsif step_back then
            passes_left <= passes_left - 1;
            cycles_left <= body_length;
          elsif looping then
            cycles_left <= cycles_left - 1;
          end if;
        end if;

        if rst then
          passes_left <= (others => '0');
        end if;
      end if;
    end process;
  else generate
    next_address <= onward;
  end generate;
end architecture;
