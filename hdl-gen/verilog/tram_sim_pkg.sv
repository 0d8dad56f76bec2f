// Memory and file models for the testbench. Not for synthesis.

// A memory that takes room only for the pages that are written. The others read as zero.
module tram_memory #(
  parameter int ADDRESS_BITS = 1,
  parameter int WORD_BITS    = 1,
  parameter int LANES        = 1
);
  localparam int PAGE_BITS = 12;
  localparam int PAGES     = ADDRESS_BITS > PAGE_BITS ? 1 << (ADDRESS_BITS - PAGE_BITS) : 1;
  localparam int LANE_BITS = WORD_BITS / LANES;

  // Where each page ends in `words`, or 0 if it has no room yet.
  int                   page_ends [0:PAGES-1];
  int                   used = 0;
  logic [WORD_BITS-1:0] words [];

  function automatic int page_of(input bit [ADDRESS_BITS-1:0] address);
    return 32'(address) >> PAGE_BITS;
  endfunction

  function automatic int place_of(input bit [ADDRESS_BITS-1:0] address);
    return page_ends[page_of(address)] - (1 << PAGE_BITS) + (32'(address) & ((1 << PAGE_BITS) - 1));
  endfunction

  function automatic logic [WORD_BITS-1:0] read(input bit [ADDRESS_BITS-1:0] address);
    if (page_ends[page_of(address)] == 0) return 0;
    return words[place_of(address)];
  endfunction

  task automatic write(input bit [ADDRESS_BITS-1:0] address, input [LANES-1:0] mask, input [WORD_BITS-1:0] data);
    logic [WORD_BITS-1:0] word;
    if (mask != 0) begin
      word = read(address);
      if (page_ends[page_of(address)] == 0) begin
        if (used == 0) words = new[1 << PAGE_BITS];
        else if (used == words.size()) words = new[2 * used] (words);
        for (int place = used; place < used + (1 << PAGE_BITS); place++) words[place] = 0;
        used += 1 << PAGE_BITS;
        page_ends[page_of(address)] = used;
      end
      for (int lane = 0; lane < LANES; lane++)
        if (mask[lane]) word[lane*LANE_BITS+:LANE_BITS] = data[lane*LANE_BITS+:LANE_BITS];
      words[place_of(address)] = word;
    end
  endtask

  // The same where the lanes of `wrap` lie in the word at `following`.
  function automatic logic [WORD_BITS-1:0] read_across(input bit [ADDRESS_BITS-1:0] address, following,
                                                       input [LANES-1:0] wrap);
    logic [WORD_BITS-1:0] word, other;
    word = read(address);
    if (wrap != 0) begin
      other = read(following);
      for (int lane = 0; lane < LANES; lane++)
        if (wrap[lane]) word[lane*LANE_BITS+:LANE_BITS] = other[lane*LANE_BITS+:LANE_BITS];
    end
    return word;
  endfunction

  task automatic write_across(input bit [ADDRESS_BITS-1:0] address, following, input [LANES-1:0] wrap, mask,
                              input [WORD_BITS-1:0] data);
    write(address, mask & ~wrap, data);
    write(following, mask & wrap, data);
  endtask

  // Writes the bits of a word from 32 * part up, as far as it has them.
  task automatic write_part(input bit [ADDRESS_BITS-1:0] address, input [31:0] part, data);
    logic [WORD_BITS-1:0] word;
    word = read(address);
    for (int index = 0; index < WORD_BITS; index++) if (part == index / 32) word[index] = data[index%32];
    write(address, '1, word);
  endtask

  // The words that may hold devices, and the wait states of all accesses so far. `owed` follows the clock's edge.
  bit [31:0] first_asked = 0, last_asked = '1;
  longint    waits = 0, owed = 0;

  // Tells tram cosim of an access that may reach a device, and puts in place what that gives.
  task automatic ask(input int space, stage, input [ADDRESS_BITS-1:0] address, following,
                     input [LANES-1:0] wrap, mask, input [WORD_BITS-1:0] data);
    logic [LANES-1:0]     given;
    logic [WORD_BITS-1:0] word;
    bit   [31:0]          first, last;
    int                   more;
    if (32'(address) <= last_asked && (32'(address) >= first_asked || 32'(following) >= first_asked)) begin
      $display("trace access %0d %0d %0d %0d %h %h %h %h %h", space, stage, ADDRESS_BITS, LANES, address, following,
               wrap, mask, data);
      $fflush;
      if ($fscanf(32'h8000_0000, "%d %h %h %h %h", more, first, last, given, word) != 5) $fatal(1, "there is no answer");
      first_asked = first;
      last_asked  = last;
      write_across(address, following, wrap, given, word);
      waits += longint'(more);
      owed  <= waits;
    end
  endtask

  // An image has one hexadecimal word a line. A line of "@" and eight digits gives the next word's address.
  task automatic load(input string name);
    bit   [31:0]          address;
    logic [WORD_BITS-1:0] word;
    int                   image, first;
    image = $fopen(name, "r");
    if (image == 0) $fatal(1, "%s is missing", name);
    address = 0;
    first   = $fgetc(image);
    while (first != -1) begin
      if (first == "@") begin
        if ($fscanf(image, "%h", address) != 1) $fatal(1, "%s has a faulty address", name);
      end else if (first > " ") begin
        if ($ungetc(first, image) != 0 || $fscanf(image, "%h", word) != 1) $fatal(1, "%s has a faulty word", name);
        write(address[ADDRESS_BITS-1:0], {LANES{1'b1}}, word);
        address++;
      end
      first = $fgetc(image);
    end
    $fclose(image);
  endtask
endmodule
