@name@ : process (clk) is
  file stream : byte_file_t open write_mode is @file@;
begin
  if rising_edge(clk) then
    @writes@
  end if;
end process;
