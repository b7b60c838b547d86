//! Tokens and their spellings.

use crate::ast::Span;

/// Up to `Error`, the discriminants are the numbers of Python's `token` module. Keywords follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
#[rustfmt::skip]
pub enum Tok {
    EndMarker, Name, Number, String, Newline, Indent, Dedent,
    LParen, RParen, LBracket, RBracket, Colon, Comma, Semicolon, Plus, Minus, Star, Slash, Bar, Ampersand,
    Less, Greater, Equal, Dot, Percent, LBrace, RBrace, EqualEqual, NotEqual, LessEqual, GreaterEqual,
    Tilde, Caret, LeftShift, RightShift, DoubleStar, PlusEqual, MinusEqual, StarEqual, SlashEqual, PercentEqual,
    AmpersandEqual, BarEqual, CaretEqual, LeftShiftEqual, RightShiftEqual, DoubleStarEqual,
    DoubleSlash, DoubleSlashEqual, At, AtEqual, Arrow, Ellipsis, ColonEqual, Exclamation,
    /// Punctuation that means nothing in Python, such as `$`.
    Op,
    TypeIgnore, TypeComment,
    FStringStart = 59, FStringMiddle, FStringEnd, TStringStart, TStringMiddle, TStringEnd,
    Comment,
    /// A line break that ends no statement.
    Nl,
    Error,
    False, None, True, And, As, Assert, Async, Await, Break, Class, Continue, Def, Del, Elif, Else, Except,
    Finally, For, From, Global, If, Import, In, Is, Lambda, Nonlocal, Not, Or, Pass, Raise, Return, Try, While,
    With, Yield,
}

impl Tok {
    /// The number in Python's `token` module, for which keywords are names.
    pub fn number(self) -> u8 {
        (if self > Tok::Error { Tok::Name } else { self }) as u8
    }

    #[rustfmt::skip]
    pub(super) fn of_word(word: &[u8]) -> Tok {
        match word {
            b"False" => Tok::False, b"None" => Tok::None, b"True" => Tok::True, b"and" => Tok::And,
            b"as" => Tok::As, b"assert" => Tok::Assert, b"async" => Tok::Async, b"await" => Tok::Await,
            b"break" => Tok::Break, b"class" => Tok::Class, b"continue" => Tok::Continue, b"def" => Tok::Def,
            b"del" => Tok::Del, b"elif" => Tok::Elif, b"else" => Tok::Else, b"except" => Tok::Except,
            b"finally" => Tok::Finally, b"for" => Tok::For, b"from" => Tok::From, b"global" => Tok::Global,
            b"if" => Tok::If, b"import" => Tok::Import, b"in" => Tok::In, b"is" => Tok::Is,
            b"lambda" => Tok::Lambda, b"nonlocal" => Tok::Nonlocal, b"not" => Tok::Not, b"or" => Tok::Or,
            b"pass" => Tok::Pass, b"raise" => Tok::Raise, b"return" => Tok::Return, b"try" => Tok::Try,
            b"while" => Tok::While, b"with" => Tok::With, b"yield" => Tok::Yield,
            _ => Tok::Name,
        }
    }

    #[rustfmt::skip]
    pub(super) fn of_punctuation(byte: u8) -> Tok {
        match byte {
            b'(' => Tok::LParen, b')' => Tok::RParen, b'[' => Tok::LBracket, b']' => Tok::RBracket,
            b'{' => Tok::LBrace, b'}' => Tok::RBrace, b':' => Tok::Colon, b',' => Tok::Comma,
            b';' => Tok::Semicolon, b'+' => Tok::Plus, b'-' => Tok::Minus, b'*' => Tok::Star, b'/' => Tok::Slash,
            b'|' => Tok::Bar, b'&' => Tok::Ampersand, b'<' => Tok::Less, b'>' => Tok::Greater, b'=' => Tok::Equal,
            b'.' => Tok::Dot, b'%' => Tok::Percent, b'~' => Tok::Tilde, b'^' => Tok::Caret, b'@' => Tok::At,
            b'!' => Tok::Exclamation,
            _ => Tok::Op,
        }
    }

    /// The operator that is spelled as this one followed by `byte`.
    pub(super) fn extended_by(self, byte: u8) -> Option<Tok> {
        Some(match (self, byte) {
            (Tok::Equal, b'=') => Tok::EqualEqual,
            (Tok::Exclamation, b'=') => Tok::NotEqual,
            (Tok::Less, b'=') => Tok::LessEqual,
            (Tok::Greater, b'=') => Tok::GreaterEqual,
            (Tok::Less, b'<') => Tok::LeftShift,
            (Tok::Greater, b'>') => Tok::RightShift,
            (Tok::Star, b'*') => Tok::DoubleStar,
            (Tok::Slash, b'/') => Tok::DoubleSlash,
            (Tok::Minus, b'>') => Tok::Arrow,
            (Tok::Colon, b'=') => Tok::ColonEqual,
            (Tok::Plus, b'=') => Tok::PlusEqual,
            (Tok::Minus, b'=') => Tok::MinusEqual,
            (Tok::Star, b'=') => Tok::StarEqual,
            (Tok::Slash, b'=') => Tok::SlashEqual,
            (Tok::Percent, b'=') => Tok::PercentEqual,
            (Tok::Ampersand, b'=') => Tok::AmpersandEqual,
            (Tok::Bar, b'=') => Tok::BarEqual,
            (Tok::Caret, b'=') => Tok::CaretEqual,
            (Tok::At, b'=') => Tok::AtEqual,
            (Tok::LeftShift, b'=') => Tok::LeftShiftEqual,
            (Tok::RightShift, b'=') => Tok::RightShiftEqual,
            (Tok::DoubleStar, b'=') => Tok::DoubleStarEqual,
            (Tok::DoubleSlash, b'=') => Tok::DoubleSlashEqual,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Tok,
    /// How many brackets are open after the token.
    pub brackets: u8,
    /// The token's text, as offsets into [`Tokenizer::text`](super::Tokenizer::text).
    pub start: u32,
    pub end: u32,
    /// Indents, dedents and the end marker have -1 for both columns.
    pub span: Span,
}
