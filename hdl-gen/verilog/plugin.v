// The hardware of the plugin operations of @name@. Each unit that has any of them holds one instance.
//
// An operation starts in a cycle in which its start is 1, and its inputs are valid only then. Its outputs must be
// valid after its number of STAGES clock edges; with 0 stages, in the same cycle. Edges do not count, and nothing
// may change, while stall is 1. The reset is synchronous. A unit ties the inputs of operations that it lacks to 0.

module @name@ #(
  @generics@
) (
  @ports@
);
endmodule
