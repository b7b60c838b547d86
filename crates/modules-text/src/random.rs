//! `_random`: Matsumoto and Nishimura's Mersenne Twister, MT19937, seeded as Python seeds it.

use krait_bigint::Builder;
use krait_runtime::prelude::*;
use krait_runtime::types::NewInt;
use std::cell::Cell;
use std::io::Read;

const WORDS: usize = 624;
const MIDDLE: usize = 397;

/// A generator of pseudo-random numbers. It is not fit for secrets.
#[builtin(name = "_random.Random", subclassable)]
struct Random {
    /// The next word to use.
    position: Cell<usize>,
    /// Boxed, so that an instance of a subclass is small enough to keep its attributes inline.
    words: Box<[Cell<u32>; WORDS]>,
}

impl Random {
    fn store(&self, words: [u32; WORDS], position: usize) {
        self.words.iter().zip(words).for_each(|(cell, word)| cell.set(word));
        self.position.set(position);
    }

    /// `key` is not empty.
    fn seed_with(&self, key: &[u32]) {
        let mut words = [19_650_218u32; WORDS];
        let spread = |word: u32, factor: u32| (word ^ word >> 30).wrapping_mul(factor);
        for index in 1..WORDS {
            words[index] = spread(words[index - 1], 1_812_433_253).wrapping_add(index as u32);
        }
        let mut index = 1;
        let mut stir = |factor: u32, addend: &dyn Fn(u32) -> u32| {
            words[index] = (words[index] ^ spread(words[index - 1], factor)).wrapping_add(addend(index as u32));
            index += 1;
            if index == WORDS {
                (words[0], index) = (words[WORDS - 1], 1);
            }
        };
        for (offset, word) in key.iter().enumerate().cycle().take(WORDS.max(key.len())) {
            stir(1_664_525, &|_| word.wrapping_add(offset as u32));
        }
        (1..WORDS).for_each(|_| stir(1_566_083_941, &u32::wrapping_neg));
        words[0] = 1 << 31;
        self.store(words, WORDS);
    }

    #[inline(never)]
    fn twist(&self) {
        let words = &*self.words;
        let step = |index: usize, next: usize, middle: usize| {
            let joined = words[index].get() & 1 << 31 | words[next].get() & !(1 << 31);
            words[index].set(words[middle].get() ^ joined >> 1 ^ (joined & 1).wrapping_neg() & 0x9908_b0df);
        };
        (0..WORDS - MIDDLE).for_each(|index| step(index, index + 1, index + MIDDLE));
        (WORDS - MIDDLE..WORDS - 1).for_each(|index| step(index, index + 1, index + MIDDLE - WORDS));
        step(WORDS - 1, 0, MIDDLE - 1);
    }

    #[inline(always)]
    fn next_word(&self) -> u32 {
        let mut position = self.position.get();
        if position >= WORDS {
            self.twist();
            position = 0;
        }
        self.position.set(position + 1);
        let mut word = self.words[position].get();
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }

    /// Up to 64 bits. The first word is the low one, and a word that is not all needed gives its high bits.
    #[inline(always)]
    fn next_bits(&self, count: u64) -> u64 {
        match count {
            0 => 0,
            1..=32 => (self.next_word() >> (32 - count)).into(),
            _ => u64::from(self.next_word()) | u64::from(self.next_word() >> (64 - count.min(64))) << 32,
        }
    }
}

/// Words from the system's source of randomness, or failing that the standard library's.
fn unpredictable_key() -> Vec<u32> {
    let mut bytes = [0; 4 * WORDS];
    if std::fs::File::open("/dev/urandom").and_then(|mut source| source.read_exact(&mut bytes)).is_ok() {
        return bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    }
    let state = std::hash::RandomState::new();
    (0..4).map(|salt| std::hash::BuildHasher::hash_one(&state, (salt, std::process::id())) as u32).collect()
}

#[builtin]
impl Random {
    fn __new__(_args: Args) -> Self {
        Self { position: Cell::new(0), words: Box::new([const { Cell::new(0) }; WORDS]) }
    }

    fn __init__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult<()> {
        match args.for_init::<Self>(vm, this.class(), 0..=usize::MAX)? {
            [_, _, ..] => raise!(vm, TypeError, "Random() requires 0 or 1 argument"),
            seed => this.seed(vm, seed.first().filter(|seed| !seed.is_none())),
        }
    }

    /// Restart from an integer or the hash of another object; by default, unpredictably.
    #[signature(n = None, /)]
    fn seed(&self, vm: &Vm, n: Option<&Value>) -> PyResult<()> {
        let limbs = match n.map(|n| n.as_int().ok_or(n)) {
            Some(Ok(int)) => int.get().limbs().to_vec(),
            Some(Err(other)) => vec![vm.hash(other)?.cast_unsigned()],
            None => {
                self.seed_with(&unpredictable_key());
                return Ok(());
            }
        };
        let mut key: Vec<_> = limbs.iter().flat_map(|&limb| [limb as u32, (limb >> 32) as u32]).collect();
        key.resize(key.iter().rposition(|&word| word != 0).unwrap_or(0) + 1, 0);
        self.seed_with(&key);
        Ok(())
    }

    /// Return a float from 0 up to, but not including, 1.
    fn random(&self) -> f64 {
        let (high, low) = (i64::from(self.next_word() >> 5), i64::from(self.next_word() >> 6));
        (high << 26 | low) as f64 * (f64::EPSILON / 2.0)
    }

    /// Return an integer of k random bits.
    fn getrandbits(&self, vm: &Vm, k: u64) -> PyResult {
        if k <= 64 {
            return Ok(self.next_bits(k).into_value(vm));
        }
        NewInt(vm).build(k.div_ceil(64) as usize, |limbs| {
            limbs.iter_mut().zip(0..).for_each(|(limb, index)| *limb = self.next_bits(k - 64 * index));
            false
        })
    }

    /// Return a tuple from which setstate can continue the sequence.
    fn getstate(&self, vm: &Vm) -> Ref<Tuple> {
        let words = self.words.iter().map(|word| word.get() as usize).chain([self.position.get()]);
        vm.new_tuple(words.map(|word| word.into_value(vm)).collect::<Vec<_>>())
    }

    /// Continue from what getstate returned.
    fn setstate(&self, vm: &Vm, state: &Value) -> PyResult<()> {
        let state = state.downcast::<Tuple>().ok_or_else(|| error!(vm, TypeError, "state vector must be a tuple"))?;
        if state.len() != WORDS + 1 {
            raise!(vm, ValueError, "state vector is the wrong size");
        }
        let mut words = [0; WORDS];
        for (word, value) in words.iter_mut().zip(state.iter()) {
            let number = value.as_int().ok_or_else(|| error!(vm, TypeError, "an integer is required"))?.get().to_u64();
            *word =
                number.ok_or_else(|| error!(vm, OverflowError, "Python int does not fit in C unsigned long"))? as u32;
        }
        let position = usize::try_from(vm.to_isize(&state[WORDS])?).ok().filter(|&position| position <= WORDS);
        self.store(words, position.ok_or_else(|| error!(vm, ValueError, "invalid state"))?);
        Ok(())
    }
}

/// The generator behind the random module.
#[builtin(module = "_random", classes(Random))]
pub mod module {}
