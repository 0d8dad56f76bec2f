@name@ : process (clk) is
  variable stream : stream_t;
begin
  if rising_edge(clk) then
    stream.advance(@file@, @take@);
    @available@ <= stream.available;
    @head@
  end if;
end process;
