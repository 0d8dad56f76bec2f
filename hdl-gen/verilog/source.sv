// The next byte is -1 at the end of the file, and if the file is missing.
int @name@, @byte@;
initial begin
  @name@ = $fopen(@file@, "rb");
  @byte@ = -1;
  if (@name@ != 0) @byte@ = $fgetc(@name@);
end
always @(posedge clk) begin
  @steps@
end
