//! Writes a tree as text, for tests and debugging.

use std::fmt::Write;

use crate::{ast::*, with_stack};

/// The tree as `ast.dump(tree, include_attributes=..., show_empty=True)` prints it, except that absent optional
/// fields are shown as `None`, strings are spelled as by `ascii` in single quotes, and floats are spelled as in Rust.
pub fn dump(tree: &Mod, include_positions: bool) -> String {
    let mut out = Output { text: String::new(), include_positions };
    tree.dump(&mut out);
    out.text
}

struct Output {
    text: String,
    include_positions: bool,
}

impl Output {
    fn print(&mut self, value: impl std::fmt::Display) {
        write!(self.text, "{value}").expect("strings accept all writes");
    }

    fn node(&mut self, name: &str, fields: &[(&str, &dyn Dump)], span: Option<&Span>) {
        let positions = span.filter(|_| self.include_positions).map(|span| -> [(&str, &dyn Dump); 4] {
            let Span { lineno, col_offset, end_lineno, end_col_offset } = span;
            [
                ("lineno", lineno),
                ("col_offset", col_offset),
                ("end_lineno", end_lineno),
                ("end_col_offset", end_col_offset),
            ]
        });
        self.print(format_args!("{name}("));
        for (index, (field, value)) in fields.iter().chain(positions.iter().flatten()).enumerate() {
            self.print(format_args!("{}{}=", if index == 0 { "" } else { ", " }, field.trim_start_matches("r#")));
            with_stack(|| value.dump(self));
        }
        self.print(')');
    }

    fn quoted(&mut self, code_points: impl Iterator<Item = u32>) {
        self.print('\'');
        for code in code_points {
            match code {
                0x27 | 0x5C => self.print(format_args!("\\{}", code as u8 as char)),
                0x09 | 0x0A | 0x0D | 0x20..0x7F => match code as u8 as char {
                    '"' => self.print('"'),
                    c => self.print(c.escape_default()),
                },
                ..0x100 => self.print(format_args!("\\x{code:02x}")),
                0x100..0x1_0000 => self.print(format_args!("\\u{code:04x}")),
                _ => self.print(format_args!("\\U{code:08x}")),
            }
        }
        self.print('\'');
    }
}

trait Dump {
    fn dump(&self, out: &mut Output);
}

macro_rules! impl_dump {
    ($([$($generics:tt)*] $type:ty: |$value:pat_param, $out:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Dump for $type {
            fn dump(&self, $out: &mut Output) {
                let $value = self;
                $body
            }
        }
    )*};
}

impl_dump! {
    [] i32: |number, out| out.print(number);
    [] str: |text, out| out.quoted(text.chars().map(u32::from));
    [] Name: |name, out| str::dump(name, out);
    [T: Dump + ?Sized] Box<T>: |value, out| T::dump(value, out);
    [T: Dump] Option<T>: |option, out| if let Some(value) = option { value.dump(out) } else { out.print("None") };
    [T: Dump] Vec<T>: |items, out| {
        out.print('[');
        for (index, item) in items.iter().enumerate() {
            out.print(if index == 0 { "" } else { ", " });
            item.dump(out);
        }
        out.print(']');
    };
    [] Constant: |constant, out| match constant {
        Constant::None => out.print("None"),
        Constant::Ellipsis => out.print("Ellipsis"),
        Constant::Bool(value) => out.print(if *value { "True" } else { "False" }),
        Constant::Int(value) => out.print(value),
        Constant::Float(value) => out.print(format_args!("{value:?}")),
        Constant::Complex { real, imag } => out.print(format_args!("complex({real:?}, {imag:?})")),
        Constant::Str(text) => out.quoted(text.code_points()),
        Constant::Bytes(bytes) => {
            out.print('b');
            out.quoted(bytes.iter().map(|&byte| byte.into()));
        }
        Constant::Tuple(items) => out.node("tuple", &[("items", items)], None),
        Constant::FrozenSet(items) => out.node("frozenset", &[("items", items)], None),
    };
}

macro_rules! dump_variant {
    ($value:expr, $span:expr, $out:ident, $sum:ident { $($variant:ident $({ $($field:ident: $type:ty),* })?),* }) => {
        match $value {$(
            $sum::$variant $({ $($field),* })? => {
                $out.node(stringify!($variant), &[$($((stringify!($field), $field)),*)?], $span)
            }
        )*}
    };
}

macro_rules! dump_nodes {
    (
        enums { $($enum:ident $_enum:literal $_members:tt)* }
        sums { $($sum:ident $_sum:literal $variants:tt)* }
        located_sums { $($node:ident $kind:ident $_node:literal $kinds:tt)* }
        products { $($product:ident $name:literal { $($field:ident: $_type:ty),* })* }
        located_products { $($located:ident $located_name:literal { $($located_field:ident: $_located:ty),* })* }
    ) => {
        impl_dump! {
            $([] $enum: |member, out| out.print(format_args!("{member:?}()"));)*
            $([] $sum: |node, out| dump_variant!(node, None, out, $sum $variants);)*
            $([] $node: |node, out| dump_variant!(&node.kind, Some(&node.span), out, $kind $kinds);)*
            $([] $product: |node, out| out.node($name, &[$((stringify!($field), &node.$field)),*], None);)*
            $([] $located: |node, out| {
                out.node($located_name, &[$((stringify!($located_field), &node.$located_field)),*], Some(&node.span))
            };)*
        }
    };
}

crate::with_ast_nodes!(dump_nodes);
