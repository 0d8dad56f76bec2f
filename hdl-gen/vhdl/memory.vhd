@name@ : process is
  variable memory : memory_t;
begin
  memory.load("@name@.hex", address_bits => @address_bits@, word_bits => @word_bits@);
  loop
    wait until rising_edge(clk);
    @accesses@
  end loop;
end process;
