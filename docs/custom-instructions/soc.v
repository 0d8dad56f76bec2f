// VexRiscv with the custom function unit that `tram hdl --isa` writes. Its memory is in soc.cpp, and never waits.
// Define WITHOUT_CFU for a VexRiscv that has no port for one.
module soc (
    input clk,
    input reset,
    output [29:0] code_address,
    input [31:0] code,
    output accesses,
    output writes,
    output [29:0] data_address,
    output [3:0] lanes,
    output [31:0] written,
    input [31:0] data
);
  wire code_cycle, code_strobe, data_cycle, data_strobe, cmd_valid, cmd_ready, rsp_valid, rsp_ready;
  wire [9:0] function_id;
  wire [31:0] input_0, input_1, result;

  assign accesses = data_cycle && data_strobe && !reset;

  VexRiscv cpu (
`ifndef WITHOUT_CFU
      .CfuPlugin_bus_cmd_valid(cmd_valid),
      .CfuPlugin_bus_cmd_ready(cmd_ready),
      .CfuPlugin_bus_cmd_payload_function_id(function_id),
      .CfuPlugin_bus_cmd_payload_inputs_0(input_0),
      .CfuPlugin_bus_cmd_payload_inputs_1(input_1),
      .CfuPlugin_bus_rsp_valid(rsp_valid),
      .CfuPlugin_bus_rsp_ready(rsp_ready),
      .CfuPlugin_bus_rsp_payload_outputs_0(result),
`endif
      .clk(clk),
      .reset(reset),
      .externalResetVector(32'd0),
      .timerInterrupt(1'b0),
      .softwareInterrupt(1'b0),
      .externalInterruptArray(32'd0),
      .iBusWishbone_CYC(code_cycle),
      .iBusWishbone_STB(code_strobe),
      .iBusWishbone_ACK(code_cycle && code_strobe),
      .iBusWishbone_ERR(1'b0),
      .iBusWishbone_ADR(code_address),
      .iBusWishbone_DAT_MISO(code),
      .dBusWishbone_CYC(data_cycle),
      .dBusWishbone_STB(data_strobe),
      .dBusWishbone_ACK(accesses),
      .dBusWishbone_ERR(1'b0),
      .dBusWishbone_WE(writes),
      .dBusWishbone_ADR(data_address),
      .dBusWishbone_SEL(lanes),
      .dBusWishbone_DAT_MOSI(written),
      .dBusWishbone_DAT_MISO(data)
  );

`ifndef WITHOUT_CFU
  Cfu cfu (
      .clk(clk),
      .reset(reset),
      .cmd_valid(cmd_valid),
      .cmd_ready(cmd_ready),
      .cmd_payload_function_id(function_id),
      .cmd_payload_inputs_0(input_0),
      .cmd_payload_inputs_1(input_1),
      .rsp_valid(rsp_valid),
      .rsp_ready(rsp_ready),
      .rsp_payload_outputs_0(result)
  );
`endif
endmodule
