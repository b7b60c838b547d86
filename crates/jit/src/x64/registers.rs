//! Which value each machine register caches, and moving values about.

use super::*;

/// General registers are numbered as the processor numbers them, and float registers follow.
pub const FIRST_FLOAT: u8 = 16;
const FRAME: u8 = 3;
const STACK: u8 = 4;
const GENERAL: [u8; 10] = [6, 7, 8, 9, 10, 11, 5, 12, 13, 14];
const FLOATS: [u8; 14] = [18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cached {
    pub value: Id,
    /// Whether its home has yet to be written.
    pub is_unsaved: bool,
}

#[derive(Clone, Default)]
pub struct Registers {
    pub contents: [Option<Cached>; 32],
    /// When each was last used. Those that the current node uses are not taken from it.
    last_used: [u32; 32],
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

    pub fn on_stack(offset: i32) -> Self {
        Self::Memory(STACK, offset)
    }
}

pub fn allocatable(is_float: bool) -> &'static [u8] {
    if is_float { &FLOATS } else { &GENERAL }
}

impl Registers {
    pub fn iter(&self) -> impl Iterator<Item = (u8, Cached)> {
        (0..).zip(self.contents).filter_map(|(register, cached)| Some((register, cached?)))
    }

    pub fn find(&self, value: Id) -> Option<u8> {
        self.contents
            .iter()
            .position(|cached| cached.is_some_and(|cached| cached.value == value))
            .map(|register| register as u8)
    }

    pub fn unsaved(&self) -> Vec<(u8, Id)> {
        self.iter().filter(|(_, cached)| cached.is_unsaved).map(|(register, cached)| (register, cached.value)).collect()
    }

    pub fn holds_floats(&self) -> bool {
        self.contents[FIRST_FLOAT.into()..].iter().any(Option::is_some)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(Id) -> bool) {
        self.contents.iter_mut().for_each(|cached| *cached = cached.filter(|cached| keep(cached.value)));
    }
}

impl Emitter<'_> {
    pub(super) fn home(&self, id: Id) -> Location {
        match self.homes[id.index()] {
            Home::Word(bits) | Home::Float(bits) => Location::Constant(bits),
            Home::Register(index) => Location::Memory(FRAME, register(index.into())),
            Home::Stack { offset, .. } => Location::on_stack(offset),
            Home::Frame => Location::Register(FRAME),
            Home::Virtual(..) => unreachable!("the builder allocates a virtual object before any node uses it"),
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
                asm!(self; mov QWORD [Rq(base) + offset], small);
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
        if let Some(Cached { value, is_unsaved: true }) = self.registers.contents[usize::from(register)] {
            self.transfer(self.home(value), Location::Register(register));
            self.registers.contents[usize::from(register)] = Some(Cached { value, is_unsaved: false });
        }
    }

    /// Writes home whatever is needed after the current node, which is a call.
    pub(super) fn save_all(&mut self) {
        for (register, value) in self.registers.unsaved() {
            if self.liveness.end(value) > self.position {
                self.save(register);
            }
        }
    }

    /// Frees a register, preferring one whose value only exits need, and then the one used longest ago.
    fn claim(&mut self, value: Id, is_unsaved: bool, preferred: Option<u8>) -> u8 {
        let Registers { contents, last_used } = &self.registers;
        let cost = |&register: &u8| match contents[usize::from(register)] {
            None => (0, u32::from(Some(register) != preferred)),
            Some(_) if last_used[usize::from(register)] == self.position => (3, 0),
            Some(cached) => {
                (1 + u8::from(self.liveness.last_read(cached.value) >= self.position), last_used[usize::from(register)])
            }
        };
        let register = allocatable(self.graph[value].is_float).iter().copied().min_by_key(cost).unwrap_or_default();
        self.save(register);
        self.registers.contents[usize::from(register)] = Some(Cached { value, is_unsaved });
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
