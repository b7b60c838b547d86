//! How tightly each form of expression binds.

use crate::ast::Operator;

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Tuple,
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Term,
    Unary,
    Power,
    Await,
    Atom,
}

impl Operator {
    pub(crate) fn precedence(self) -> Precedence {
        match self {
            Self::BitOr => Precedence::BitOr,
            Self::BitXor => Precedence::BitXor,
            Self::BitAnd => Precedence::BitAnd,
            Self::LShift | Self::RShift => Precedence::Shift,
            Self::Add | Self::Sub => Precedence::Sum,
            Self::Mult | Self::MatMult | Self::Div | Self::FloorDiv | Self::Mod => Precedence::Term,
            Self::Pow => Precedence::Power,
        }
    }

    /// The loosest that the right operand can be without parentheses.
    pub(crate) fn right_operand(self) -> Precedence {
        match self.precedence() {
            Precedence::BitOr => Precedence::BitXor,
            Precedence::BitXor => Precedence::BitAnd,
            Precedence::BitAnd => Precedence::Shift,
            Precedence::Shift => Precedence::Sum,
            Precedence::Sum => Precedence::Term,
            _ => Precedence::Unary,
        }
    }
}
