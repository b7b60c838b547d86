//! Symbol tables: which scopes there are, and what each name in them refers to.
//!
//! Flag values and numbering are those that the `_symtable` module exposes.

mod collect;
mod resolve;

use foldhash::{HashMap, HashSet};
use krait_syntax::{
    Result,
    ast::{Mod, Name, Span},
};

use crate::{IndexMap, future::Futures};

/// How a scope uses a name.
pub mod usage {
    pub const GLOBAL: u32 = 1;
    pub const LOCAL: u32 = 2;
    pub const PARAM: u32 = 4;
    pub const NONLOCAL: u32 = 8;
    pub const USE: u32 = 16;
    /// A class has a variable of this name and also passes an outer one through to its methods.
    pub const FREE_CLASS: u32 = 64;
    pub const IMPORT: u32 = 128;
    pub const ANNOTATED: u32 = 256;
    pub const COMP_ITER: u32 = 512;
    pub const TYPE_PARAM: u32 = 1024;
    /// A cell in an inlined comprehension.
    pub const COMP_CELL: u32 = 2048;
    pub const BOUND: u32 = LOCAL | PARAM | IMPORT;
}

/// Where a name lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// The scope does not mention the name.
    #[default]
    Unknown,
    Local,
    GlobalExplicit,
    GlobalImplicit,
    Free,
    Cell,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol {
    /// See [`usage`].
    pub usage: u32,
    pub binding: Binding,
}

impl Symbol {
    pub const BINDING_SHIFT: u32 = 12;

    /// Usage and binding in one number, as `_symtable` reports them.
    pub fn packed(self) -> u32 {
        self.usage | (self.binding as u32) << Self::BINDING_SHIFT
    }

    pub(crate) fn has(self, usage: u32) -> bool {
        self.usage & usage != 0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScopeKind {
    /// A function, lambda or comprehension.
    Function,
    Class,
    #[default]
    Module,
    Annotation,
    TypeAlias,
    TypeParameters,
    /// The bound, constraints or default of a type parameter.
    TypeVariable,
}

/// An index into [`SymbolTable::scopes`].
pub type ScopeId = usize;

pub(crate) const CLASS_CELL: &str = "__class__";
pub(crate) const CLASS_DICT_CELL: &str = "__classdict__";
pub(crate) const CONDITIONAL_ANNOTATIONS: &str = "__conditional_annotations__";
/// The cells that a class body provides without a symbol of its own.
pub(crate) const IMPLICIT_CELLS: [&str; 3] = [CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS];

#[derive(Debug, Default)]
pub struct Scope {
    pub name: Name,
    pub kind: ScopeKind,
    pub span: Span,
    /// Keyed by mangled name.
    pub symbols: IndexMap<Name, Symbol>,
    pub parameters: Vec<Name>,
    /// An inlined comprehension is replaced here by its own children.
    pub children: Vec<ScopeId>,
    /// Whether a function-like scope encloses this one.
    pub is_nested: bool,
    pub(crate) is_generator: bool,
    pub(crate) is_coroutine: bool,
    pub(crate) is_method: bool,
    pub(crate) is_inlined: bool,
    pub(crate) has_annotations: bool,
    pub(crate) has_conditional_annotations: bool,
    pub(crate) needs_class_cell: bool,
    pub(crate) needs_class_dict_cell: bool,
    /// Whether names are looked up in the enclosing class's namespace first.
    pub(crate) sees_class: bool,
    /// The scope that evaluates the annotations of this one's variables.
    pub(crate) annotation_scope: Option<ScopeId>,
    /// What error messages call this comprehension or type variable scope.
    description: &'static str,
    pub(crate) is_comprehension: bool,
    /// The class whose name is added to private names.
    class_name: Option<Name>,
    /// Among a generic class's type parameters and bases, only the parameters of this scope are private.
    private_only_in: Option<ScopeId>,
    type_parameters: HashSet<Name>,
    /// Where each name was first declared `global` or `nonlocal`.
    declarations: HashMap<Name, Span>,
}

impl Scope {
    pub(crate) fn is_function_like(&self) -> bool {
        !matches!(self.kind, ScopeKind::Class | ScopeKind::Module)
    }

    pub(crate) fn symbol(&self, name: &str) -> Symbol {
        self.symbols.get(name).copied().unwrap_or_default()
    }
}

/// Identifies a scope by the address of the node that opens it and its kind, since one node can open several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ScopeKey(usize, u8);

impl ScopeKey {
    fn new<T>(node: &T, kind: ScopeKind) -> Self {
        Self(std::ptr::from_ref(node).addr(), kind as u8)
    }
}

#[derive(Debug)]
pub struct SymbolTable {
    pub scopes: Vec<Scope>,
    by_node: HashMap<ScopeKey, ScopeId>,
}

impl SymbolTable {
    /// The outermost scope.
    pub const MODULE: ScopeId = 0;

    pub(crate) fn build(module: &Mod, futures: Futures, top_level_await: bool) -> Result<Self> {
        let mut table = collect::run(module, futures, top_level_await)?;
        table.resolve()?;
        Ok(table)
    }

    pub(crate) fn scope_of<T>(&self, node: &T, kind: ScopeKind) -> ScopeId {
        self.by_node[&ScopeKey::new(node, kind)]
    }

    /// The name that `name` stands for in `scope`: inside class `C`, `__x` is `_C__x`.
    pub(crate) fn mangle(&self, scope: ScopeId, name: &Name) -> Name {
        let scope = &self.scopes[scope];
        if let Some(class) = &scope.class_name
            && name.starts_with("__")
            && !name.ends_with("__")
            && !name.contains('.')
            && scope.private_only_in.is_none_or(|generic| self.scopes[generic].type_parameters.contains(name))
            && let class = class.trim_start_matches('_')
            && !class.is_empty()
        {
            return format!("_{class}{name}").into();
        }
        name.clone()
    }
}
