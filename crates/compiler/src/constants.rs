//! Constant tables. Two constants share an entry only if no program could tell them apart.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    mem::discriminant,
    rc::Rc,
};

use foldhash::{HashSet, fast::FixedState};
use krait_bytecode::{CodeUnit, Constant, Text};
use krait_syntax::{ast, with_stack};

use crate::IndexSet;

/// Compares a constant by type and representation: `0`, `0.0`, `-0.0` and `False` all differ.
#[derive(Clone, Debug)]
struct Exact(Constant);

fn identical(left: &Constant, right: &Constant) -> bool {
    use Constant::*;
    let pairwise = |a: &[Constant], b: &[Constant]| {
        a.len() == b.len() && with_stack(|| a.iter().zip(b).all(|(a, b)| identical(a, b)))
    };
    let members = |items: &[Constant]| items.iter().cloned().map(Exact).collect::<HashSet<_>>();
    match (left, right) {
        (None, None) | (Ellipsis, Ellipsis) => true,
        (Bool(a), Bool(b)) => a == b,
        (Int(a), Int(b)) => a == b,
        (Float(a), Float(b)) => a.to_bits() == b.to_bits(),
        (Complex(a, ai), Complex(b, bi)) => a.to_bits() == b.to_bits() && ai.to_bits() == bi.to_bits(),
        (Str(a), Str(b)) => a == b,
        (Bytes(a), Bytes(b)) => a == b,
        (Tuple(a), Tuple(b)) => Rc::ptr_eq(a, b) || pairwise(a, b),
        (FrozenSet(a), FrozenSet(b)) => a.len() == b.len() && members(a) == members(b),
        (Slice(a), Slice(b)) => pairwise(&**a, &**b),
        (Code(a), Code(b)) => Rc::ptr_eq(a, b) || signature(a) == signature(b) && pairwise(&a.constants, &b.constants),
        _ => false,
    }
}

/// Everything about a code unit but its constants.
fn signature(code: &CodeUnit) -> impl Eq + Hash {
    let numbers = [code.arg_count, code.posonly_arg_count, code.kwonly_arg_count, code.flags, code.first_line as u32];
    let tables = [&code.code, &code.line_table, &code.exception_table, &code.local_kinds];
    (numbers, tables, &code.qualname, &code.names, &code.local_names)
}

fn hash_constant(constant: &Constant, state: &mut impl Hasher) {
    use Constant::*;
    discriminant(constant).hash(state);
    match constant {
        None | Ellipsis => {}
        Bool(value) => value.hash(state),
        Int(value) => value.hash(state),
        Float(value) => value.to_bits().hash(state),
        Complex(real, imag) => (real.to_bits(), imag.to_bits()).hash(state),
        Str(text) => text.hash(state),
        Bytes(bytes) => bytes.hash(state),
        Tuple(items) => with_stack(|| items.iter().for_each(|item| hash_constant(item, state))),
        FrozenSet(items) => {
            let hashes = items.iter().map(|item| with_stack(|| FixedState::default().hash_one(Exact(item.clone()))));
            hashes.fold(0, u64::wrapping_add).hash(state);
        }
        Slice(parts) => parts.iter().for_each(|part| hash_constant(part, state)),
        Code(code) => signature(code).hash(state),
    }
}

impl PartialEq for Exact {
    fn eq(&self, other: &Self) -> bool {
        identical(&self.0, &other.0)
    }
}

impl Eq for Exact {}

impl Hash for Exact {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_constant(&self.0, state);
    }
}

/// The constants of one code unit.
#[derive(Debug, Default)]
pub(crate) struct ConstantTable(IndexSet<Exact>);

impl ConstantTable {
    pub fn add(&mut self, constant: Constant) -> u32 {
        self.0.insert_full(Exact(constant)).0 as u32
    }

    pub fn get(&self, index: u32) -> &Constant {
        &self.0[index as usize].0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// Makes the identical constants of one compilation share an allocation, so that they can become one object.
#[derive(Debug, Default)]
pub(crate) struct ConstantPool(HashSet<Exact>);

impl ConstantPool {
    pub fn share(&mut self, constant: &Constant) -> Constant {
        use Constant::*;
        if !matches!(constant, Str(_) | Bytes(_) | Tuple(_) | FrozenSet(_) | Slice(_)) {
            return constant.clone();
        }
        if let Some(shared) = self.0.get(&Exact(constant.clone())) {
            return shared.0.clone();
        }
        let mut share_all = |items: &[Constant]| with_stack(|| items.iter().map(|item| self.share(item)).collect());
        let shared = match constant {
            Tuple(items) => Tuple(share_all(items)),
            FrozenSet(items) => FrozenSet(share_all(items)),
            leaf => leaf.clone(),
        };
        self.0.insert(Exact(shared.clone()));
        shared
    }
}

pub(crate) fn string(bytes: impl Into<Vec<u8>>) -> Constant {
    Constant::Str(Rc::new(Text(bytes.into())))
}

pub(crate) fn integer(value: usize) -> Constant {
    Constant::Int(value.into())
}

pub(crate) fn names<'a>(names: impl IntoIterator<Item = &'a ast::Name>) -> Constant {
    Constant::Tuple(names.into_iter().map(|name| string(&**name)).collect())
}

pub(crate) fn from_literal(literal: &ast::Constant) -> Constant {
    let convert_all = |items: &[ast::Constant]| with_stack(|| items.iter().map(from_literal).collect());
    match literal {
        ast::Constant::None => Constant::None,
        ast::Constant::Ellipsis => Constant::Ellipsis,
        ast::Constant::Bool(value) => Constant::Bool(*value),
        ast::Constant::Int(value) => Constant::Int(value.clone()),
        ast::Constant::Float(value) => Constant::Float(*value),
        ast::Constant::Complex { real, imag } => Constant::Complex(*real, *imag),
        ast::Constant::Str(text) => string(text.as_bytes()),
        ast::Constant::Bytes(bytes) => Constant::Bytes(bytes[..].into()),
        ast::Constant::Tuple(items) => Constant::Tuple(convert_all(items)),
        ast::Constant::FrozenSet(items) => Constant::FrozenSet(convert_all(items)),
    }
}

/// The members of a set as Python compares them, so that `1`, `1.0` and `True` are one member.
#[derive(Debug, Default)]
pub(crate) struct ValueSet(HashSet<Exact>);

impl ValueSet {
    /// Whether the value is new.
    pub fn insert(&mut self, value: &Constant) -> bool {
        self.0.insert(Exact(canonical(value)))
    }
}

/// The same representative for all constants that are equal.
fn canonical(value: &Constant) -> Constant {
    use Constant::*;
    match *value {
        Bool(value) => integer(value.into()),
        Float(number) if number.fract() == 0.0 => format!("{number:.0}").parse().map_or(Float(number), Int),
        Complex(real, 0.0) => canonical(&Float(real)),
        Complex(real, imag) => Complex(real + 0.0, imag),
        Tuple(ref items) => Tuple(with_stack(|| items.iter().map(canonical).collect())),
        _ => value.clone(),
    }
}
