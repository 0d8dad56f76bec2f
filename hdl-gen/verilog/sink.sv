int @name@;
initial @name@ = $fopen(@file@, "wb");
always @(posedge clk) begin
  @writes@
end
