//! What goes over the serial line. The loader's hardware and [`Link`](super::Link) both follow this.
//!
//! A command is a word, most significant bits first and without leading zeros. Each byte but the last is `0` and seven
//! bits of it. The last is `1`, three bits of the [`Command`] and the word's lowest four. So a zero takes one byte, and
//! the end of a command can be told whatever was lost before it.
//!
//! The board sends the program's output as it is, so any terminal shows that. An answer is [`ESCAPE`] and five bytes of
//! seven bits each, lowest first: three bits of the [`Answer`], and then a word.

/// Starts an answer. It occurs in no UTF-8 text.
pub(super) const ESCAPE: u8 = 0xFE;

/// The bytes of an answer after [`ESCAPE`].
pub(super) const ANSWER_BYTES: usize = 5;

/// The bits of a [`Command`] or an [`Answer`].
pub(super) const KIND_BITS: u32 = 3;

/// The bits of a command's word that are in its last byte, and in any other byte of a command or an answer.
pub(super) const LAST_BITS: u32 = 4;
pub(super) const GROUP_BITS: u32 = 7;

/// The fewest clock cycles that a bit may take. The receiver sees a start bit up to a cycle late.
pub(super) const SHORTEST_BIT: u32 = 8;

/// A start bit, a byte and a stop bit.
pub(super) const FRAME_BITS: u32 = 10;

/// The most words that one command reads.
pub(super) const MOST_READ: usize = 1 << LAST_BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Command {
    /// Answers [`Answer::Here`], and gives up any upload.
    Hello,
    /// If the word is the core's identity, has the system forget its program, and starts an upload.
    Begin,
    /// Sets the address, which counts words.
    Address,
    /// During an upload, writes the word and steps the address. COMMAND cannot be written.
    Write,
    /// Ends the bytes that the checksum covers, which are all since [`Begin`](Self::Begin).
    Seal,
    /// Starts the program if the word is the CRC-32 of a sealed upload, all of whose writes were done.
    Start,
    /// Answers with one word more than its own word says, and steps the address.
    Read,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    /// The program has printed [`ESCAPE`].
    Escape,
    Here,
    Started,
    /// The upload was damaged, or the system has refused a read.
    Refused,
    Word,
}

impl Command {
    pub fn append(self, word: u32, bytes: &mut Vec<u8>) {
        let high = word >> LAST_BITS;
        let groups = (u32::BITS - high.leading_zeros()).div_ceil(GROUP_BITS);
        bytes.extend((0..groups).rev().map(|group| (high >> (group * GROUP_BITS)) as u8 & 0x7F));
        bytes.push(0x80 | (self as u8) << LAST_BITS | word as u8 & 0x0F);
    }
}

/// What the board has sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Received {
    Output(u8),
    Answer(Answer, u32),
}

/// Takes the board's bytes apart. It may start anywhere in them.
#[derive(Default)]
pub(super) struct Decoder {
    /// The bytes of an unfinished answer.
    answer: Option<Vec<u8>>,
}

impl Decoder {
    pub fn push(&mut self, byte: u8) -> Option<Received> {
        if byte == ESCAPE {
            self.answer = Some(Vec::new());
            return None;
        }
        let Some(answer) = &mut self.answer else { return Some(Received::Output(byte)) };
        answer.push(byte);
        let answer = self.answer.take_if(|answer| answer.len() == ANSWER_BYTES).filter(|answer| answer.is_ascii())?;
        let bits = answer.iter().rev().fold(0u64, |bits, &group| bits << GROUP_BITS | u64::from(group));
        let kinds = [Answer::Escape, Answer::Here, Answer::Started, Answer::Refused, Answer::Word];
        Some(match kinds.into_iter().find(|&kind| kind as u64 == bits % (1 << KIND_BITS))? {
            Answer::Escape => Received::Output(ESCAPE),
            kind => Received::Answer(kind, (bits >> KIND_BITS) as u32),
        })
    }
}
