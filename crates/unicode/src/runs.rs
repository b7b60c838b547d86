//! Maps from code points to small records, stored as runs of equal records.

const RECORD_BITS: u32 = 11;
const BLOCK_BITS: u32 = 7;
/// Past the first two planes, runs are few and rarely wanted.
const BLOCKS: usize = 0x2_0000 >> BLOCK_BITS;

pub struct Runs {
    /// Ascending from code point 0: the first code point of a run, above the index of its record.
    runs: &'static [u32],
    /// The run that holds the first code point of each block.
    block_starts: [u16; BLOCKS + 1],
}

impl Runs {
    pub const fn new(runs: &'static [u32]) -> Self {
        let (mut block_starts, mut block, mut run) = ([0; BLOCKS + 1], 0, 0);
        while block <= BLOCKS {
            if run + 1 < runs.len() && runs[run + 1] >> RECORD_BITS <= (block as u32) << BLOCK_BITS {
                run += 1;
            } else {
                block_starts[block] = run as u16;
                block += 1;
            }
        }
        Self { runs, block_starts }
    }

    /// The record of each of the first `N` code points.
    pub const fn expand<const N: usize>(&self) -> [u16; N] {
        let (mut records, mut code, mut run) = ([0; N], 0, 0);
        while code < N {
            if self.runs[run + 1] >> RECORD_BITS == code as u32 {
                run += 1;
            }
            records[code] = (self.runs[run] % (1 << RECORD_BITS)) as u16;
            code += 1;
        }
        records
    }

    pub fn record(&self, code: u32) -> usize {
        let block = BLOCKS.min((code >> BLOCK_BITS) as usize);
        let last = self.block_starts.get(block + 1).map_or(self.runs.len() - 1, |&run| run.into());
        let runs = &self.runs[self.block_starts[block].into()..=last];
        (runs[runs.partition_point(|run| run >> RECORD_BITS <= code) - 1] % (1 << RECORD_BITS)) as usize
    }
}
