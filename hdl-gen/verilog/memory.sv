tram_memory #(.ADDRESS_BITS(@address_bits@), .WORD_BITS(@word_bits@), .LANES(@lanes@)) @name@ ();
initial @name@.load("@name@.hex");
always @(posedge clk) begin
  @accesses@
end
