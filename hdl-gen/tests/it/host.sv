// Plays steps.txt on the Wishbone port, and prints what the program prints.
module host;
  reg clk = 0, rst = 1, strobe = 0, writes = 0, refused;
  reg [31:0] kind, address, value, got;
  wire [31:0] read;
  wire [7:0] letter;
  wire ack, error, prints;
  int steps, cycles = 0;

  tram_system system (
    .clk, .rst, .wb_cyc(strobe), .wb_stb(strobe), .wb_we(writes), .wb_adr(address[@top@:0]), .wb_sel(4'hF),
    .wb_dat_w(value), .wb_dat_r(read), .wb_ack(ack), .wb_err(error), .running(), .done(),
    .irq(), .IO_stdout_tvalid(prints), .IO_stdout_tready(1'b1), .IO_stdout_tdata(letter)
  );

  always #5 clk = !clk;
  always @(posedge clk) begin
    if (prints) $write("%c", letter);
    cycles <= cycles + 1;
    if (cycles > 10000) $fatal(1, "it does not end");
  end

  task cycle;
    strobe <= 1;
    writes <= kind == 0 || kind == 3;
    do @(posedge clk); while (!ack && !error);
    {got, refused} = {read, error};
    strobe <= 0;
    @(negedge clk);
  endtask

  initial begin
    steps = $fopen("steps.txt", "r");
    #20 rst = 0;
    while ($fscanf(steps, "%h %h %h", kind, address, value) == 3) begin
      do cycle; while (kind == 2 && got !== value);
      if (refused !== (kind == 3) || (kind == 1 && got !== value)) $fatal(1, "%h gives %h, not %h", address, got, value);
    end
    $finish(0);
  end
endmodule
