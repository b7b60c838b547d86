//! Which value each machine register caches, and moving values about.

use super::*;

/// General registers are numbered as the processor numbers them, and float registers follow.
pub const FIRST_FLOAT: u8 = 16;
const FRAME: u8 = 3;
const STACK: u8 = 4;
const THREAD: u8 = 15;
const GENERAL: [u8; 10] = [6, 7, 8, 9, 10, 11, 5, 12, 13, 14];
const FLOATS: [u8; 14] = [18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cached {
    pub value: Id,
    /// Whether its home has yet to be written.
    pub is_unsaved: bool,
}

/// The bits of the registers that a helper preserves.
const PRESERVED: u32 = 1 << 5 | 1 << 12 | 1 << 13 | 1 << 14;

#[derive(Clone)]
pub struct Registers {
    values: [Id; 32],
    /// A bit for each that caches a value, and for each whose value is unsaved.
    in_use: u32,
    unsaved: u32,
    /// When each was last used. Those that the current node uses are not taken from it.
    last_used: [u32; 32],
}

impl Default for Registers {
    fn default() -> Self {
        Self { values: [Id(0); _], in_use: 0, unsaved: 0, last_used: [0; _] }
    }
}

pub fn is_preserved(register: u8) -> bool {
    PRESERVED >> register & 1 != 0
}

fn each_bit(mut bits: u32) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || (bits != 0).then(|| (bits.trailing_zeros() as u8, bits &= bits - 1).0))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Register(u8),
    /// A base register and an offset.
    Memory(u8, i32),
    Constant(u64),
}

impl Location {
    pub const RAX: Self = Self::Register(0);
    pub const RCX: Self = Self::Register(1);
    pub const RDX: Self = Self::Register(2);

    pub const RSI: Self = Self::Register(6);
    pub const RDI: Self = Self::Register(7);
    pub const POSITION: Self = Self::Memory(FRAME, FRAME_POSITION);

    pub fn address<T>(pointer: *const T) -> Self {
        Self::Constant(pointer.expose_provenance() as u64)
    }

    pub fn on_stack(offset: i32) -> Self {
        Self::Memory(STACK, offset)
    }
}

pub fn allocatable(is_float: bool) -> &'static [u8] {
    if is_float { &FLOATS } else { &GENERAL }
}

impl Registers {
    pub fn get(&self, register: u8) -> Option<Cached> {
        let is_unsaved = self.unsaved >> register & 1 != 0;
        (self.in_use >> register & 1 != 0).then(|| Cached { value: self.values[usize::from(register)], is_unsaved })
    }

    pub fn set(&mut self, register: u8, Cached { value, is_unsaved }: Cached) {
        self.values[usize::from(register)] = value;
        self.in_use |= 1 << register;
        self.unsaved = self.unsaved & !(1 << register) | u32::from(is_unsaved) << register;
    }

    fn among(&self, bits: u32) -> impl Iterator<Item = (u8, Id)> {
        each_bit(bits).map(|register| (register, self.values[usize::from(register)]))
    }

    pub fn iter(&self) -> impl Iterator<Item = (u8, Id)> {
        self.among(self.in_use)
    }

    pub fn unsaved(&self) -> impl Iterator<Item = (u8, Id)> {
        self.among(self.unsaved)
    }

    pub fn find(&self, value: Id) -> Option<u8> {
        each_bit(self.in_use).find(|&register| self.values[usize::from(register)] == value)
    }

    pub fn holds_floats(&self) -> bool {
        self.in_use >> FIRST_FLOAT != 0
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Id) -> bool) {
        let dropped = each_bit(self.in_use).filter(|&register| !keep(self.values[usize::from(register)]));
        self.keep_only(dropped.fold(u32::MAX, |bits, register| bits ^ 1 << register));
    }

    fn keep_only(&mut self, bits: u32) {
        (self.in_use, self.unsaved) = (self.in_use & bits, self.unsaved & bits);
    }

    /// Forgets what a helper may overwrite.
    pub fn keep_preserved(&mut self) {
        self.keep_only(PRESERVED);
    }

    /// For a block whose predecessors write every value home.
    pub fn assume_saved(&mut self) {
        self.unsaved = 0;
    }
}

impl Emitter<'_> {
    pub(super) fn home(&self, id: Id) -> Location {
        match self.homes[id.index()] {
            Home::Word(bits) | Home::Float(bits) => Location::Constant(bits),
            Home::Register(index) => Location::Memory(FRAME, register(index.into())),
            Home::Stack { offset, .. } => Location::on_stack(offset),
            Home::Frame => Location::Register(FRAME),
            Home::Thread => Location::Register(THREAD),
            Home::Virtual { .. } => unreachable!("the builder allocates a virtual object before any node uses it"),
        }
    }

    pub(super) fn location(&self, id: Id) -> Location {
        self.registers.find(id).map_or_else(|| self.home(id), Location::Register)
    }

    /// Leaves the flags alone, and may overwrite `rax`.
    pub(super) fn transfer(&mut self, to: Location, from: Location) {
        use Location::*;
        const F: u8 = FIRST_FLOAT;
        match (to, from) {
            _ if to == from => {}
            (Register(to @ F..), Register(from @ F..)) => asm!(self; movaps Rx(to - F), Rx(from - F)),
            (Register(to @ F..), Register(from)) => asm!(self; movq Rx(to - F), Rq(from)),
            (Register(to), Register(from @ F..)) => asm!(self; movq Rq(to), Rx(from - F)),
            (Register(to), Register(from)) => asm!(self; mov Rq(to), Rq(from)),
            (Register(to @ F..), Memory(base, offset)) => asm!(self; movsd Rx(to - F), QWORD [Rq(base) + offset]),
            (Register(to), Memory(base, offset)) => self.load_word(to, base, offset),
            (Memory(base, offset), Register(from @ F..)) => asm!(self; movsd QWORD [Rq(base) + offset], Rx(from - F)),
            (Memory(base, offset), Register(from)) => self.store_word(base, offset, from),
            (Register(to @ F..), Constant(0)) => asm!(self; xorps Rx(to - F), Rx(to - F)),
            (Register(to @ ..F), Constant(bits)) => match u32::try_from(bits) {
                Ok(small) => asm!(self; mov Rd(to), small.cast_signed()),
                Err(_) => asm!(self; mov Rq(to), QWORD bits.cast_signed()),
            },
            (Memory(base, offset), Constant(bits)) if let Ok(small) = i32::try_from(bits.cast_signed()) => {
                match i8::try_from(offset) {
                    Ok(short) => asm!(self; mov QWORD [BYTE Rq(base) + short], small),
                    Err(_) => asm!(self; mov QWORD [Rq(base) + offset], small),
                }
            }
            (Constant(_), _) => {}
            _ => {
                self.transfer(Location::RAX, from);
                self.transfer(to, Location::RAX);
            }
        }
    }

    fn load_word(&mut self, to: u8, base: u8, offset: i32) {
        match i8::try_from(offset) {
            Ok(short) => asm!(self; mov Rq(to), [BYTE Rq(base) + short]),
            Err(_) => asm!(self; mov Rq(to), [Rq(base) + offset]),
        }
    }

    fn store_word(&mut self, base: u8, offset: i32, from: u8) {
        match i8::try_from(offset) {
            Ok(short) => asm!(self; mov [BYTE Rq(base) + short], Rq(from)),
            Err(_) => asm!(self; mov [Rq(base) + offset], Rq(from)),
        }
    }

    pub(super) fn begin_node(&mut self) {
        self.registers.retain(|value| self.liveness.end(value) >= self.position);
    }

    fn save(&mut self, register: u8) {
        if let Some(Cached { value, is_unsaved: true }) = self.registers.get(register) {
            self.transfer(self.home(value), Location::Register(register));
            self.registers.set(register, Cached { value, is_unsaved: false });
        }
    }

    /// Writes home whatever is needed after the current node, which is a call. A call that runs no other code has no
    /// need of what it preserves.
    pub(super) fn save_for_call(&mut self, is_leaf: bool) {
        for register in each_bit(self.registers.unsaved) {
            if self.liveness.end(self.registers.values[usize::from(register)]) > self.position
                && !(is_leaf && is_preserved(register))
            {
                self.save(register);
            }
        }
    }

    /// Frees a register, preferring one whose value only exits need, and then the one used longest ago.
    fn claim(&mut self, value: Id, is_unsaved: bool, preferred: Option<u8>) -> u8 {
        let (registers, outlives_call) = (&self.registers, self.liveness.is_read_after_helper(value, self.position));
        let cost = |&register: &u8| match registers.last_used[usize::from(register)] {
            last_used if last_used == self.position => (2, 0),
            last_used => {
                (u8::from(self.liveness.last_read(registers.values[usize::from(register)]) >= self.position), last_used)
            }
        };
        let bank = allocatable(self.graph[value].is_float).iter().copied();
        let is_free = |&register: &u8| registers.in_use >> register & 1 == 0;
        let suits = |register: &u8| is_free(register) && is_preserved(*register) == outlives_call;
        let free = preferred
            .filter(|register| is_free(register) && bank.clone().any(|other| other == *register))
            .or_else(|| bank.clone().find(suits))
            .or_else(|| bank.clone().find(is_free));
        let register = free.or_else(|| bank.min_by_key(cost)).unwrap_or_default();
        self.save(register);
        self.registers.set(register, Cached { value, is_unsaved });
        self.registers.last_used[usize::from(register)] = self.position;
        register
    }

    /// The number, within its bank, of a register that holds an input of the current node.
    pub(super) fn read(&mut self, id: Id) -> u8 {
        let register = match self.location(id) {
            Location::Register(register) => register,
            home => {
                let register = self.claim(id, false, None);
                self.transfer(Location::Register(register), home);
                register
            }
        };
        self.registers.last_used[usize::from(register)] = self.position;
        register % FIRST_FLOAT
    }

    /// The same for its result, which may take the place of an input: preferably of `like`.
    pub(super) fn define(&mut self, id: Id, like: Option<Id>) -> u8 {
        let preferred = like.and_then(|like| self.registers.find(like));
        self.registers.retain(|value| self.liveness.end(value) > self.position);
        self.claim(id, true, preferred) % FIRST_FLOAT
    }

    pub(super) fn define_from_rax(&mut self, id: Id) {
        if self.liveness.end(id) > self.position {
            let result = self.define(id, None);
            asm!(self; mov Rq(result), rax);
        }
    }

    pub(super) fn define_from_xmm0(&mut self, id: Id) {
        let result = self.define(id, None);
        asm!(self; movaps Rx(result), xmm0);
    }
}
