@name@ : process (clk) is
  variable stream : stream_t;
begin
  if rising_edge(clk) then
    stream.advance(@file@, '0');
    @steps@
  end if;
end process;
