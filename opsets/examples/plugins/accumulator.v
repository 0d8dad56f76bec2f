// The hardware of accumulator.opp: tram hdl --opset accumulator.opp --lang verilog --verilog accumulator.v ...
// The ports are those of the skeleton that tram hdl writes when --verilog is left out.

module accumulator #(
  parameter ACC_MAC_STAGES  = 0,
  parameter ACC_TAKE_STAGES = 0
) (
  input  wire        clk,
  input  wire        rst,
  input  wire        stall,
  input  wire        acc_mac_start,
  input  wire [31:0] acc_mac_in1,
  input  wire [31:0] acc_mac_in2,
  input  wire        acc_take_start,
  input  wire [31:0] acc_take_in1,
  output wire [31:0] acc_take_out1
);
  reg  signed [63:0] sum;
  wire signed [63:0] shifted = sum >>> acc_take_in1[5:0];
  wire               fits    = &shifted[63:31] | ~|shifted[63:31];

  always @(posedge clk) begin
    if (rst | acc_take_start) sum <= 0;
    else if (acc_mac_start) sum <= sum + $signed(acc_mac_in1) * $signed(acc_mac_in2);
  end

  // The result, and then the same after each stage.
  wire [31:0] delayed [0:ACC_TAKE_STAGES];
  assign delayed[0]    = fits ? shifted[31:0] : {sum[63], {31{~sum[63]}}};
  assign acc_take_out1 = delayed[ACC_TAKE_STAGES];

  genvar stage;
  generate
    for (stage = 1; stage <= ACC_TAKE_STAGES; stage = stage + 1) begin : stages
      reg [31:0] held;
      always @(posedge clk) if (!stall) held <= delayed[stage-1];
      assign delayed[stage] = held;
    end
  endgenerate
endmodule
